"""Users' columns as numbers: the one encoding that every estimator shares."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.utils import check_array

from trees.sizes import FEW_ROWS
from trees.typing import CheckedTable, State, TableLike

KINDS = ("number", "flag", "date", "text")
_NUMERIC = {"number", "flag"}
_KIND_OF_CONTENT = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["timedelta", "timedelta64"], "number"),
    **dict.fromkeys(["date", "datetime", "datetime64"], "date"),
    "boolean": "flag",
}


class LeftOut(NamedTuple):
    """A column that ``fit`` was given but that is no feature, and its role instead."""

    position: int
    name: str
    role: str  # "identifier", "group", "time" or "dropped"


@dataclass(frozen=True)
class Schema:
    """The training columns: their names, kinds and, for text, levels.

    A categorical column keeps its declared levels. Other text is coded in order of appearance, so
    that renaming a level changes nothing. ``named`` tells whether the names came from the user.
    """

    names: tuple[str, ...]
    kinds: tuple[str, ...]
    levels: tuple[tuple[str, ...] | None, ...]
    named: bool
    left_out: tuple[LeftOut, ...] = ()

    @classmethod
    def learn(
        cls, X: TableLike, left_out: Sequence[LeftOut] = (), categorical: Collection[str] = ()
    ) -> Schema:
        """Describe the columns of an array or a DataFrame. ``categorical`` ones are text."""
        X = as_table(X)
        named, names = isinstance(X, pd.DataFrame), column_names(X)
        if left_out:
            used = np.delete(np.arange(len(names)), [each.position for each in left_out])
            X, names = _take_columns(X, used), tuple(names[j] for j in used)
        if _is_plain(X, "iuf") and not categorical:
            return cls(
                names, ("number",) * len(names), (None,) * len(names), named, tuple(left_out)
            )
        described = map(_describe, _columns(X), (name in categorical for name in names))
        kinds, levels = zip(*described, strict=True)
        return cls(names, kinds, levels, named, tuple(left_out))

    @cached_property
    def positions(self) -> np.ndarray:
        """Where each of ``names`` stood among the columns that ``fit`` was given."""
        everything = np.arange(len(self.names) + len(self.left_out))
        return np.delete(everything, [each.position for each in self.left_out])

    @cached_property
    def given_names(self) -> tuple[str, ...]:
        """The columns that ``fit`` was given, those that were left out included."""
        names = dict(zip(self.positions.tolist(), self.names, strict=True))
        names |= {each.position: each.name for each in self.left_out}
        return tuple(names[j] for j in range(len(names)))

    def spread(self, figures: np.ndarray) -> np.ndarray:
        """Return a figure for each of ``given_names``, from one for each of ``names``."""
        result = np.zeros(len(self.given_names))
        result[self.positions] = figures
        return result

    @cached_property
    def n_levels(self) -> np.ndarray:
        """The number of levels of each column; 0 where it is not text."""
        return np.array([len(levels or ()) for levels in self.levels], dtype=np.int32)

    @cached_property
    def max_levels(self) -> int:
        """The most levels that any column has."""
        return int(self.n_levels.max())

    def encode(self, X: TableLike, *, keep_float32: bool = False) -> np.ndarray:
        """Return ``X`` as floats: dates in seconds, levels as codes, anything unknown as NaN.

        An array of floats is returned as it is, not copied.
        """
        X = self.align(X)
        if self._all_numeric and _is_plain(X, "biuf"):
            values: Any = X.to_numpy() if isinstance(X, pd.DataFrame) else X
            if not (keep_float32 and values.dtype == np.float32):
                values = values.astype(np.float64, copy=False)
        elif len(X) > FEW_ROWS or (values := self._encode_cells(X)) is None:
            values = np.empty(X.shape, order="F")
            for j, column in enumerate(_columns(X)):
                values[:, j] = self._encode_column(j, column)
        if np.isinf(values).any():
            row, j = np.argwhere(np.isinf(values))[0]
            raise ValueError(
                f"Column {self.names[j]!r} holds infinity (inf) in row {row}, counting from 0. "
                "Replace it with a number, or with NaN if it is unknown."
            )
        return np.asarray(values)

    def decode(self, values: np.ndarray) -> pd.DataFrame:
        """Undo ``encode``."""
        frame = pd.DataFrame(values, columns=self.names)
        for name, kind, levels in zip(self.names, self.kinds, self.levels, strict=True):
            if kind == "text":
                frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), levels)
            elif kind == "date":
                frame[name] = pd.to_datetime(frame[name], unit="s")
        return frame

    def show(self, column: int, value: float) -> str:
        """Return an encoded value as its column's user would write it."""
        levels = self.levels[column]
        if levels is not None:
            return levels[int(value)]
        if self.kinds[column] == "date":
            return str(np.datetime64(round(value * 1e6), "us").item()).removesuffix(" 00:00:00")
        # 15 digits hide binary noise and still tell epoch seconds apart.
        return f"{value:.15g}"

    def to_state(self) -> State:
        """Return the schema as plain lists."""
        return {
            "names": list(self.names),
            "kinds": list(self.kinds),
            "levels": [None if levels is None else list(levels) for levels in self.levels],
            "named": self.named,
            "left_out": [list(each) for each in self.left_out],
        }

    @classmethod
    def from_state(cls, state: State) -> Schema:
        """Rebuild what ``to_state`` returned, trusting none of it."""
        names, kinds = tuple(map(str, state["names"])), tuple(state["kinds"])
        levels = tuple(None if each is None else tuple(map(str, each)) for each in state["levels"])
        if not 0 < len(names) == len(kinds) == len(levels) or any(
            kind not in KINDS or (kind == "text") == (each is None)
            for kind, each in zip(kinds, levels, strict=True)
        ):
            raise ValueError("its columns are described inconsistently")
        left_out = tuple(LeftOut(int(j), str(n), str(r)) for j, n, r in state.get("left_out", ()))
        return cls(names, kinds, levels, bool(state["named"]), left_out)

    @cached_property
    def _all_numeric(self) -> bool:
        return set(self.kinds) <= _NUMERIC

    @cached_property
    def _codes(self) -> list[dict[str, int]]:
        return [{level: code for code, level in enumerate(each or ())} for each in self.levels]

    def align(self, X: TableLike) -> CheckedTable:
        """Put the training columns in order: by name where both sides have names."""
        X = as_table(X)
        if self.named and isinstance(X, pd.DataFrame):
            given = _names(X)
            if given == self.names:
                return X
            position = {name: j for j, name in enumerate(given)}
            if absent := [name for name in self.names if name not in position]:
                raise ValueError(f"Columns that the model was fitted on are missing: {absent[:10]}")
            return X.iloc[:, [position[name] for name in self.names]]
        if self.left_out and X.shape[1] == len(self.given_names):
            return _take_columns(X, self.positions)
        if X.shape[1] != len(self.given_names):
            raise ValueError(
                f"X has {X.shape[1]} features, but predict is expecting {len(self.given_names)} "
                "features as input."
            )
        return X

    def _encode_cells(self, X: CheckedTable) -> np.ndarray | None:
        """Encode rows of plain strings and numbers; return None on meeting anything else."""
        values = []
        for row in (X.to_numpy(object) if isinstance(X, pd.DataFrame) else X).tolist():
            for cell, kind, codes in zip(row, self.kinds, self._codes, strict=True):
                if kind == "text" and type(cell) is str:
                    values.append(codes.get(cell, np.nan))
                elif type(cell) in (int, float, bool) and (kind in _NUMERIC or cell != cell):
                    values.append(cell)
                else:
                    return None
        return np.array(values, dtype=np.float64).reshape(X.shape)

    def _encode_column(self, j: int, column: pd.Series) -> np.ndarray:
        kind = self.kinds[j]
        if kind == "text":
            codes, levels = _factorize(column)
            known = self._codes[j]
            return np.array([*(known.get(level, np.nan) for level in levels), np.nan])[codes]
        if kind != "date" and isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            return column.to_numpy()
        values = _seconds(column) if kind == "date" else _numbers(column)
        if len(unread := np.flatnonzero(np.isnan(values) & column.notna().to_numpy())):
            raise ValueError(
                f"Column {self.names[j]!r} held {kind}s in training, but row {unread[0]}, counting "
                f"from 0, holds {column.iloc[unread[0]]!r}."
            )
        return values


