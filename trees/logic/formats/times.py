"""The times of linked tables, which decide what each example can see."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from pandas.api import types

from trees.data.schema import Schema
from trees.data.values.cells import cells_of, without_placeholders
from trees.data.values.dates import looks_like_dates, parse_times
from trees.logic.query.database import Database

_SAMPLE = 200


def encoded_times(columns: Mapping[str, pd.Series], main: str) -> dict[str, np.ndarray]:
    """Return each table's time column as numbers on one scale."""
    if columns and main not in columns:
        raise ValueError(f"Times hide what is later than an example, so {main!r} needs one too.")
    encoded = {name: np.full(len(column), np.nan) for name, column in columns.items()}
    known = {}
    for name, column in columns.items():
        try:
            times = parse_times(column).to_frame()
            if times.notna().to_numpy().any():
                known[name] = times.iloc[:, 0]
                encoded[name] = Schema.learn(times).encode(times)[:, 0]
        except ValueError as error:
            raise ValueError(f"The time of table {name!r}: {error}") from None
    _check_alike(known)
    if columns and len(unknown := np.flatnonzero(np.isnan(encoded[main]))):
        raise ValueError(f"The time of {main!r} is missing in row {unknown[0]}, counting from 0.")
    return encoded


def check_children_are_timed(database: Database) -> None:
    """Refuse a table of dated events whose future timed examples would see."""
    for name in _child_tables(database):
        table = database.tables[name]
        if table.time is not None or table.timeless:
            continue
        if dated := [label for label, column in table.cells.items() if _holds_dates(column)]:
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
