"""A sample of a column, from which to place bins and knots."""

import numpy as np

from trees import sizes


def sorted_sample(values: np.ndarray) -> np.ndarray:
    """Return known values in order: all of them, or a random sample and the two extremes.

    Every k-th row would not do, as rows often alternate: a case, then its control.
    """
    known = values[~np.isnan(values)].astype(np.float64, copy=False)
    if len(known) > sizes.ROWS_FOR_QUANTILES:
        drawn = np.random.default_rng(0).integers(len(known), size=sizes.ROWS_FOR_QUANTILES)
        known = np.append(known[drawn], [known.min(), known.max()])
    return np.sort(known)
