"""Constructed attributes: sums of terms, each a multiple of one standardised column.

They are written into spare rows below a block's columns, so a tree tests them like any number.
"""

import numpy as np

from trees.engine.compile import kernel, routine

MAX_CONSTRUCTED = 16  # attributes for one tree
CLIP = 6.0  # standard deviations; one wild value must not swamp a sum


@routine
def standardise(value: float, centre: float, scale: float) -> float:
    """Return a number in standard units. An unknown one counts as typical."""
    u = (value - centre) * scale
    u = u if u == u else 0.0
    u = u if u < CLIP else CLIP
    return u if u > -CLIP else -CLIP


@kernel
def construct(
    terms: np.ndarray, scores: np.ndarray, columns: np.ndarray, n_columns: int, spare: np.ndarray
) -> None:
    """Fill in the attributes that ``terms`` define, for as many rows as ``spare`` has room for.

    An attribute's terms are adjacent.
    """
    n_rows = len(spare)
    for t in range(len(terms)):
        term = terms[t]
        x, z = columns[term["column"]], columns[n_columns + term["attribute"]]
        if t == 0 or term["attribute"] != terms[t - 1]["attribute"]:
            for i in range(n_rows):
                z[i] = 0.0
        numbers = x
        if term["scores_start"] >= 0:  # in a loop of its own, so that the next is vectorised
            numbers, own = spare, scores[term["scores_start"] :]
            for i in range(n_rows):
                spare[i] = own[np.uint64(np.int64(x[i] if x[i] > 0.0 else 0.0))]
        centre, scale, factor = term["centre"], term["scale"], term["factor"]
        for i in range(n_rows):
            z[i] += factor * standardise(numbers[i] + 0.0 * x[i], centre, scale)  # a gap stays one
        if term["absolute"]:
            for i in range(n_rows):
                z[i] = abs(z[i])
