"""The problem that is explained, and the game through which methods query its model."""
