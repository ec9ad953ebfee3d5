"""From rules for single rows to a rule set for the whole model (Sharma et al. 2021)."""
