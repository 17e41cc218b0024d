"""One training column, which encodes later values as it did its own."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types

from trees.data.schema.familiarity import ENOUGH_ROWS, is_allowed
from trees.data.schema.levels import NEW, Levels, factorize
from trees.data.values.cells import Ambiguous, BadCell, Cells, cells_of
from trees.data.values.dates import zone_of
from trees.data.values.formats import Format
from trees.data.values.reading import Reading, naming, read_as
from trees.data.values.units import is_currency, unit_key

KINDS = ("number", "flag", "date", "text")
_VERSION_1 = Format(last_year=2068)  # as its models' training files were read
_KIND_OF_CONTENT = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["timedelta", "timedelta64"], "number"),
    **dict.fromkeys(["date", "datetime", "datetime64"], "date"),
    "boolean": "flag",
}


def kind_of(column: pd.Series) -> str:
    """Return the kind of a column that is typed already."""
    content = types.infer_dtype(column, skipna=True)
    if content == "complex":
        raise ValueError(f"Complex data not supported: column {column.name!r}.")
    return _KIND_OF_CONTENT.get(content, "text")


@dataclass(frozen=True)
class Column:
    """A training column. A model of format version 1 knows no ``format``, and no range."""

    name: str
    kind: str
    levels: tuple[str, ...] | None = None
    format: Format | None = None
    low: float = np.nan
    high: float = np.nan
    usual_high: float = np.nan

    @cached_property
    def _codes(self) -> Levels:
        return Levels(self.name, self.levels or (), loose=self.format is not None)

    @property
    def _decimal(self) -> str | None:
        return None if self.format is None else self.format.decimal

    def code(self, value: object) -> float:
        """Return the code of a value's level, NaN if it stands for a gap, or ``NEW``."""
        return self._codes.code(value)

    def encode(self, values: pd.Series, written: Format | None = None) -> np.ndarray:
        """Return values as floats. ``written`` tells how a file had them, if they were read."""
        if self.kind == "text":
            return self._encode_levels(values)
        found = kind_of(values)
        if found == "text" or (found == "date") != (self.kind == "date"):
            values, written, _ = self._read_values(values)
        elif self.format is not None and (self.format.unit or written):
            self.check_unit(_numbers(values), written)
        if self.kind != "date":
            return _numbers(values)
        self._check_zone(values, written.zone if written else "")
        return _seconds(values)

    def count_known(self, values: pd.Series) -> int:
        """Return how many values are numbers or levels to this column; 0 if it refuses them."""
        try:
            encoded = self.encode(values)
        except ValueError:
            return 0
        is_new = (encoded == NEW) & (self.kind == "text")
        return int((~np.isnan(encoded) & ~is_new).sum())

    def read(
        self, cells: Cells, usual: str | None, proven: Callable[[], str | None] = lambda: None
    ) -> Reading:
        """Type cells as this column was.

        ``usual`` is the decimal mark that their file suggests, and ``proven`` finds one it shows.
        """
        with naming(self.name):
            try:
                reading = self._read(cells, None)
            except Ambiguous:
                if self.kind != "number":
                    raise
                reading = self._read_either_way(cells, usual, proven())
        if self.kind == "number":
            self.check_unit(_numbers(reading.values), reading.format)
        return reading

    def check_unit(self, values: np.ndarray, written: Format | None) -> None:
        """Refuse numbers in another unit. Those without one are taken to be in training's."""
        if self.format is None or self.kind != "number" or np.isnan(self.low):
            return
        trained, unit = self.format.unit, written.unit if written else ""
        if unit and unit != trained and (trained or not self._fits_bare_numbers(values, unit)):
            had = f"was in {trained!r}" if trained else "had no unit"
            raise ValueError(
                f"Column {self.name!r} is in {unit!r}, but {had} in training. Convert it, and "
                "write it as it was in training."
            )
        if trained == "%" and not unit and self._may_be_fractions(values, written is not None):
            raise ValueError(
                f"Column {self.name!r} held percentages in training, and these values may be "
                "fractions. Write 12% or 12, not 0.12; below 1%, write the sign."
            )

    def _fits_bare_numbers(self, values: np.ndarray, unit: str) -> bool:
        """Tell whether training may merely have left a unit out, as in 12.5 and then $12.50."""
        if unit == "%" and self.usual_high <= 1:
            return False
        if unit != "%" and not is_currency(unit):  # 75, then 165 lb; but weight_kg, then 75 kg
            return unit in map(unit_key, re.split(r"[\s_()\[\],]+", self.name))
        return self._mostly_in_range(values)

    def _may_be_fractions(self, values: np.ndarray, from_text: bool) -> bool:
        sizes = np.abs(values[~np.isnan(values) & (values != 0)])
        if not len(sizes) or 100 * sizes.max() > 2 * max(self.high, -self.low):
            return False  # as fractions, they would lie far beyond the training range
        if sizes.max() > max(self.usual_high / 20, 1):
            return False
        return bool(from_text or sizes.max() < self.low or len(np.unique(sizes)) >= ENOUGH_ROWS)

    def _read_values(self, values: pd.Series) -> Reading:
        try:
            return self.read(cells_of(values), self._decimal or ".")
        except BadCell as error:
            raise ValueError(
                f"Column {self.name!r} held {self.kind}s in training, but row {error.row}, "
                f"counting from 0, holds {values.iloc[error.row]!r}, which is unlike them."
            ) from None

    def _read(self, cells: Cells, decimal: str | None) -> Reading:
        trained = self.format or _VERSION_1
        if self.kind == "number" and {self.low, self.high} <= {0, 1}:
            with suppress(ValueError):  # yes and no, where training had 1 and 0
                return read_as(cells, "flag", trained, decimal)
        was_empty = self.format is not None and np.isnan(self.low)
        try:
            return read_as(cells, self.kind, trained, decimal, bool(trained.words) or is_allowed())
        except ValueError:
            if was_empty:  # so no tree tests it
                return Reading(pd.Series(np.full(len(cells), np.nan)))
            raise

    def _read_either_way(self, cells: Cells, usual: str | None, proven: str | None) -> Reading:
        """Settle numbers such as 1,234 by the mark of training, of the file, or by the range."""
        marks = {proven or usual, self._decimal} - {None}
        if len(marks) == 1:
            return self._read(cells, marks.pop())
        readings = [self._read(cells, mark) for mark in ".,"]
        plausible = [each for each in readings if self._mostly_in_range(_numbers(each.values))]
        return plausible[0] if len(plausible) == 1 else self._read(cells, proven)

    def _mostly_in_range(self, values: np.ndarray) -> bool:
        known = values[~np.isnan(values)]
        return bool(((known >= self.low) & (known <= self.high)).sum() >= 0.8 * len(known))

    def _check_zone(self, times: pd.Series, written: str) -> None:
        """Refuse local times on one side and bare ones on the other: their hours would differ."""
        if self.format is None or np.isnan(self.low) or times.dtype.kind != "M":
            return
        if {self.format.zone, zone_of(times, written)} == {"", "local"} and times.notna().any():
            now, then = ("no zone", "one") if self.format.zone else ("a zone", "none")
            raise ValueError(
                f"Column {self.name!r} holds times with {now}, but they had {then} in training. "
                "Give them as they were."
            )

    def _encode_levels(self, values: pd.Series) -> np.ndarray:
        places, distinct = factorize(values)
        if isinstance(values.dtype, pd.CategoricalDtype):  # a level that no row has does no harm
            used = np.bincount(places.astype(np.intp) + 1, minlength=len(distinct) + 1)[1:] > 0
            distinct = [
                each if is_used else "" for each, is_used in zip(distinct, used, strict=True)
            ]
        elif values.dtype.kind in "iuf":
            for number in distinct:
                self._codes.check_digits_kept(number)
        return np.array([*map(self.code, distinct), np.nan])[places]


def _numbers(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy(np.float64)
    if types.infer_dtype(column, skipna=True).startswith("timedelta"):
        column = pd.to_timedelta(column).dt.total_seconds()
    elif not types.is_numeric_dtype(column):
        column = pd.to_numeric(column.astype(object), errors="coerce")
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def _seconds(column: pd.Series) -> np.ndarray:
    if types.is_numeric_dtype(column):  # it is empty
        return np.full(len(column), np.nan)
    moments = pd.to_datetime(column, utc=True)
    since = moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return since / np.timedelta64(1, "s")
