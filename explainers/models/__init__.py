"""The scorer, adapters, fast paths, glass-box models and the catalogue of models."""
