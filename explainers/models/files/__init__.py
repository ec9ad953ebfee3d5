"""Users' models: loading them safely, and aligning a data set with them."""
