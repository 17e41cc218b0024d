"""Columns that alone predict the target almost perfectly, as those filled in afterwards do."""

import numpy as np
import pandas as pd
from pandas.api import types

from ensembles.datasets.dataset import listing
from trees.data.ranking import Ranking

NEARLY_PERFECT = 0.98  # AUROC
_ROWS_PER_CLASS = 2000
_FEWEST_PER_CLASS = 5
_BINS = 32


def leak_notes(X: pd.DataFrame, classes: np.ndarray) -> list[str]:
    """Name the suspects. They stay in: only the user knows when a value becomes known."""
    rng = np.random.default_rng(0)
    members = [np.flatnonzero(classes == code) for code in range(classes.max() + 1)]
    samples = [rng.permutation(m)[:_ROWS_PER_CLASS] for m in members if len(m) >= _FEWEST_PER_CLASS]
    if len(samples) < 2:
        return []
    rows = np.concatenate(samples)
    # With two classes, one against the other says all.
    targets = [classes[rows] == classes[s[0]] for s in samples[len(samples) == 2 :]]
    suspects = [name for name, column in X.iloc[rows].items() if _predicts_alone(column, targets)]
    if not suspects:
        return []
    return [
        f"Alone enough to predict the target almost perfectly (AUROC of {NEARLY_PERFECT} or more): "
        f"{listing(suspects)}. Remove any that is known only after the outcome."
    ]


def _predicts_alone(column: pd.Series, targets: list[np.ndarray]) -> bool:
    ordered = types.is_numeric_dtype(column) or column.dtype.kind in "mM"
    # Factorizing a Series builds an Index of the levels, which thousands of columns would feel.
    cells = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    bins, levels = pd.factorize(cells, sort=ordered)
    codes = bins = bins + 1  # 0 is missing, which may itself be the leak
    if ordered and len(levels) > _BINS:
        bins = np.where(codes > 0, 1 + (codes - 1) * _BINS // len(levels), 0)
    return all(
        (ordered and abs(Ranking.of_ranks(codes, target).auroc() - 0.5) >= NEARLY_PERFECT - 0.5)
        or _held_out_auroc(bins, target) >= NEARLY_PERFECT
        for target in targets
    )


def _held_out_auroc(bins: np.ndarray, target: np.ndarray) -> float:
    """Score each half of the rows by the other half's rate in the same bin."""
    scores = []
    for train, test in ((0, 1), (1, 0)):
        hits = np.bincount(bins[train::2], target[train::2], bins.max() + 1)
        sizes = np.bincount(bins[train::2], minlength=len(hits))
        ranks = np.unique((hits + target.mean()) / (sizes + 1), return_inverse=True)[1]
        scores.append(Ranking.of_ranks(ranks[bins[test::2]], target[test::2]).auroc())
    return float(np.mean(scores))
