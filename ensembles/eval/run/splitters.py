"""Splits that the user chose: made, checked and named."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import get_routing_for_object

from ensembles.datasets import Dataset
from ensembles.eval.metrics.columns import level_name
from ensembles.eval.metrics.privacy import MIN_ROWS, MOST_LEVELS
from ensembles.eval.protocol import Protocol
from trees.data.folds import Split
from trees.logic import Examples


def make_splits(data: Dataset, protocol: Protocol) -> list[Split]:
    """Return the splitter's splits. Splits that were written out count the rows left out too."""
    splitter, groups = protocol.splitter, _given_groups(data)
    if protocol.lists_rows:
        pairs = splitter if isinstance(splitter, list) else splitter.split()
        positions = data.positions
    else:
        if groups is None and get_routing_for_object(splitter).consumes("split", ["groups"]):
            raise ValueError(
                f"{protocol.describe()} needs groups: name their column with --group or groups=."
            )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = list(splitter.split(data.X, pd.Series(data.y).infer_objects(), groups))
        positions = np.arange(len(data.y))
    n_given = data.n_given if protocol.lists_rows and data.n_given else len(positions)
    try:
        splits = [Split(*(_mask(rows, positions, n_given) for rows in pair)) for pair in pairs]
    except TypeError:
        raise ValueError("cv must give pairs of the training rows and the test rows.") from None
    if not splits or not all(train.any() and test.any() for train, test in splits):
        raise ValueError("cv must give at least one split, each with rows to train and to test on.")
    return splits


def check_splits(data: Dataset, splits: list[Split]) -> list[str]:
    """Refuse splits that contradict the user's groups. Return notes on what else may flatter."""
    if any((train & test).any() for train, test in splits):
        raise ValueError("cv tests a model on rows that trained it.")
    notes = []
    if data.group_names is not None and _divides(data.group_names, splits):
        raise ValueError(
            "cv puts rows of one group on both sides of a split. Use a splitter that takes "
            "groups, such as StratifiedGroupKFold, or a number of folds."
        )
    if data.groups is not None and _divides(data.groups, splits):
        notes.append(
            "The folds that you chose put copied rows, or one subject's rows, on both sides, which "
            "flatters the scores. A number of folds, as in cv=5, keeps them together."
        )
    if (time := data.time) is not None:
        lead = min(time[test].min() - time[train].max() for train, test in splits)
        if lead < 0:
            notes.append("The folds that you chose train on rows later than some that they test.")
        elif isinstance(data.X, Examples) and lead < data.X.gap:
            notes.append(
                "The folds that you chose train on rows within the label delay of some that they "
                "test, whose labels would not be known yet."
            )
    return notes


def name_splits(data: Dataset, splits: list[Split]) -> list[tuple[int, int | str]]:
    """Return each split's repeat and fold. A repeat ends when a row would be tested again."""
    places: list[tuple[int, int | str]] = []
    repeat, fold, tested = 0, 0, np.zeros(len(data.y), bool)
    sites = _sites(data, splits)
    for i, (_, test) in enumerate(splits):
        if (tested & test).any():
            repeat, fold, tested = repeat + 1, 0, np.zeros_like(tested)
        places.append((repeat, sites[i] if sites else fold))
        fold, tested = fold + 1, tested | test
    return places


def _sites(data: Dataset, splits: list[Split]) -> list[str]:
    """Return the group that each split tests, if each tests one, and it is no single person."""
    groups = data.group_names if data.screened else _given_groups(data)
    if groups is None or len(splits) > MOST_LEVELS:
        return []
    if np.median([test.sum() for _, test in splits]) < MIN_ROWS:
        return []
    tested = [pd.unique(groups[test]) for _, test in splits]
    names = [str(each[0]) for each in tested if len(each) == 1]
    if (numbers := pd.to_numeric(pd.Series(names), errors="coerce")).notna().all():
        plain = list(map(level_name, numbers.tolist()))  # as subgroups are named
        names = plain if len(set(plain)) == len(names) else names
    return names if len(set(names)) == len(splits) else []


def _given_groups(data: Dataset) -> np.ndarray | None:
    return data.groups if data.group_names is None else data.group_names


def _divides(groups: np.ndarray, splits: list[Split]) -> bool:
    codes = pd.factorize(groups)[0]
    return any(np.isin(codes[test], codes[train]).any() for train, test in splits)


def _mask(given: ArrayLike, positions: np.ndarray, n_given: int) -> np.ndarray:
    """Mark the ``positions`` that are among some rows, given as numbers or as a mask."""
    rows = np.asarray(given)
    if rows.dtype == bool:
        if rows.shape != (n_given,):
            raise ValueError(f"cv gives a mask of {rows.size:,} values for {n_given:,} rows.")
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or (len(rows) and rows.dtype.kind not in "iu"):
        raise TypeError
    if (rows < 0).any() or len(np.unique(rows)) < len(rows):
        raise ValueError("cv must give positions from 0, and each only once in a split.")
    if (rows >= n_given).any():
        raise ValueError(f"cv names the row {rows.max():,}, but there are {n_given:,} rows.")
    return np.isin(positions, rows)