def as_table(X: TableLike) -> CheckedTable:
    """Return ``X`` as a DataFrame or a two-dimensional array that is not empty."""
    if not isinstance(X, pd.DataFrame | np.ndarray) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise ValueError(f"X is empty: it has {len(X)} rows and {X.shape[1]} columns.")
        return X
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f":
        return X
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)  # or numbers beside text would become text
    return check_array(X, dtype=None, ensure_all_finite=False)


def column_names(X: CheckedTable) -> tuple[str, ...]:
    """Return a DataFrame's column names as text, or x0, x1 and so on for an array."""
    return _names(X) if isinstance(X, pd.DataFrame) else tuple(f"x{j}" for j in range(X.shape[1]))


def _take_columns(X: CheckedTable, positions: np.ndarray) -> CheckedTable:
    return X.iloc[:, positions] if isinstance(X, pd.DataFrame) else X[:, positions]


def _names(frame: pd.DataFrame) -> tuple[str, ...]:
    names = tuple(map(str, frame.columns.tolist()))
    if len(set(names)) < len(names):
        twice = sorted({name for name in names if names.count(name) > 1})
        raise ValueError(f"Column names must differ, but these occur more than once: {twice}")
    return names


def _is_plain(X: CheckedTable, kinds: str) -> bool:
    dtypes = set(X.dtypes.to_numpy()) if isinstance(X, pd.DataFrame) else [X.dtype]
    return all(isinstance(dtype, np.dtype) and dtype.kind in kinds for dtype in dtypes)


