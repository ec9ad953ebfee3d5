"""What participants are shown, and what the researcher is."""
