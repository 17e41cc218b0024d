"""Computing an evaluation: its plan, folds, workers, keys and store."""
