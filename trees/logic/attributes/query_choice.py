"""Choosing varied columns from many candidates, without labels."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.stats import rankdata

MAX_CORRELATION = 0.98
RARE = 5  # a column that sets fewer examples apart comes later
PRICE_OF_RARITY = 1.5
PRICE_OF_DOUBLING = 0.4  # for each doubling of the columns of one shape, against 1 for a step


def _n_set_apart(column: np.ndarray) -> int:
    """Return how many examples lack the commonest value, where NaN is a value too."""
    return len(column) - int(np.unique(column, return_counts=True)[1].max(initial=0))


def varied(
    columns: Sequence[np.ndarray], lengths: Sequence[float], shapes: Sequence[Hashable], most: int
) -> list[int]:
    """Return at most ``most`` columns that vary, each unlike all before it.

    Short ones come first, and so do the few of each shape that set the most examples apart.
    """
    apart = np.array([_n_set_apart(column) for column in columns])
    prices, seen = np.array(lengths, dtype=float), Counter[Hashable]()
    for i in np.argsort(-apart, kind="stable"):
        seen[shapes[i]] += 1
        prices[i] += PRICE_OF_DOUBLING * np.log2(seen[shapes[i]])
    prices += PRICE_OF_RARITY * (apart < RARE)
    chosen: list[int] = []
    kept = np.empty((most, len(columns[0]) if columns else 0), dtype=np.float32)
    for i in np.lexsort((-apart, prices)).tolist():
        if apart[i] and len(chosen) < most:
            ranks = _unit_ranks(columns[i])
            if np.abs(kept[: len(chosen)] @ ranks).max(initial=0) <= MAX_CORRELATION:
                kept[len(chosen)] = ranks
                chosen.append(i)
    return chosen


def _unit_ranks(column: np.ndarray) -> np.ndarray:
    ranks = rankdata(np.nan_to_num(column, nan=-np.inf))
    ranks -= ranks.mean()
    return (ranks / np.linalg.norm(ranks)).astype(np.float32)
