"""A table as screening sees it: encoded as a fit would encode it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from trees.data.identifiers import may_hint, names_a_numbered_subject
from trees.data.schema import LeftOut, Schema
from trees.engine.inputs import Matrix
from trees.typing import CheckedTable

_EXACT = 2.0**53  # up to here, floats tell all whole numbers apart


@dataclass(frozen=True)
class Columns:
    """Encoded columns, with each row's class. ``positions`` are their places in the table."""

    values: np.ndarray
    names: tuple[str, ...]
    kinds: np.ndarray
    positions: np.ndarray
    classes: np.ndarray

    @classmethod
    def of(cls, X: CheckedTable, schema: Schema, values: np.ndarray, classes: np.ndarray) -> Self:
        """Take the features that ``schema`` encoded as ``values``, then the dropped columns.

        A dropped column is no feature, but may still tell which rows are one subject's.
        """
        names, kinds, positions = list(schema.names), list(schema.kinds), schema.positions.tolist()
        cells = []
        for each in schema.left_out:
            if each.role != "dropped":
                continue
            column = _given_column(X, each.position)
            if column.dtype.kind in "iuO" or (column.dtype.kind == "f" and _is_whole(column)):
                text = column.dtype.kind == "O"
                cells.append(_codes(column) if text else column.to_numpy(float, na_value=np.nan))
                names.append(each.name)
                kinds.append("text" if text else "number")
                positions.append(each.position)
        if cells:
            values = np.column_stack([values, *cells])
        values = _with_long_numbers_ranked(X, values, positions)
        values = _with_dotted_subjects_ranked(values, names)
        return cls(values, tuple(names), np.array(kinds), np.array(positions), classes)

    @cached_property
    def matrix(self) -> Matrix:
        """The values, for kernels."""
        return Matrix.of(self.values)

    @cached_property
    def is_text(self) -> np.ndarray:
        """Which columns hold the codes of levels, whose order means nothing."""
        return np.asarray(self.kinds == "text")

    @cached_property
    def target(self) -> np.ndarray:
        """The classes as 0 and 1: every second class in order of size, so the rarer of two."""
        ranks = np.argsort(np.argsort(-np.bincount(self.classes), kind="stable"))
        return np.asarray((ranks % 2.0)[self.classes])

    def cells(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return some rows of some columns, with one column to a row of the result."""
        if 2 * len(columns) > len(self.names):  # whole rows are faster to gather
            cells = self.values[rows].T[columns]
        else:
            cells = self.values[rows, columns[:, None]]
        return cells.astype(np.float64, order="C", copy=False)

    def rates(self, rows: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the number of rows and the mean of ``target`` for each value, in order."""
        rows = rows[~np.isnan(self.values[rows, column])]
        places = pd.factorize(self.values[rows, column], sort=True)[0]
        sizes = np.bincount(places)
        return sizes, np.bincount(places, self.target[rows]) / sizes

    def named(self, names: Collection[str]) -> np.ndarray:
        """Mark the columns that have one of these names."""
        if not names:
            return np.zeros(len(self.names), dtype=bool)
        return np.array([name in names for name in self.names])

    def called(self, test: Callable[[str], bool], columns: np.ndarray) -> np.ndarray:
        """Mark those of ``columns`` whose names pass a test for some kind of identifier."""
        passed = self._hinted[columns]
        passed[passed] = [test(self.names[j]) for j in columns[passed]]
        return passed

    @cached_property
    def _hinted(self) -> np.ndarray:
        return may_hint(self.names)

    def left_out(self, column: int, role: str) -> LeftOut:
        """Describe a column that is to be no feature."""
        return LeftOut(int(self.positions[column]), self.names[column], role)


def _given_column(X: CheckedTable, position: int) -> pd.Series:
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, position]
    return pd.Series(X[:, position]).infer_objects()


def _is_whole(column: pd.Series) -> bool:
    return bool((column.dropna() % 1 == 0).all())


def _codes(column: pd.Series) -> np.ndarray:
    codes = pd.factorize(column.astype(str).where(column.notna()))[0]
    return np.where(codes < 0, np.nan, codes)


def _with_long_numbers_ranked(
    X: CheckedTable, values: np.ndarray, positions: list[int]
) -> np.ndarray:
    """Put ranks in place of whole numbers that are too long for floats to tell apart."""
    long = np.flatnonzero(np.fmax.reduce(np.abs(values[[0, len(values) // 2, -1]])) > _EXACT)
    for j in long:
        column = _given_column(X, positions[j])
        if column.dtype.kind in "iu" and column.nunique() > len(np.unique(values[:, j])):
            values = values.copy()
            ranks = column.rank(method="dense").to_numpy(float, na_value=np.nan)
            values[:, j] = _EXACT / 2 + ranks
    return values


def _with_dotted_subjects_ranked(values: np.ndarray, names: list[str]) -> np.ndarray:
    """Put ranks in place of numbers such as 101.003, for a site and its subject."""
    for j in np.flatnonzero(may_hint(names)):
        column = pd.Series(values[:, j])
        if names_a_numbered_subject(names[j]) and not _is_whole(column):
            values = values.copy()
            values[:, j] = column.rank(method="dense")
    return values
