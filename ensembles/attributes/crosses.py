"""The search for crossed categories.

A cell of a cross holds too few rows for a χ² of its residuals. The test here is predictive instead:
a held-out row should err upwards where the other folds' rows of its cell hold more of a class than
the row's own risk would lead one to expect.
"""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from ensembles.attributes.expressions import codes_of
from ensembles.attributes.residuals import HeldOutRisks

MAX_CROSSED = 12  # columns, those with the most levels
MIN_LEVELS = 10  # a tree crosses fewer by itself
BEYOND_CHANCE, PROMISING = 4.0, 0.8  # z-scores
MAX_PAIRS, MAX_TRIPLES = 36, 8
N_GROWN = 4  # of the best pairs are tried with a third column


def find_crosses(held_out: HeldOutRisks, n_levels: np.ndarray) -> list[list[tuple[int, ...]]]:
    """Return the columns of the crosses that each split keeps, the best first.

    One cross must be beyond chance. Others need only be promising, as trees ignore the useless.
    """
    by_levels = np.argsort(-n_levels, kind="stable")[:MAX_CROSSED].tolist()
    columns = sorted(j for j in by_levels if n_levels[j] >= MIN_LEVELS)
    n_folds, folds, risks = len(held_out.usable), held_out.folds, held_out.risks
    hits, residuals = held_out.weights * held_out.happened, held_out.residuals
    variances = held_out.variances

    @cache
    def cells(crossed: tuple[int, ...]) -> np.ndarray:
        before = cells(crossed[:-1]) << 21 if len(crossed) > 1 else 0
        return pd.factorize(before + codes_of(held_out.column(crossed[-1])))[0]

    @cache
    def z_scores(crossed: tuple[int, ...]) -> np.ndarray:
        cell = cells(crossed)
        places, shape = cell * n_folds + folds, (cell.max() + 1, n_folds)
        by_fold = [
            np.bincount(places, each, np.prod(shape)).reshape(shape)
            for each in (hits, held_out.weights)
        ]
        scores = np.zeros(n_folds)
        for split, usable in enumerate(held_out.usable):
            observed, size = ((sums @ usable)[cell] - sums.ravel()[places] for sums in by_fold)
            rows = usable[folds]
            surprise = np.log((observed[rows] + 1) / (size[rows] * risks[rows] + 1))
            # Each pair of rows counts twice, once for each of them.
            variance = 2 * (surprise**2 * variances[rows]).sum()
            scores[split] = (surprise * residuals[rows]).sum() / np.sqrt(variance + 1)
        return scores

    kept: list[list[tuple[int, ...]]] = []
    for split in range(n_folds):
        found = sorted(combinations(columns, 2), key=lambda each: -z_scores(each)[split])
        if not found or z_scores(found[0])[split] < BEYOND_CHANCE:
            kept.append([])
            continue
        grown = {
            tuple(sorted({*pair, j})) for pair in found[:N_GROWN] for j in columns if j not in pair
        }
        triples = sorted(sorted(grown), key=lambda each: -z_scores(each)[split])
        promising = [
            each
            for each in found[:MAX_PAIRS] + triples[:MAX_TRIPLES]
            if z_scores(each)[split] > PROMISING
        ]
        kept.append(promising)
    return kept
