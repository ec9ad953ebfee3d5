"""A visitor's uploads: their private session, and the parts of the Your data page."""
