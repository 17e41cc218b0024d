"""Columns as bytes. No label is read."""

from typing import NamedTuple

import numpy as np

from ensembles.attributes.expressions import codes_of
from ensembles.attributes.sampling import sorted_sample
from trees.engine.boosting.histogram import find_bins

N_BINS = 64
MAX_TESTED_LEVELS = 32  # of a text column, the commonest; the others enter by their class rates


class BinnedColumn(NamedTuple):
    """Each row's bin, 0 if missing, and each bin's greatest value or its level."""

    bins: np.ndarray
    edges: np.ndarray
    is_text: bool


def bin_edges(values: np.ndarray) -> np.ndarray:
    """Return edges between values, at quantiles that lie closer in the tails, as rare events do."""
    ordered = sorted_sample(values)
    ends = np.flatnonzero(ordered[1:] > ordered[:-1])  # the last row of each value but the greatest
    if len(ends) >= N_BINS:
        shares = (1 - np.cos(np.linspace(0, np.pi, N_BINS + 1)[1:-1])) / 2
        after = ends.searchsorted(shares * len(ordered)).clip(None, len(ends) - 1)
        # A value that fills several bins, such as 0, gets an edge on both of its sides.
        crowded = after[1:][after[1:] == after[:-1]]
        ends = ends[np.union1d(after, (crowded - 1).clip(0))]
    low, high = ordered[ends], ordered[ends + 1]
    middle = 0.5 * low + 0.5 * high
    return np.concatenate([[np.nan], np.where(middle < high, middle, low), [np.inf]])


def bin_numbers(values: np.ndarray) -> BinnedColumn:
    """Bin a number."""
    edges = bin_edges(values)
    bins = np.empty(len(values), dtype=np.uint8)
    find_bins(np.array(values, dtype=np.float64), edges, bins)
    return BinnedColumn(bins, edges, False)


def bin_levels(levels: np.ndarray, n_levels: int) -> BinnedColumn:
    """Give each of a text column's commonest levels a bin."""
    codes = codes_of(levels)
    counts = np.bincount(codes + 1, minlength=n_levels + 1)[1:]
    commonest = np.argsort(-counts, kind="stable")[:MAX_TESTED_LEVELS]
    bin_of = np.zeros(n_levels + 1, dtype=np.uint8)
    bin_of[commonest] = np.arange(1, len(commonest) + 1)
    return BinnedColumn(bin_of[codes], np.append(np.nan, commonest), True)
