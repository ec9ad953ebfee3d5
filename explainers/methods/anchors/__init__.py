"""Anchors (Ribeiro, Singh and Guestrin 2018): conditions that are enough for the prediction."""
