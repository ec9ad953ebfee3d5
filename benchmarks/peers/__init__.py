"""Sidelight and the reference packages, on the same tasks."""
