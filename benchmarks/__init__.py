"""Measurements, each a module to run with `python -m`. The manual holds their current figures."""
