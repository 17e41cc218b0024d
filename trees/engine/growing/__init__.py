"""Growing a tree, and pruning it."""
