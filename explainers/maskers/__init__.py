"""The parts of an instance, and how masks become model inputs."""
