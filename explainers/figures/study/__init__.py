"""Figures for studies: the stimuli that participants see, and the charts of the results."""
