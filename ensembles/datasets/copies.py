"""Telling copied rows from rows that coincide by nature.

A copy on the other side of a split gives the label away. But where few combinations of values are
possible, new rows will equal old ones too, and separating them would understate a model.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.util import hash_array, hash_pandas_object

_CHANCE = 0.001  # of any such pair of rows in the table, if its columns were independent
_COLUMNS_AT_ONCE = 8
_CROWD = 20  # times as many rows as is usual for a combination in its class


def row_numbers(X: pd.DataFrame, classes: np.ndarray) -> np.ndarray:
    """Number the rows by first appearance, so that equal rows of one class share a number."""
    numbers, tied, keys = np.arange(len(X)), np.arange(len(X)), classes
    # A few columns tell most rows apart; only those still tied need the others.
    for start in range(0, X.shape[1], _COLUMNS_AT_ONCE):
        block = X.iloc[:, start : start + _COLUMNS_AT_ONCE]
        block = block if len(tied) == len(X) else block.iloc[tied]
        keys = pd.factorize(sum(_hashes(block), keys.astype(np.uint64)))[0]
        recurs = np.bincount(keys)[keys] > 1
        tied, keys = tied[recurs], keys[recurs]
        if not len(tied):
            return numbers
    numbers[tied] = -1 - keys
    return pd.factorize(numbers)[0]


def first_rows(numbers: np.ndarray) -> np.ndarray:
    """Return the position of each number's first row."""
    return np.flatnonzero(~pd.Index(numbers).duplicated())


def copy_groups(
    X: pd.DataFrame, classes: np.ndarray, numbers: np.ndarray, tolerance: float
) -> np.ndarray | None:
    """Return a group for each row, shared with its copies; None if there is no sign of copying.

    Stray copies are no such sign while they are at most the share ``tolerance`` of each class.
    """
    counts = np.bincount(numbers)
    if counts.max() == 1:
        return None
    first = first_rows(numbers)
    distinct, classes = X.iloc[first], classes[first]
    blank = _blank_records(distinct, classes, counts)
    suspects = np.flatnonzero((counts > 1) & ~blank)
    if not len(suspects):
        return None
    log_chance, has_neighbour, twins = _coincidence(distinct, classes, counts, suspects)
    isolated = ~has_neighbour & (log_chance + 2 * np.log(len(first)) < np.log(_CHANCE))
    sizes = np.bincount(classes, counts)
    strays = np.bincount(classes[suspects], isolated * (counts[suspects] - 1), len(sizes))
    if not ((strays > tolerance * sizes).any() or _multiplied(classes, counts, suspects, twins)):
        return None
    return pd.factorize(np.where(blank[numbers], -1 - np.arange(len(numbers)), numbers))[0]


def _hashes(X: pd.DataFrame) -> Iterator[np.ndarray]:
    """Yield a hash of each column's cells. Their sum identifies a row, even less one cell."""
    salts = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64)
    for salt, (_, column) in zip(salts, X.items(), strict=True):
        yield hash_array(hash_pandas_object(column, index=False).to_numpy() ^ salt)


def _blank_records(distinct: pd.DataFrame, classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Mark the row that stands for "nothing found": a crowd, at its columns' least values."""
    usual = pd.Series(counts).groupby(classes).transform("median").to_numpy()
    blank = counts >= _CROWD * usual
    if blank.any():
        numeric = distinct.select_dtypes("number")
        rows = numeric[blank]
        at_floor = (rows.isna() | (rows == 0) | (rows == numeric.min())).sum(axis=1)
        blank[blank] = at_floor.to_numpy(int) > numeric.shape[1] / 2
    return blank


def _coincidence(
    distinct: pd.DataFrame, classes: np.ndarray, counts: np.ndarray, suspects: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return three measures of how easily each suspect could arise twice.

    They are its log chance under independent columns; whether some row differs from it in just
    one column, which shows that its surroundings are crowded; and the number of equal rows that
    such neighbours of its own class lead one to expect.
    """
    total = sum(_hashes(distinct), np.zeros(len(counts), np.uint64))
    ones, own = np.ones(len(counts)), classes.astype(np.uint64)
    log_chance, neighbours, twins = np.zeros((3, len(suspects)))
    varying = 0
    for cells in _hashes(distinct):
        if (cells == cells[0]).all():
            continue
        varying += 1
        share = (_others(cells, ones, suspects) + 0.5) / len(counts)
        log_chance += np.log(share)
        # Among a thousand values, to differ in that one column is not to be near.
        neighbours += _others(total - cells, ones, suspects) * share * len(counts) ** 0.5
        twins += _others(total - cells + own, counts, suspects) * share / (1 - share)
    return log_chance, neighbours >= 0.5, twins / max(varying, 1)


def _others(keys: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return, for each of ``rows``, the weight of the other rows that have its key."""
    wanted = pd.Index(pd.unique(keys[rows]))
    place = wanted.get_indexer(keys) + 1
    return np.bincount(place, weights)[place[rows]] - weights[rows]


def _multiplied(
    classes: np.ndarray, counts: np.ndarray, suspects: np.ndarray, twins: np.ndarray
) -> bool:
    """Tell whether most rows of a class recur, and far more often than their neighbours explain."""
    for code in np.unique(classes[suspects]):
        mine = classes[suspects] == code
        most_recur = mine.sum() >= max(5, 0.6 * (classes == code).sum())
        if most_recur and (counts[suspects][mine] - 1).sum() > 2 * twins[mine].sum():
            return True
    return False
