"""The single trees, and the base classes of every classifier."""
