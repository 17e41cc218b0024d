"""Choosing the columns of a wide table that the trees of each split may test.

Among thousands of columns a tree seldom tries a useful one, and often a lucky one. So each split
draws some, the likelier the more each says of the class by itself on that split's training rows.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from ensembles.decision.splits import draw_rows
from trees import sizes
from trees.data.training import Training

CLIP = 3.0  # standard deviations
LEAST_VARIANCE = 0.1  # of a clipped column, so that a few rare values cannot look sure
MAX_LEVELS = 32  # of a text column, the commonest
CELLS_AT_ONCE = 2**18
PULL = 6.0  # a column's chance to be drawn goes with this power of its z-score
FALSE_DISCOVERIES = 0.2  # the share of the useful-looking columns that may be noise


def chosen_columns(
    training: Training, masks: np.ndarray, bounds: sizes.ColumnBounds, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return the columns for each split, given the masks of their training rows."""
    n_columns = len(training.schema.names)
    if n_columns <= bounds.many:
        return [np.arange(n_columns)] * len(masks)
    chosen = []
    for scores in _z_scores(training, masks, rng):
        n = np.clip(2 * _n_useful(scores), bounds.fewest, bounds.most)
        keys = PULL * np.log(np.maximum(scores, 0.1)) + rng.gumbel(size=n_columns)
        chosen.append(np.sort(np.argsort(-keys)[:n]))
    return chosen


def _n_useful(scores: np.ndarray) -> int:
    """Count the columns that Benjamini and Hochberg's rule would keep."""
    chances = ndtr(-np.sort(scores)[::-1])
    bars = FALSE_DISCOVERIES * np.arange(1, len(scores) + 1) / len(scores)
    return int(np.flatnonzero(chances < bars).max(initial=-1)) + 1


def _z_scores(training: Training, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return, by split and column, how far beyond chance the column differs between the classes."""
    n_splits, n_classes, used = len(masks), len(training.classes), np.flatnonzero(masks.any(axis=0))
    most = max(sizes.SCREENED_ROWS // n_classes, 1)
    rows = np.sort(draw_rows(used, training.labels, training.weights, most, rng).rows)
    # The rows of a fold are in the same splits, so they are summed once for all.
    patterns, folds = np.unique(masks[:, rows].astype(np.float64), axis=1, return_inverse=True)
    cells = folds.ravel() * n_classes + training.labels[rows]
    shape = patterns.shape[1] * n_classes, len(rows)
    members = csr_array((np.ones(len(rows), np.float32), (cells, np.arange(len(rows)))), shape)

    def sums(figures: np.ndarray) -> np.ndarray:
        """Sum some figures by split, class and column."""
        by_fold = (members @ figures).reshape(patterns.shape[1], n_classes, -1)
        return np.asarray(np.einsum("sf,fcj->scj", patterns, by_fold))

    class_sizes, n_levels = sums(np.ones((len(rows), 1), np.float32)), training.schema.n_levels
    freedom = np.maximum(np.count_nonzero(class_sizes, axis=1) - 1, 1)

    def chi_squares(figures: np.ndarray, variances: np.ndarray) -> np.ndarray:
        found = sums(figures)
        means = found.sum(axis=1, keepdims=True) / class_sizes.sum(axis=1, keepdims=True).clip(1)
        return ((found - class_sizes * means) ** 2 / class_sizes.clip(1)).sum(axis=1) / variances

    scores, step = np.empty((n_splits, len(n_levels))), max(CELLS_AT_ONCE // len(rows), 8)
    for first in range(0, len(n_levels), step):
        found = [
            chi_squares(each, np.maximum(each.var(axis=0), LEAST_VARIANCE))
            for each in _aspects(training.values[rows, first : first + step])
        ]
        scores[:, first : first + step] = _as_z(np.max(found, axis=0), freedom)
    for j in np.flatnonzero(n_levels > 2):
        codes = np.nan_to_num(training.values[rows, j], nan=n_levels[j]).astype(np.intp)
        counts = np.bincount(codes)
        if len(common := np.argsort(-counts)[: min(MAX_LEVELS, np.sum(counts >= 5))]):
            indicators = (codes[:, None] == common).astype(np.float32)
            found = chi_squares(indicators, counts[common] / len(rows)).sum(axis=1, keepdims=True)
            scores[:, [j]] = _as_z(found, freedom * max(len(common) - 1, 1))
    return scores


def _aspects(values: np.ndarray) -> list[np.ndarray]:
    """Return the values in standard units, their sizes and, if there are any, their gaps."""
    gaps = np.isnan(values)
    if has_gaps := gaps.any():
        means = np.nansum(values, axis=0) / (len(values) - gaps.sum(axis=0)).clip(1)
        values = np.where(gaps, means, values)
    values = values - values.mean(axis=0)
    values /= np.sqrt(np.einsum("rc,rc->c", values, values) / len(values)) + 1e-30
    units = values.astype(np.float32, order="C").clip(-CLIP, CLIP)
    return [units, np.abs(units), *[2 * gaps.astype(np.float32)] * int(has_gaps)]


def _as_z(chi_squares: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Return the normal scores of χ² values, by Wilson and Hilferty's cube root."""
    variance = 2 / (9 * freedom)
    return np.asarray((np.cbrt(chi_squares / freedom) - 1 + variance) / np.sqrt(variance))
