"""Telling copied rows from rows that coincide by nature.

A copy on the other side of a split gives the label away. But where few combinations of values are
possible, new rows will equal old ones too, and separating them would understate a model.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trees.data.screening.columns import Columns
from trees.engine.compile import kernel, routine
from trees.engine.inputs import Matrix

_CHANCE = 0.001  # of any such pair of rows in the table, if its columns were independent
_FIRST_COLUMNS = 4
_CROWD = 20  # times as many rows as is usual for a combination in its class
_MIXERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


class Repeats(NamedTuple):
    """The rows that equal an earlier row of their class."""

    share: float
    copies: np.ndarray | None  # a group for each row, if there is a sign of copying
    originals: np.ndarray  # the rows, less the copies
    stray_share: float  # the most that copies make up of a class; 1 if a class was multiplied


def find_repeats(table: Columns, columns: np.ndarray) -> Repeats:
    """Find the rows that are equal in these columns, and judge whether they were copied."""
    everyone = np.arange(len(table.classes))
    numbers = _row_numbers(table, columns) if len(columns) else None
    if numbers is None:
        return Repeats(0.0, None, everyone, 0.0)
    counts = np.bincount(numbers)
    first = np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
    share = 1 - len(first) / len(numbers)
    blank = _blank_records(table, first, columns, counts)
    suspects = np.flatnonzero((counts > 1) & ~blank)
    stray_share = _copied_share(table, first, columns, counts, suspects) if len(suspects) else 0.0
    # A few strays among many rows that coincide by nature say nothing of those.
    if stray_share < share / 20:
        return Repeats(share, None, everyone, 0.0)
    if blank.any():
        numbers = pd.factorize(np.where(blank[numbers], -1 - everyone, numbers))[0]
    return Repeats(share, numbers, first, stray_share)


def _row_numbers(table: Columns, columns: np.ndarray) -> np.ndarray | None:
    """Number the rows by first appearance, so that equal rows of one class share a number.

    Return None if all differ. A few columns tell most rows apart; only ties need the others.
    """
    numbers = np.arange(len(table.classes))
    keys = table.classes.astype(np.uint64)
    _add_hashes(table.matrix, numbers, columns[:_FIRST_COLUMNS], keys)
    ordered = np.sort(keys)
    recurring = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(recurring):
        return None
    few = len(recurring) < len(keys) / 20
    tied = np.flatnonzero(pd.Series(keys).isin(recurring)) if few else numbers.copy()
    keys = keys[tied]
    _add_hashes(table.matrix, tied, columns[_FIRST_COLUMNS:], keys)
    codes, found = pd.factorize(keys)
    if len(found) == len(keys):
        return None
    numbers[tied] = -1 - codes
    return pd.factorize(numbers)[0] if few else codes


def _blank_records(
    table: Columns, first: np.ndarray, columns: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Mark the row that stands for "nothing found": a crowd, at its columns' least values."""
    blank, classes = counts >= _CROWD, table.classes[first]
    for code in np.unique(classes[blank]):
        mine = classes == code
        blank[mine] = counts[mine] >= _CROWD * np.median(counts[mine])
    if blank.any():
        numeric = columns[table.kinds[columns] == "number"]
        cells = table.cells(first[blank], numeric)
        least = np.fmin.reduce(table.values, axis=0)[numeric, None]
        at_floor = np.isnan(cells) | (cells == 0) | (cells == least)
        blank[blank] = at_floor.sum(axis=0) > len(numeric) / 2
    return blank


def _copied_share(
    table: Columns, first: np.ndarray, columns: np.ndarray, counts: np.ndarray, suspects: np.ndarray
) -> float:
    classes = table.classes[first]
    hashes = np.zeros(len(first), np.uint64)
    _add_hashes(table.matrix, first, columns, hashes)
    slots = 1 << int(8 * len(suspects) + 255).bit_length()
    tallies = _Tallies(np.empty((3, slots), np.uint64), np.empty((3, slots)))
    measures = np.zeros((3, len(suspects)))
    rows = _Distinct(first, hashes, classes.astype(np.uint64), counts)
    _measure_coincidence(table.matrix, rows, columns, suspects, tallies, measures)
    log_chance, neighbours, twins = measures
    if _multiplied(classes, counts, suspects, twins):
        return 1.0
    isolated = (neighbours < 0.5) & (log_chance + 2 * np.log(len(first)) < np.log(_CHANCE))
    sizes = np.bincount(classes, counts)
    strays = np.bincount(classes[suspects], isolated * (counts[suspects] - 1), len(sizes))
    return float((strays / np.maximum(sizes, 1)).max())


