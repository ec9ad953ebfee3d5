"""Models behind one interface: adapters, the catalogue, users' files, and caches."""
