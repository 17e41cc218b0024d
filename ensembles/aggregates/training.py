"""A training set of relational examples, as a table."""

import numpy as np

from trees.data.training import Training


def flattened(training: Training, search: bool, rng: np.random.Generator) -> Training:
    """Return the training set as a table. One that is a table already is returned as it is."""
    if training.is_table:
        return training
    raise ValueError("Examples need estimator=LogicalTreeClassifier().")
