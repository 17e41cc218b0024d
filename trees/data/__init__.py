"""A table as a fit sees it: its schema, labels and weights, and its splits."""
