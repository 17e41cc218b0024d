"""Columns of text as numbers, dates, flags or text: as they look, or as they were in training."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from trees.data.values.cells import (
    EMPTY,
    Ambiguous,
    Cells,
    bad_cell_error,
    cells_of,
    distinct,
    first_known,
    matches,
    without_placeholders,
)
from trees.data.values.codes import are_codes
from trees.data.values.dates import hours_of, looks_like_dates, read_dates
from trees.data.values.formats import Format, attach_formats, formats_of
from trees.data.values.numbers import Amounts, Numbers, plain_numbers, starts_as_a_number
from trees.data.values.spelling import truth

_LEVELS_TRIED = 200
_OCLOCK = "o'clock"
_FEW_CLOCKS = 12  # so few are shifts or slots, which serve well as levels
_GARBLED_AMOUNT = r"^[-(]?[^\x00-\x7f\PL] ?-?\d[\d,]*\.\d\d?\)?$"  # a letter for £, as in Ł12.50
_WRITTEN = ("string", "mixed", "mixed-integer")  # pandas' names for contents that include text


class Reading(NamedTuple):
    """A typed column, how it was written, and what its user should know of how it was read."""

    values: pd.Series
    format: Format = Format()
    note: str | None = None


def read_columns(
    columns: Mapping[str, Cells], kinds: Mapping[str, str | None], decimal: str | None
) -> dict[str, Reading]:
    """Read the columns in ``kinds``, each as its kind or, for None, as what it looks like.

    The kind "code" is what a column looks like, unless that is an error, and then text. Numbers
    that read both ways take the mark that other columns prove, or else ``decimal``.
    """
    done = {}
    for name, kind in kinds.items():
        with suppress(Ambiguous), naming(name):
            done[name] = _read(columns[name], name, kind, None)
    if unsettled := [name for name in kinds if name not in done]:
        others = {name: cells for name, cells in columns.items() if name not in kinds}
        decimal = proven_mark(others, done.values()) or decimal
        for name in unsettled:
            with naming(name):
                done[name] = _read(columns[name], name, kinds[name], decimal)
    return {name: done[name] for name in kinds}


def proven_mark(columns: Mapping[str, Cells], read: Iterable[Reading] = ()) -> str | None:
    """Return the decimal mark that some of a table's columns prove, if none proves the other."""
    marks = {each.format.decimal for each in read}
    for name, cells in columns.items():
        with suppress(ValueError):  # nobody asked for this column
            marks.add(_read(cells, name, None, None).format.decimal)
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None


