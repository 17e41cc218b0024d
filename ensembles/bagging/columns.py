"""Choosing the columns of a wide table that each population searches.

Among thousands of columns a node seldom tries a useful one, and a few generations cannot weed out
the rest. So each population draws some, the likelier the more each says of the class by itself on
that population's rows.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc, erfc

from ensembles.decision.splits import draw_rows
from trees import sizes
from trees.data.schema.profile import quantiles, sample_of
from trees.data.training import Training

LOWER_CUTS, UPPER_CUTS = (0.04, 0.15, 0.35), (0.5, 0.65, 0.85, 0.96)  # quantiles, for coarse ranks
LEAST_LEVEL_ROWS = 5
CELLS_AT_ONCE = 2**18
FALSE_DISCOVERIES = 0.2  # the share of the useful-looking columns that may be noise
ORDINARY = 0.1  # a p-value; columns with a greater one are all as likely to be drawn
PULL = 4.0  # a column's chance to be drawn goes with this power of −log p


def chosen_columns(
    training: Training, masks: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return the columns for each population, given the masks of their rows."""
    columns, profile = np.arange(len(training.schema.names)), training.schema.profile
    if len(columns) > sizes.WIDE_TABLE and profile is not None:
        varies = (profile.low < profile.high) | ((profile.missing > 0) & (profile.missing < 1))
        columns = columns[varies] if varies.any() else columns[:1]
    if len(columns) <= sizes.WIDE_TABLE:
        return [columns] * len(masks)
    chosen = []
    for chances in _p_values(training, masks, rng)[:, columns]:
        n = min(sizes.FEWEST_COLUMNS + 2 * _n_useful(chances), sizes.MOST_COLUMNS)
        keys = PULL * np.log(-np.log(chances.clip(1e-300, ORDINARY))) + rng.gumbel(
            size=len(chances)
        )
        chosen.append(np.sort(columns[np.argsort(-keys)[:n]]))
    return chosen


def _n_useful(chances: np.ndarray) -> int:
    """Count the columns that stand out, or estimate how many are useful though none does."""
    n = len(chances)
    bars = FALSE_DISCOVERIES * np.arange(1, n + 1) / n  # Benjamini and Hochberg's
    n_clear = np.flatnonzero(np.sort(chances) < bars).max(initial=-1) + 1
    excess = 2 * np.count_nonzero(chances < 0.5) - n - 2 * n**0.5  # Storey's, less its luck
    return int(max(n_clear, 2 * excess))


class _ClassTests:
    """Tests whether the classes differ in a figure's mean, on each of some masks of the rows."""

    def __init__(self, masks: np.ndarray, labels: np.ndarray, n_classes: int) -> None:
        # The rows of a fold are in the same masks, so they are summed once for all.
        self.patterns, folds = np.unique(masks.astype(np.float64), axis=1, return_inverse=True)
        entries = folds.ravel() * n_classes + labels, np.arange(len(labels))
        shape = self.patterns.shape[1] * n_classes, len(labels)
        self.members = csr_array((np.ones(len(labels), np.float32), entries), shape)
        self.class_sizes = self._sums(self.members.sum(axis=1)[:, None])
        self.freedom = np.maximum(np.count_nonzero(self.class_sizes, axis=1) - 1, 1)

    def of_numbers(self, aspects: list[np.ndarray]) -> np.ndarray:
        """Return the least p-value of some figures of each column, by mask."""
        found = [
            self._squares(self.members @ each) / each.var(axis=0).clip(1e-9) for each in aspects
        ]
        chi_squares = np.max(found, axis=0)
        if (self.freedom == 1).all():  # the same, many times as fast
            return np.asarray(erfc(np.sqrt(chi_squares / 2)))
        return np.asarray(chdtrc(self.freedom, chi_squares))

    def of_levels(self, codes: np.ndarray) -> np.ndarray:
        """Return the p-values by mask of one text column. Its rare levels count as one."""
        counts = np.bincount(codes)
        is_common = counts >= LEAST_LEVEL_ROWS
        codes = np.unique(np.where(is_common[codes], codes, -1), return_inverse=True)[1]
        indicators = csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        squares = self._squares((self.members @ indicators).toarray())
        chi_squares = (squares * len(codes) / np.bincount(codes)).sum(axis=1, keepdims=True)
        return np.asarray(chdtrc(self.freedom * max(codes.max(), 1), chi_squares))

    def _sums(self, by_fold: np.ndarray) -> np.ndarray:
        """Turn sums by fold and class into sums by mask, class and figure."""
        by_fold = by_fold.reshape(self.patterns.shape[1], -1, by_fold.shape[1])
        return np.asarray(np.einsum("mf,fcj->mcj", self.patterns, by_fold))

    def _squares(self, by_fold: np.ndarray) -> np.ndarray:
        """Return the sums of squares between the classes, by mask and figure."""
        sums, class_sizes = self._sums(by_fold), self.class_sizes
        means = sums.sum(axis=1, keepdims=True) / class_sizes.sum(axis=1, keepdims=True).clip(1)
        return np.asarray(((sums - class_sizes * means) ** 2 / class_sizes.clip(1)).sum(axis=1))


def _p_values(training: Training, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return, by mask and column, the chance that noise differs as much between the classes."""
    n_classes, n_levels = len(training.classes), training.schema.n_levels
    used, most = np.flatnonzero(masks.any(axis=0)), max(sizes.SCREENED_ROWS // n_classes, 1)
    rows = np.sort(draw_rows(used, training.labels, training.weights, most, rng).rows)
    tests = _ClassTests(masks[:, rows], training.labels[rows], n_classes)
    chances, step = np.empty((len(masks), len(n_levels))), max(CELLS_AT_ONCE // len(rows), 8)
    for first in range(0, len(n_levels), step):
        values = np.ascontiguousarray(training.values[rows, first : first + step])
        gaps, ranks = np.isnan(values), _coarse_ranks(values)
        has_gaps = gaps.any(axis=0)
        aspects = [ranks, np.abs(ranks), *[gaps.astype(np.float32)] * int(has_gaps.any())]
        least = tests.of_numbers(aspects)
        chances[:, first : first + step] = -np.expm1(
            (2 + has_gaps) * np.log1p(-least.clip(0, 0.99))
        )
    for j in np.flatnonzero(n_levels):
        codes = np.nan_to_num(training.values[rows, j], nan=n_levels[j]).astype(np.intp)
        chances[:, [j]] = tests.of_levels(codes)
    return chances


def _coarse_ranks(values: np.ndarray) -> np.ndarray:
    """Return small whole numbers in the order of the values, with 0 for the median and for a gap.

    No outlier or unit changes them.
    """
    cuts, ranks = (
        quantiles(sample_of(values), LOWER_CUTS + UPPER_CUTS),
        np.zeros(values.shape, "i1"),
    )
    for cut in cuts[: len(LOWER_CUTS) + 1]:
        ranks -= values < cut
    for cut in cuts[len(LOWER_CUTS) :]:
        ranks += values > cut
    return ranks.astype(np.float32)
