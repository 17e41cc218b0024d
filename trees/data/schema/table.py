"""The training columns together: the one encoding that every estimator shares."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from trees.data.schema.columns import KINDS, Column, kind_of
from trees.data.schema.familiarity import (
    ENOUGH_ROWS,
    check_columns,
    warn_of_new_levels,
    warn_of_ranges,
)
from trees.data.schema.inputs import (
    as_table,
    column_names,
    each_column,
    is_one_row,
    is_plain,
    take_columns,
)
from trees.data.schema.levels import NEW, learn_levels
from trees.data.schema.profile import Profile
from trees.data.values.dates import last_year_for, zone_of
from trees.data.values.formats import Format, formats_of
from trees.data.values.reading import read_written_columns
from trees.sizes import FEW_ROWS
from trees.typing import CheckedTable, State, TableLike

GAP = "(missing)"
_NUMERIC = {"number", "flag"}
_PLAIN = {int, float, bool, np.float64, np.float32, np.int64, np.int32, np.bool_}


class LeftOut(NamedTuple):
    """A column that ``fit`` was given but that is no feature, and its role instead."""

    position: int
    name: str
    role: str  # "identifier", "group", "time" or "dropped"


class Encoded(NamedTuple):
    """Rows as floats, and how many of each column's NaN are levels that training never saw."""

    values: np.ndarray
    n_new: np.ndarray
    new_rows: Mapping[int, np.ndarray] = {}  # a mask for each column that has any


