"""Data sets: the catalogue with its downloads, and the readers of users' files."""
