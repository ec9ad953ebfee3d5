"""What can be read of a model's inside, for fast paths and for theory. Methods never see it."""