@dataclass(frozen=True)
class Schema:
    """The training columns: their names, kinds, levels, formats and ranges.

    ``named`` tells whether the names came from the user, and ``notes`` how their text was read.
    A model of format version 1 has no ``formats`` and no ``profile``: it knows each level by one
    spelling, and compares nothing with training.
    """

    names: tuple[str, ...]
    kinds: tuple[str, ...]
    levels: tuple[tuple[str, ...] | None, ...]
    named: bool
    left_out: tuple[LeftOut, ...] = ()
    formats: tuple[Format, ...] = ()
    profile: Profile | None = field(default=None, compare=False, repr=False)
    notes: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def learn(
        cls, X: TableLike, left_out: Sequence[LeftOut] = (), categorical: Collection[str] = ()
    ) -> Schema:
        """Describe the columns of an array or a DataFrame. ``categorical`` ones are text."""
        X = as_table(X)
        named, names = isinstance(X, pd.DataFrame), column_names(X)
        if left_out:
            used = np.delete(np.arange(len(names)), [each.position for each in left_out])
            X, names = take_columns(X, used), tuple(names[j] for j in used)
        if is_plain(X, "iuf") and not categorical:
            schema = cls(names, ("number",) * len(names), (None,) * len(names), named)
            values = np.asarray(X)
        else:
            frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=names)
            X, notes = read_written_columns(frame, categorical)
            schema = cls._of_typed(X, names, categorical, notes)
            bare = replace(schema, formats=(Format(),) * len(names))  # checks nothing
            values = bare._encode_columns(X, {}).values
        profile = Profile.of(values, schema.n_levels > 0)
        formats = schema._formats(formats_of(X), profile)
        return replace(
            schema, named=named, left_out=tuple(left_out), formats=formats, profile=profile
        )

    @classmethod
    def _of_typed(
        cls, X: pd.DataFrame, names: tuple[str, ...], categorical: Collection[str], notes: list[str]
    ) -> Schema:
        kinds, levels, written = [], [], dict(formats_of(X))
        for name, column in zip(names, each_column(X), strict=True):
            kinds.append("text" if name in categorical else kind_of(column))
            found, merged = learn_levels(column) if kinds[-1] == "text" else (None, [])
            levels.append(found)
            if kinds[-1] == "date":
                own = written.get(name, Format())
                written[name] = own._replace(zone=zone_of(column, own.zone))
            if merged:
                pairs = ", ".join(f"{other!r} as {level!r}" for other, level in merged[:5])
                notes.append(f"In {name!r}, other spellings are read as one level: {pairs}.")
        formats = tuple(written.get(name, Format()) for name in names)
        return cls(names, tuple(kinds), tuple(levels), True, formats=formats, notes=tuple(notes))

    def _formats(self, written: Mapping[str, Format], profile: Profile) -> tuple[Format, ...]:
        unknown = Format()
        formats = list(self.formats or [written.get(name, unknown) for name in self.names])
        for j, kind in enumerate(self.kinds):
            if kind == "date" and not np.isnan(profile.low[j]):
                ends = np.array([profile.low[j], profile.high[j]]).astype("datetime64[s]")
                years = ends.astype("datetime64[Y]").astype(int) + 1970
                formats[j] = formats[j]._replace(last_year=last_year_for(*years.tolist()))
        return tuple(formats)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """Each of ``names``, with all that was learnt of it."""
        parts: list[Sequence[object]] = [self.names, self.kinds, self.levels]
        if self.formats:
            parts.append(self.formats)
        if self.profile is not None:
            parts += [each.tolist() for each in (self.profile.low, self.profile.high)]
            parts.append(self.profile.usual_high.tolist())
        return tuple(map(Column, *parts))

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

        An array of floats is returned as it is, not copied. A column that cannot be reconciled
        with training is an error, and one that lies outside its range gives a warning.
        """
        values, n_new, new_rows = self.encode_and_count(X, keep_float32=keep_float32)
        if self.profile is not None and len(values) >= ENOUGH_ROWS:
            check_columns(values, n_new, self.profile, self.names)
            warn_of_ranges(values, self.profile, self.names, self.is_number)
        if self.profile is not None and new_rows:
            warn_of_new_levels(values, n_new, self.profile, self.names)
        for j in self.gap_columns:
            values[np.isnan(values[:, j]) & ~new_rows.get(j, np.False_), j] = self.n_levels[j] - 1
        return values

    def with_gap_levels(self) -> Schema:
        """Give the gaps of each text column that has some a level, so that NaN is a new level.

        A missing shop may be a sign of fraud, which a shop that has just opened is not.
        """
        levels, formats = list(self.levels), list(self.formats)
        for j, own in enumerate(levels):
            if own and GAP not in own and self.profile is not None and self.profile.missing[j]:
                levels[j], formats[j] = (*own, GAP), formats[j]._replace(gap_level=True)
        return replace(self, levels=tuple(levels), formats=tuple(formats))

    @cached_property
    def gap_columns(self) -> list[int]:
        """The columns whose last level stands for their gaps."""
        return [j for j, each in enumerate(self.formats) if each.gap_level and self.levels[j]]

    def encode_and_count(self, X: TableLike, *, keep_float32: bool = False) -> Encoded:
        """Encode ``X`` without judging whether its rows are like the training rows."""
        if (
            self.named and is_one_row(X) and X.keys() >= self._name_set
        ):  # a DataFrame is slow to make
            X = np.array([[X[name] for name in self.names]], dtype=object)
        else:
            X = self.align(X)
        written = formats_of(X)
        if self._all_numeric and is_plain(X, "biuf"):
            values = X.to_numpy() if isinstance(X, pd.DataFrame) else X
            if not (keep_float32 and values.dtype == np.float32):
                values = values.astype(np.float64, copy=False)
            encoded = Encoded(values, self._none_new)
            self._check_units(values, written)
        elif len(X) <= FEW_ROWS and (cells := self._encode_cells(X)) is not None:
            encoded = cells
            self._check_units(encoded.values, written)
        else:
            encoded = self._encode_columns(X, written)
        if np.isinf(encoded.values).any():
            row, j = np.argwhere(np.isinf(encoded.values))[0]
            raise ValueError(
                f"Column {self.names[j]!r} holds infinity (inf) in row {row}, counting from 0. "
                "Replace it with a number, or with NaN if it is unknown."
            )
        return encoded

    def decode(self, values: np.ndarray) -> pd.DataFrame:
        """Undo ``encode``."""
        frame = pd.DataFrame(values, columns=self.names)
        for name, kind, levels in zip(self.names, self.kinds, self.levels, strict=True):
            if kind == "text":
                frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), levels)
            elif kind == "date":
                frame[name] = pd.to_datetime(frame[name], unit="s")
            elif kind == "flag" and frame[name].dropna().isin([0, 1]).all():  # a sampler may blend
                frame[name] = frame[name].astype("boolean")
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
            "formats": [each.to_state() for each in self.formats],
            "profile": self.profile and self.profile.to_state(),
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
        places = {each.position for each in left_out}
        if len(places & set(range(len(names) + len(left_out)))) < len(left_out):
            raise ValueError("the columns that it leaves out are out of range")
        formats = tuple(map(Format.from_state, state.get("formats", ())))
        stored = state.get("profile")
        profile = None if stored is None else Profile.from_state(stored, len(names))
        if len(formats) != (0 if profile is None else len(names)):
            raise ValueError("its columns' formats are described inconsistently")
        return cls(names, kinds, levels, bool(state["named"]), left_out, formats, profile)

    @cached_property
    def _all_numeric(self) -> bool:
        return set(self.kinds) <= _NUMERIC

    def align(self, X: TableLike) -> CheckedTable:
        """Put the training columns in order: by name where both sides have names."""
        X = as_table(X)
        if self.named and isinstance(X, pd.DataFrame):
            given = column_names(X)
            if given == self.names:
                return X
            position = {name: j for j, name in enumerate(given)}
            if absent := [name for name in self.names if name not in position]:
                raise ValueError(f"Columns that the model was fitted on are missing: {absent[:10]}")
            return X.iloc[:, [position[name] for name in self.names]]
        if self.left_out and X.shape[1] == len(self.given_names):
            return take_columns(X, self.positions)
        if X.shape[1] != len(self.given_names):
            raise ValueError(
                f"X has {X.shape[1]} features, but predict is expecting {len(self.given_names)} "
                "features as input."
            )
        return X

    @cached_property
    def is_number(self) -> np.ndarray:
        """Whether each column holds numbers."""
        return np.array(self.kinds) == "number"

    @cached_property
    def _name_set(self) -> set[str]:
        return set(self.names)

    @cached_property
    def _none_new(self) -> np.ndarray:
        return np.zeros(len(self.names), dtype=np.intp)

    @cached_property
    def _in_percent(self) -> list[int]:
        return [j for j, each in enumerate(self.formats) if each.unit == "%"]

    def _check_units(self, values: np.ndarray, written: Mapping[str, Format]) -> None:
        units = {name for name, each in written.items() if each.unit}
        with_units = [j for j, name in enumerate(self.names) if name in units] if units else []
        for j in (*with_units, *self._in_percent):
            self.columns[j].check_unit(values[:, j], written.get(self.names[j]))

    def _encode_cells(self, X: CheckedTable) -> Encoded | None:
        """Encode rows of plain strings and numbers; return None on meeting anything else."""
        values = []
        for row in (X.to_numpy(object) if isinstance(X, pd.DataFrame) else X).tolist():
            for cell, column in zip(row, self.columns, strict=True):
                if column.kind == "text" and type(cell) is str:
                    values.append(column.code(cell))
                elif type(cell) in _PLAIN and (column.kind in _NUMERIC or cell != cell):
                    values.append(cell)
                elif cell is None:
                    values.append(np.nan)
                else:
                    return None
        encoded = np.array(values, dtype=np.float64).reshape(X.shape)
        if NEW not in values:
            return Encoded(encoded, self._none_new)
        is_new = (encoded == NEW) & (self.n_levels > 0)
        encoded[is_new], n_new = np.nan, is_new.sum(axis=0)
        return Encoded(encoded, n_new, {j: is_new[:, j] for j in np.flatnonzero(n_new).tolist()})

    def _encode_columns(self, X: CheckedTable, written: Mapping[str, Format]) -> Encoded:
        values, n_new = np.empty(X.shape, order="F"), self._none_new.copy()
        new_rows = {}
        for j, (column, given) in enumerate(zip(self.columns, each_column(X), strict=True)):
            values[:, j] = column.encode(given, written.get(column.name))
            if column.kind == "text" and (is_new := values[:, j] == NEW).any():
                values[is_new, j], n_new[j], new_rows[j] = np.nan, is_new.sum(), is_new
        return Encoded(values, n_new, new_rows)
