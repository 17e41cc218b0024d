"""Sums for kernels. NumPy's own are slow to compile."""

import numpy as np

from trees.engine.compile import routine


@routine
def total(weights: np.ndarray) -> float:
    """Return the sum of a vector."""
    result = 0.0
    for i in range(len(weights)):
        result += weights[i]
    return result
