"""Splitting rows by class, group and time, for the splits inside a fit and for an evaluation's."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from trees.data.values.dates import parse_times
from trees.data.values.spelling import spelling_key
from trees.engine.sampling import deal_to_lightest

_FEW_READY = 0.2
_RETURNING = (
    " Earlier rows of a tested group are not trained on: if the model is to score customers or "
    "patients who return, give the time and no groups."
)
_DELAYED = " Rows within the label delay of the tested ones are not trained on."


class Split(NamedTuple):
    """Masks of the rows to train on and of those to test. A row may be in neither."""

    train: np.ndarray
    test: np.ndarray


def group_numbers(column: pd.Series) -> np.ndarray:
    """Number the groups, with −1 for a gap. The spellings of one name are one group."""
    codes, names = pd.factorize(column)
    if names.dtype.kind in "iufbmM":
        return codes
    keys = np.array([spelling_key(name) for name in names.tolist()], dtype=object)
    return np.append(pd.factorize(keys)[0], -1)[codes]


def read_moments(column: pd.Series) -> np.ndarray:
    """Return times as numbers or as datetimes without a zone. Gaps stay gaps."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    times = parse_times(column.reset_index(drop=True))
    if times.dtype.kind == "M":
        return times.to_numpy("datetime64[us]")
    if times.dtype.kind == "m":
        times = times.dt.total_seconds()
    if times.dtype.kind == "i" and not times.hasnans:
        return times.to_numpy(np.int64)
    return times.to_numpy(np.float64, na_value=np.nan)


def forward_splits(
    time: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray | None,
    n_wanted: int,
    test_mixed: bool = True,
    gap: float = 0.0,
) -> list[Split]:
    """Cut the later half of the rows into windows, each tested after training on all before it.

    There are fewer windows than wanted if one would lack a second class to train on or, with
    ``test_mixed``, to test. Earlier rows of a tested group are not trained on, and nor are those
    within ``gap`` of the window, whose labels would not be known yet.
    """
    moments = pd.factorize(time, sort=True)[0]
    if moments.min() < 0:
        raise ValueError(f"Row {moments.argmin()}, counting from 0, has no time.")
    if moments.max() == 0:
        raise ValueError("All rows have the same time, so none is later than another.")
    # Only after one gap has a row any labels in its history, and another gap is not trained on.
    ready = time > time.min() + 2 * gap if gap else np.ones(len(time), dtype=bool)
    ordered = np.sort(moments[ready] if ready.mean() > _FEW_READY else moments)
    for n_windows in range(n_wanted, 0, -1):
        places = np.linspace(len(ordered) / 2, len(ordered), n_windows, endpoint=False).astype(int)
        starts = np.unique(np.maximum(ordered[places], 1))
        splits = [_window(moments, *span, groups) for span in pairwise([*starts, ordered[-1] + 1])]
        if gap:
            splits = [Split(old & (time < time[new].min() - gap), new) for old, new in splits]
        needed = [rows for split in splits for rows in (split if test_mixed else [split.train])]
        if all(is_mixed(labels[rows]) for rows in needed):
            return splits
    rarest = labels == np.bincount(labels).argmin()
    early, late = ((rarest & rows).sum() for rows in splits[0])
    if gap and not splits[0].train.any():
        raise ValueError("The log is too short for its label delay: no row is left to train on.")
    why = ("" if groups is None else _RETURNING) + (_DELAYED if gap else "")
    raise ValueError(
        "Validating on later rows needs two classes both earlier and later, but the rarest "
        f"has {early} rows to train on and {late} to test on.{why}"
    )


def can_split_forward(
    time: np.ndarray, labels: np.ndarray, groups: np.ndarray | None, gap: float = 0.0
) -> bool:
    """Tell whether there are two classes to train on, and two later on to test."""
    try:
        forward_splits(time, labels, groups, 1, gap=gap)
    except ValueError:
        return False
    return True


def _window(moments: np.ndarray, start: int, stop: int, groups: np.ndarray | None) -> Split:
    train, test = moments < start, (moments >= start) & (moments < stop)
    if groups is not None:
        train &= ~np.isin(groups, groups[test])
    return Split(train, test)


def is_mixed(labels: np.ndarray) -> bool:
    """Tell whether some class codes hold two classes or more."""
    return len(labels) > 0 and labels.min() < labels.max()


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