def read_written_columns(
    X: pd.DataFrame, categorical: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """Return ``X`` with its text typed as a file's would be, and notes on how it was read.

    Columns that are in ``categorical``, are declared so, or stay text are untouched.
    """
    names = list(map(str, X.columns))
    places = {
        names[j]: j
        for j, dtype in enumerate(X.dtypes)
        if dtype.kind == "O" and names[j] not in categorical and is_written(X.iloc[:, j])
    }
    columns = {name: cells_of(X.iloc[:, j]) for name, j in places.items()}
    readings = read_columns(columns, dict.fromkeys(columns), ".")
    typed = {name: each for name, each in readings.items() if each.values.dtype.kind != "O"}
    if not typed:
        return X, []
    X = X.copy(deep=False)
    for name, reading in typed.items():
        X.isetitem(places[name], reading.values.array)
    attach_formats(X, {**formats_of(X), **{name: each.format for name, each in typed.items()}})
    return X, notes_on(typed)


def is_written(column: pd.Series) -> bool:
    """Tell whether a column holds text, and is not declared categorical."""
    return types.infer_dtype(column, skipna=True) in _WRITTEN


def notes_on(readings: Mapping[str, Reading]) -> list[str]:
    """Return a sentence for each column that was read in a way that its user should know."""
    return [f"In {name!r}, {each.note}." for name, each in readings.items() if each.note]


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a column's name before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        error.args = (f"column {name!r}: {error}",)
        raise


def read_as(
    cells: Cells, kind: str, trained: Format, decimal: str | None, any_word: bool = False
) -> Reading:
    """Read cells as a known kind. With ``any_word``, any word among numbers is a gap."""
    if kind == "text":
        return _text(cells)
    known = without_placeholders(cells)
    if known.null_count == len(known):
        return Reading(pd.Series(np.full(len(cells), np.nan)))
    if kind == "date":
        return _dates(known, "", trained)
    if kind == "flag":
        return _flags(known)
    if trained.unit == _OCLOCK and (hours := hours_of(known)) is not None:
        return Reading(hours, Format(unit=_OCLOCK))
    if plain := plain_numbers(known):
        return _numbers(plain)
    return _numbers(Amounts(known).read(decimal, None if any_word else trained.words))


def _read(cells: Cells, name: str, kind: str | None, decimal: str | None) -> Reading:
    if kind not in (None, "code"):
        return read_as(cells, kind, Format(), decimal)
    try:
        reading = _as_it_looks(cells, name, decimal)
    except ValueError:
        if kind != "code":
            raise
        reading = None
    return reading or _text(cells)


def _as_it_looks(cells: Cells, name: str, decimal: str | None) -> Reading | None:
    """Return the cells as numbers, flags or dates, or None if they are text."""
    known = without_placeholders(cells)
    sample, n_known = first_known(known), len(known) - known.null_count
    if not n_known:
        blank = not pc.any(pc.not_equal(cells, EMPTY)).as_py()
        return Reading(pd.Series(np.full(len(cells), np.nan))) if blank else None
    first = pc.unique(sample).to_pylist()
    if {cell.lower() for cell in first} <= {"true", "false"}:
        return _flags(known) if matches(known, "(?i)^(true|false)$").sum() == n_known else None
    if are_codes(known, name):
        return None
    if plain := plain_numbers(known):
        return _numbers(plain)
    if looks_like_dates(known):
        return _dates(known, name, Format())
    if len(first) > _FEW_CLOCKS and (hours := hours_of(known)) is not None:
        return Reading(hours, Format(unit=_OCLOCK), "times of day are read as hours since midnight")
    if matches(sample, _GARBLED_AMOUNT).all():
        raise ValueError(
            f"{first[0]!r} looks like an amount whose currency sign was garbled, as the file's "
            "encoding can be read in several ways. Save the file as UTF-8."
        )
    if len(first) < len(sample) / 2:  # a few words may fill the first rows, as "not done" can
        first = pc.unique(known).drop_null()[:_LEVELS_TRIED].to_pylist()
    if sum(map(starts_as_a_number, first)) <= len(first) / 5:
        return None
    amounts = Amounts(known)
    return _numbers(amounts.read(decimal, None)) if amounts.are_meant_as_numbers() else None


def _numbers(numbers: Numbers) -> Reading:
    written = Format(unit=numbers.unit, decimal=numbers.decimal, words=numbers.words)
    return Reading(numbers.values, written, numbers.note)


def _dates(known: Cells, name: str, trained: Format) -> Reading:
    dates = read_dates(known, name, trained.day_first, trained.last_year)
    return Reading(dates.values, Format(day_first=dates.day_first, zone=dates.zone), dates.note)


def _flags(known: Cells) -> Reading:
    levels, rows = distinct(known)
    values = pd.array([*map(truth, levels.to_pylist()), None], dtype="boolean")[rows]
    if (unread := values.isna() & (rows >= 0)).any():
        raise bad_cell_error(known, unread, "true or false")
    return Reading(pd.Series(values))


def _text(cells: Cells) -> Reading:
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        levels = pc.unique(cells).drop_null()
        tidy = [unicodedata.normalize("NFC", x).replace("\xa0", " ") for x in levels.to_pylist()]
        cells = pa.array(tidy, pa.string()).take(pc.index_in(cells, levels))
    return Reading(pc.if_else(pc.equal(cells, EMPTY), None, cells).to_pandas())
