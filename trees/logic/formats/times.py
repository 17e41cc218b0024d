"""The times of linked tables, which decide what each example can see."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api import types

from trees.data.identifiers import names_a_time
from trees.data.schema import Column, Schema
from trees.data.schema.columns import kind_of
from trees.data.values.cells import Ambiguous, cells_of, without_placeholders
from trees.data.values.dates import looks_like_dates, parse_times
from trees.data.values.reading import is_written
from trees.data.values.spelling import folded
from trees.logic.query.database import Database, Table

_SAMPLE = 200
_DIGIT_DATES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def with_times(
    tables: Mapping[str, Table], main: str, trained: Mapping[str, Schema]
) -> dict[str, Table]:
    """Return the tables with their times on one scale, read as in training where that is known."""
    timed, known = dict(tables), {}
    for name, table in tables.items():
        if table.time_column is None:
            continue
        if tables[main].time_column is None:
            raise ValueError(
                f"Times hide what is later than an example, so {main!r} needs one too."
            )
        try:
            timed[name], times = _with_time(table, table.time_column, trained.get(name))
        except ValueError as error:
            fault = Ambiguous if isinstance(error, Ambiguous) else ValueError
            raise fault(f"The time of table {name!r}: {error}") from None
        if times.notna().any():
            known[name] = times
    _check_alike(known)
    if (own := timed[main].time) is not None and len(unknown := np.flatnonzero(np.isnan(own))):
        raise ValueError(f"The time of {main!r} is missing in row {unknown[0]}, counting from 0.")
    return timed


def _with_time(table: Table, column: str, schema: Schema | None) -> tuple[Table, pd.Series]:
    """Return a table with its encoded time, and that time as numbers or datetimes."""
    times = table.cells[column]
    if times.isna().all():
        return replace(table, time=np.full(len(times), np.nan)), times
    if schema is None:
        schema = Schema.learn(table.cells[[column]])
    elif schema.kinds[0] == "date" and is_written(times):
        times = schema.columns[0].read(cells_of(times), ".").values.rename(column)
    times = parse_times(times)
    encoded = Column(column, kind_of(times)).encode(times)
    table = replace(table, dated=times.dtype.kind in "mM", on_calendar=times.dtype.kind == "M")
    return replace(table, time=encoded, time_schema=schema), times


def check_children_are_timed(database: Database) -> None:
    """Refuse a table of dated events whose future timed examples would see."""
    for name in _child_tables(database):
        table = database.tables[name]
        if table.time_column is not None or table.timeless:
            continue
        dated = [label for label, column in table.cells.items() if _holds_dates(column)]
        if dated := dated or _named_as_times(database, table):
            raise ValueError(
                f"The examples have times, and table {name!r} has dates in {dated[0]!r} but no "
                "time, so an example would see rows from its future. Declare the table's time "
                f'(time = "{dated[0]}" in a TOML file, times= in Python) or, if all its rows were '
                f"known beforehand, declare it timeless (timeless = true, or timeless=[{name!r}])."
            )


def _child_tables(database: Database) -> list[str]:
    """Return the tables that only a step down reaches. A parent is older than its children."""
    links = [(child, key.parent) for (child, _), key in database.links.items()]
    reached, children = {database.main}, list[str]()
    for _ in database.tables:
        if parents := {parent for child, parent in links if child in reached} - reached:
            reached |= parents
        else:
            children += sorted({child for child, parent in links if parent in reached} - reached)
            reached.update(children)
    return children


def _named_as_times(database: Database, table: Table) -> list[str]:
    """Return the numbers that are called like times, where the declared times are numbers too."""
    declared = {folded(each.time_column) for each in database.tables.values() if each.time_column}
    numbers = [name for name in table.cells if types.is_numeric_dtype(table.cells[name])]
    named = [name for name in numbers if folded(name) in declared or names_a_time(name)]
    return [] if database.dated else [name for name in named if name not in table.roles]


def with_digit_dates(column: pd.Series) -> pd.Series:
    """Return times such as 20240131 as dates, since as numbers their differences mean nothing."""
    if column.dtype.kind in "mM" or not len(column):
        return column
    numbers = pd.to_numeric(column.head(_SAMPLE), errors="coerce").astype(float)
    for n_digits, pattern in _DIGIT_DATES.items():
        if numbers.between(19 * 10 ** (n_digits - 2), 21 * 10 ** (n_digits - 2)).all():
            with suppress(ValueError, TypeError):
                digits = pd.to_numeric(column).astype("Int64").astype("string")
                return pd.to_datetime(digits, format=pattern)
    return column


def _holds_dates(column: pd.Series) -> bool:
    if types.is_numeric_dtype(column) or column.isna().all():
        return False
    known = without_placeholders(cells_of(column.dropna().head(_SAMPLE))).drop_null()
    return len(known) > 0 and looks_like_dates(known)


def _check_alike(columns: Mapping[str, pd.Series]) -> None:
    kinds = {name: "date" if c.dtype.kind == "M" else "number" for name, c in columns.items()}
    if len(set(kinds.values())) > 1:
        raise ValueError(f"Times must be all dates or all numbers, not {kinds}.")
    by_zone = {
        isinstance(column.dtype, pd.DatetimeTZDtype): f"{name}.{column.name}"
        for name, column in columns.items()
    }
    if len(by_zone) > 1:
        raise ValueError(
            f"Times in {by_zone[True]} have a time zone and times in {by_zone[False]} have none, "
            "so which came first is unknown. Give all a zone, or write all in one zone without it."
        )
