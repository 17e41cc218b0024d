"""Dealing rows to folds, for the splits inside a fit and for an evaluation's."""

import numpy as np
import pandas as pd

from trees.engine.sampling import deal_to_lightest


def deal_folds(
    labels: np.ndarray, groups: np.ndarray | None, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a fold for each row. Classes are spread evenly, and a group stays together.

    Unlike scikit-learn's splitters, this takes classes with fewer rows than there are folds.
    """
    if groups is not None:
        return _deal_groups(labels, pd.factorize(groups)[0], n_folds, rng)
    order = rng.permutation(len(labels))
    order = order[stable_order(labels[order])]
    folds = np.empty(len(labels), dtype=np.int32)
    folds[order] = np.arange(len(labels), dtype=np.int32) % n_folds
    return folds


def stable_order(codes: np.ndarray) -> np.ndarray:
    """Return the order of small codes. They are sorted by radix, in one pass."""
    return np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")


def _deal_groups(
    labels: np.ndarray, groups: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Give each group, in random order, to the fold with the fewest rows of its rarest class.

    StratifiedGroupKFold sorts the groups by size after shuffling them, so with unequal groups its
    repeats come out the same.
    """
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    counts = np.zeros((groups.max() + 1, len(rarity)), dtype=np.int64)
    np.add.at(counts, (groups, rarity[labels]), 1)
    rarest = (counts > 0).argmax(axis=1)
    order = [rng.permutation(np.flatnonzero(rarest == c)) for c in np.unique(rarest)]
    loads = np.zeros((n_folds, len(rarity) + 1), dtype=np.int64)
    folds = np.empty(len(counts), dtype=np.int32)
    deal_to_lightest(np.concatenate(order), rarest, counts, loads, folds)
    return folds[groups]
