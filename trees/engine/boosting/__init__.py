"""Gradient boosting on binned columns: histograms, splits, one tree, and rounds of trees."""
