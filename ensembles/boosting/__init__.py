"""Gradient-boosted trees: binning, class rates of categories, and a chain for each split."""