def _multiplied(
    classes: np.ndarray, counts: np.ndarray, suspects: np.ndarray, twins: np.ndarray
) -> bool:
    """Tell whether most rows of a class recur, and far more often than their neighbours explain."""
    sizes = np.bincount(classes)
    recurring, repeats, explained = (
        np.bincount(classes[suspects], weights, len(sizes))
        for weights in (None, counts[suspects] - 1, twins)
    )
    return bool(((recurring >= np.maximum(5, 0.6 * sizes)) & (repeats > 2 * explained)).any())


class _Distinct(NamedTuple):
    """The first of each kind of row, with the sum of its cells' hashes, its class and its count."""

    rows: np.ndarray
    hashes: np.ndarray
    classes: np.ndarray
    counts: np.ndarray


class _Tallies(NamedTuple):
    """Three hash tables: by a cell, by the rest of its row, and by that rest and the class."""

    keys: np.ndarray
    sums: np.ndarray  # negative where a slot is free


@routine
def _cell_hash(matrix: Matrix, row: int, column: int) -> np.uint64:
    value = np.float64(matrix.cells[row * matrix.row_step + column * matrix.column_step]) + 0.0
    bits = np.uint64(1) if np.isnan(value) else np.float64(value).view(np.uint64)
    bits += np.uint64(column + 1) * _MIXERS[1]
    for mixer in _MIXERS:
        bits = (bits ^ (bits >> np.uint64(31))) * mixer
    return bits ^ (bits >> np.uint64(31))


@kernel
def _add_hashes(matrix: Matrix, rows: np.ndarray, columns: np.ndarray, sums: np.ndarray) -> None:
    """Add a hash of each cell to its row's sum, which identifies the row even less one cell."""
    for start in range(0, len(rows), 1024):
        for column in columns:
            for i in range(start, min(start + 1024, len(rows))):
                sums[i] += _cell_hash(matrix, rows[i], column)


@routine
def _slot(tallies: _Tallies, which: int, key: np.uint64) -> int:
    mask = tallies.keys.shape[1] - 1
    slot = np.int64(key & np.uint64(mask))
    while tallies.sums[which, slot] >= 0 and tallies.keys[which, slot] != key:
        slot = (slot + 1) & mask
    return int(slot)


@routine
def _keys(
    matrix: Matrix, distinct: _Distinct, i: int, column: int
) -> tuple[np.uint64, np.uint64, np.uint64]:
    cell = _cell_hash(matrix, distinct.rows[i], column)
    rest = distinct.hashes[i] - cell
    return cell, rest, rest + distinct.classes[i]


@kernel
def _measure_coincidence(
    matrix: Matrix,
    distinct: _Distinct,
    columns: np.ndarray,
    suspects: np.ndarray,
    tallies: _Tallies,
    measures: np.ndarray,
) -> None:
    """Measure in three ways how easily each suspect could arise twice.

    They are its log chance under independent columns; the rows that differ from it in just one
    column, which show that its surroundings are crowded; and the number of equal rows that such
    neighbours of its own class lead one to expect.
    """
    n_rows, n_varying, sums = len(distinct.rows), 0, tallies.sums
    for column in columns:
        sums.fill(-1.0)
        for i in suspects:
            for which, key in enumerate(_keys(matrix, distinct, i, column)):
                slot = _slot(tallies, which, key)
                tallies.keys[which, slot], sums[which, slot] = key, 0.0
        for i in range(n_rows):
            for which, key in enumerate(_keys(matrix, distinct, i, column)):
                slot = _slot(tallies, which, key)
                if sums[which, slot] < 0 and which == 1:
                    break
                if sums[which, slot] >= 0:
                    sums[which, slot] += distinct.counts[i] if which == 2 else 1
        cell = _cell_hash(matrix, distinct.rows[suspects[0]], column)
        if sums[0, _slot(tallies, 0, cell)] == n_rows:
            continue
        n_varying += 1
        for k, i in enumerate(suspects):
            cell, rest, own = _keys(matrix, distinct, i, column)
            share = (sums[0, _slot(tallies, 0, cell)] - 0.5) / n_rows
            measures[0, k] += np.log(share)
            # Among a thousand values, to differ in that one column is not to be near.
            measures[1, k] += (sums[1, _slot(tallies, 1, rest)] - 1) * share * np.sqrt(n_rows)
            alike = sums[2, _slot(tallies, 2, own)] - distinct.counts[i]
            measures[2, k] += alike * share / (1 - share)
    for k in range(len(suspects)):
        measures[2, k] /= max(n_varying, 1)
