"""Models from Hugging Face. They need the extra `neural`, and none may bring code of its own."""
