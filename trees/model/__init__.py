"""A fitted forest, its predictor and its stored form."""
