"""Chosen methods over many instances: the job, who does it, and where the results go."""
