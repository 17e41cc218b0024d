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


@routine
def term_value(term: np.void, scores: np.ndarray, value: float) -> float:
    """Return what one cell adds to a constructed attribute."""
    if term["scores_start"] >= 0 and not np.isnan(value):
        value = scores[term["scores_start"] + int(value)]
    return term["factor"] * standardise(value, term["centre"], term["scale"])


@kernel
def construct(
    terms: np.ndarray, scores: np.ndarray, columns: np.ndarray, n_columns: int, n_rows: int
) -> None:
    """Fill in the attributes that ``terms`` define. An attribute's terms are adjacent."""
    for t in range(len(terms)):
        term = terms[t]
        x, z = columns[term["column"]], columns[n_columns + term["attribute"]]
        if t == 0 or term["attribute"] != terms[t - 1]["attribute"]:
            for i in range(n_rows):
                z[i] = 0.0
        if term["scores_start"] >= 0:
            for i in range(n_rows):
                z[i] += term_value(term, scores, x[i])
        else:  # the same sum, in a form that is compiled to vector instructions
            centre, scale, factor = term["centre"], term["scale"], term["factor"]
            for i in range(n_rows):
                z[i] += factor * standardise(x[i], centre, scale)
        if term["absolute"]:
            for i in range(n_rows):
                z[i] = abs(z[i])
