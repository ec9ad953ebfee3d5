"""What a visitor brings: keeping it theirs, and the parts of the Your data page."""
