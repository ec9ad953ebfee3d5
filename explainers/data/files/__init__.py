"""Users' files: from bytes to rows, from rows to a sheet, from a sheet to a data set."""
