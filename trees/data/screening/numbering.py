"""Telling numbers that were given out as names from numbers that were counted or measured."""

import numpy as np

from trees.data.identifiers import names_a_subject, names_an_id
from trees.data.screening.columns import Columns

STRAIGHT = 0.985
_FAIRLY_STRAIGHT = 0.97
_NONE = (0, -1, -9, -99, -999, -9999)
_SHORT = 1000
_LONG = 1e9
_HEAVY_TAIL = 20  # the 99th percentile over the median
_MOST_ROUND = 0.25  # one code in ten ends in 0, but many more sums of money do
_GRADUAL = 0.45  # the correlation between the frequencies of neighbouring numbers


def straightness(values: np.ndarray) -> float:
    """Return how evenly values advance, up to 1. A sorted measurement has thin tails."""
    return abs(_correlation(values, np.arange(len(values))))


def is_spread_like_codes(table: Columns, column: int, rows: np.ndarray) -> bool:
    """Tell whether a column's values could be names, going by which occur and how often."""
    name = table.names[column]
    if table.is_text[column] or names_an_id(name) or names_a_subject(name):
        return True
    values = table.values[rows, column].astype(np.float64)
    levels, sizes = np.unique(values[np.isfinite(values)], return_counts=True)
    if levels[0] in _NONE:
        levels, sizes = levels[1:], sizes[1:]
    if np.median(np.abs(levels)) >= _LONG or np.abs(levels).max() >= _LONG**2:
        return True
    if levels[0] < 0:
        return False
    levels /= np.gcd.reduce(levels.astype(np.int64))
    gaps, ordered = np.diff(levels), np.repeat(levels, sizes)
    # Where many values occur just once, a measurement would leave some out.
    if (gaps == 1).all() and (sizes == 1).sum() >= 10:
        return True
    if sizes.std() <= 0.5 * np.sqrt(sizes.mean()) and sizes.mean() >= 2:
        return True
    if _correlation(np.log(sizes[1:]), np.log(sizes[:-1])) >= _GRADUAL + 1 / np.sqrt(len(sizes)):
        return False
    median, high = ordered[len(ordered) // 2], ordered[int(0.99 * len(ordered))]
    if median >= _SHORT:
        return bool(high <= _HEAVY_TAIL * median and (levels % 10 == 0).mean() <= _MOST_ROUND)
    # Without the jumps between ranges, such as one for each site.
    places = np.append(0, np.minimum(gaps, 10 * np.median(gaps)).cumsum())
    is_full = (gaps == 1).mean() >= 0.95
    needed = _FAIRLY_STRAIGHT if sizes.mean() >= 5 else STRAIGHT  # so many ties are a sign too
    return bool(is_full or straightness(np.repeat(places, sizes)) > needed)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    scale = np.sqrt((first * first).sum() * (second * second).sum())
    return float((first * second).sum() / scale) if scale else 0.0