def _columns(X: CheckedTable) -> Iterator[pd.Series]:
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    return (column for _, column in frame.items())


def _describe(column: pd.Series, categorical: bool) -> tuple[str, tuple[str, ...] | None]:
    content = types.infer_dtype(column, skipna=True)
    if content == "complex":
        raise ValueError(f"Complex data not supported: column {column.name!r}.")
    if content in _KIND_OF_CONTENT and not categorical:
        return _KIND_OF_CONTENT[content], None
    return "text", tuple(dict.fromkeys(_factorize(column)[1]))


def _factorize(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each row's code (−1 if missing), and the levels as text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, levels = column.array.codes, column.dtype.categories
    else:
        try:
            codes, levels = pd.factorize(column)
        except TypeError:  # cells that cannot be hashed, such as lists
            codes, levels = pd.factorize(column.map(str, na_action="ignore"))
    # One gap turns a column of 1 and 2 into 1.0 and 2.0, which are still the same levels.
    return codes, [
        str(int(level) if isinstance(level, float) and level.is_integer() else level)
        for level in levels.tolist()
    ]


def _numbers(column: pd.Series) -> np.ndarray:
    if types.infer_dtype(column, skipna=True).startswith("timedelta"):
        column = pd.to_timedelta(column).dt.total_seconds()
    elif not types.is_numeric_dtype(column):
        column = pd.to_numeric(column.astype(object), errors="coerce")
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def _seconds(column: pd.Series) -> np.ndarray:
    if types.is_numeric_dtype(column):
        return np.full(len(column), np.nan)
    moments = pd.to_datetime(column, errors="coerce", utc=True, format="ISO8601")
    since = moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return since / np.timedelta64(1, "s")
