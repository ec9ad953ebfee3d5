"""Scores, of one instance and over many."""
