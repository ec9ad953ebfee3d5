"""Users' models: loading them safely, and fitting them to a data set."""
