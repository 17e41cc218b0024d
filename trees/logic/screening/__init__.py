"""Finding what would flatter a model in linked tables."""
