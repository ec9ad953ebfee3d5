"""Scores on the Compare and Benchmark pages."""
