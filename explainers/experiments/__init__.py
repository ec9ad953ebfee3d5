"""Sweeps over one prediction, and the papers' experiments."""
