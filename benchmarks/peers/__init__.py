"""The reference packages and us, on the same questions."""
