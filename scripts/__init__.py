"""Tools for working on Sidelight."""
