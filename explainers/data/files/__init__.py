"""Users' files: from bytes to a raw table, then to typed columns with roles, then to a data set."""
