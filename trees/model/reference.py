"""Made-up rows that stand for the training rows, so that a model file need hold none of those."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from trees.data.training import Training
from trees.engine.ordering import order_by_likeness, place_quantiles, score_ranks
from trees.model.predictor import Predictor
from trees.model.storage import checked_array, require
from trees.typing import State

BLOCK = 32  # rows; each block by itself covers every column's distribution evenly
MAX_BLOCKS = 16
MIXED = 4  # training rows in each made-up one
FEWEST_CASES = 20  # groups, for each to be taken for a person, whose rows are not to be mixed
MAX_CELLS = 2**18  # a table of thousands of columns gets fewer blocks


class Reference(NamedTuple):
    """``values`` has a row for each of the ``columns`` that a model reads."""

    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, training: Training, columns: np.ndarray) -> Self:
        """Make rows with the training rows' distribution of each column, and their dependence.

        A row takes the mean ranks of several training rows that are alike, but not of one group.
        Each column's quantiles are then dealt out in the order of those means.
        """
        affordable = max(MAX_CELLS // (BLOCK * max(len(columns), 1)), 2)
        n_blocks = min(-(-len(training.labels) // BLOCK), affordable, MAX_BLOCKS)
        rows, weights = weighted_sample(training, MIXED * BLOCK * n_blocks)
        sample = np.ascontiguousarray(training.values[rows].T[columns], dtype=np.float64)
        is_text, labels = training.schema.n_levels[columns] > 0, training.labels[rows]
        keys = _sort_keys(sample, is_text, labels != training.class_counts.argmax())
        order, ranks = np.argsort(keys, axis=1), np.empty((len(rows), len(columns)))
        score_ranks(keys, order, ndtri((np.arange(len(rows)) + 0.5) / len(rows)), ranks)
        shares = (np.arange(BLOCK * n_blocks) + 0.5) / (BLOCK * n_blocks)
        quantiles = _quantiles(sample, order, weights, shares, is_text)
        mixed = _mixed_ranks(ranks, labels, _cases(training, rows), weights, shares)
        # Each block takes every n-th row and every n-th quantile.
        shape = len(columns), BLOCK, n_blocks
        mixed, quantiles = (each.reshape(shape).transpose(0, 2, 1) for each in (mixed, quantiles))
        values = np.empty(mixed.shape)
        middle_first = (np.arange(n_blocks) + n_blocks // 2) % n_blocks
        np.put_along_axis(values, mixed.argsort(axis=2), quantiles[:, middle_first], axis=2)
        return cls(columns, values.reshape(len(columns), len(shares)))

    def within(self, columns: np.ndarray) -> Self:
        """Return the same rows with only some of the columns."""
        return type(self)(columns, self.values[self.columns.searchsorted(columns)])

    @classmethod
    def restore(cls, stored: State, n_levels: np.ndarray, needed: np.ndarray) -> Self:
        """Rebuild a reference from its fields, trusting none of them."""
        columns = checked_array(stored["columns"], np.int64, len(needed))
        values = checked_array(stored["values"], np.float64, len(needed), None)
        require(columns == needed, "its reference rows lack a column")
        require(values.shape[1] in range(BLOCK, BLOCK * MAX_BLOCKS + 1, BLOCK), "bad reference")
        n = n_levels[columns, None]
        is_level = (values >= 0) & (values < n) & (values == np.floor(values))
        require(np.isnan(values) | np.where(n > 0, is_level, np.isfinite(values)), "bad reference")
        return cls(columns, values)


def restore_reference(stored: State, predictor: Predictor) -> Reference | None:
    """Return the reference in a forest's state, which in format version 1 has none."""
    if stored.get("reference") is None:
        return None
    return Reference.restore(stored["reference"], predictor.schema.n_levels, predictor.columns)


def weighted_sample(training: Training, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``most`` rows in class order, and the share of the table of each."""
    rows = training.in_class_order(np.arange(len(training.labels)))
    weights = training.weights[rows]
    if len(rows) > most:
        ends, offsets = np.cumsum(weights), np.random.default_rng(0).random(most)
        drawn = ends.searchsorted((np.arange(most) + offsets) / most * ends[-1])
        places, weights = np.unique(drawn, return_counts=True)
        rows = rows[places]
    return rows, weights / weights.sum()


def _cases(training: Training, rows: np.ndarray) -> np.ndarray:
    """Return whose each row is. A few groups are sites, say, and then each row is its own case."""
    if training.groups is None or len(np.unique(training.groups[rows])) < FEWEST_CASES:
        return rows
    return np.asarray(training.groups[rows])


def _sort_keys(sample: np.ndarray, is_text: np.ndarray, is_rare: np.ndarray) -> np.ndarray:
    """Put gaps last, and levels in the order of their share of rare rows, as a model does."""
    keys = np.fmin(sample, np.inf)
    for j in np.flatnonzero(is_text):
        codes = np.fmax(sample[j] + 1, 0).astype(np.intp)
        shares = (np.bincount(codes, is_rare) + is_rare.mean()) / (np.bincount(codes) + 1)
        keys[j] = shares.argsort(kind="stable").argsort()[codes]
    return keys


def _quantiles(
    sample: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    is_text: np.ndarray,
) -> np.ndarray:
    """Return each column's quantiles. A number's lie between two rows, and so belong to neither."""
    places, last = np.empty((len(sample), len(shares)), dtype=np.intp), len(weights) - 1
    place_quantiles(order, weights, shares, places)
    starts = np.arange(len(sample))[:, None] * len(weights)
    ordered = sample.take(order + starts)
    inward = np.where(2 * places < last, places + 1, np.maximum(places - 1, 0))
    own, beside = ordered.take(places + starts), ordered.take(inward + starts)
    return np.where(is_text[:, None] | np.isnan(beside), own, 0.5 * own + 0.5 * beside)


def _mixed_ranks(
    ranks: np.ndarray,
    labels: np.ndarray,
    cases: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    """Return the summed ranks of alike rows of different cases, with a row for each column."""
    rows, class_ends = np.arange(len(labels)), labels.searchsorted(labels, side="right")
    order_by_likeness(ranks, rows, class_ends, np.empty((3, ranks.shape[1])))
    middles = np.cumsum(weights[rows]).searchsorted(shares)
    starts = np.flatnonzero(np.diff(cases[rows], prepend=-1))  # of each run of one case's rows
    sizes = np.diff(starts, append=len(rows))
    own = starts.searchsorted(middles, side="right") - 1
    runs = (own + np.arange(MIXED)[:, None] - MIXED // 2) % len(starts)
    mixed = sum(ranks[rows[starts[run] + (middles - starts[own]) % sizes[run]]] for run in runs)
    return np.transpose(mixed)
