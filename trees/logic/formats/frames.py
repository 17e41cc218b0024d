"""DataFrames and their foreign keys, checked and indexed."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from trees.data.identifiers import names_an_id
from trees.data.schema import Schema
from trees.logic.query.bindings import RowIndex
from trees.logic.query.database import Database, EncodedColumn, ForeignKey, Table, columns_of


class LinkedFrames(NamedTuple):
    """Tables and the roles of their columns, as ``Examples.from_frames`` describes them."""

    frames: Mapping[str, pd.DataFrame]
    main: str
    target: str | None
    keys: Mapping[str, str]
    links: Mapping[str, Mapping[str, str]]
    times: Mapping[str, str]


def build_database(given: LinkedFrames) -> Database:
    """Encode the tables. The target and the keys are not stored, so no test can reach them."""
    _check_names(given)
    frames, keys = given.frames, given.keys
    times = _encoded_times(given)
    database = Database(given.main, {})
    for name, frame in frames.items():
        hidden = {given.target, keys.get(name), *given.links.get(name, ())}
        row_names = pd.Index(frame[keys[name]]) if name in keys else frame.index
        database.tables[name] = Table(row_names, _columns(name, frame, hidden), times.get(name))
    for child, columns in given.links.items():
        for column, parent in columns.items():
            rows = _parent_rows(frames[child][column], frames[parent][keys[parent]], parent)
            index = RowIndex.of(rows, len(frames[parent]))
            database.links[child, column] = ForeignKey(parent, rows, index)
    _check_connected(database)
    return database


def _check_names(given: LinkedFrames) -> None:
    frames, main, target, keys, links, times = given
    for name, frame in frames.items():
        if not isinstance(name, str) or not isinstance(frame, pd.DataFrame):
            raise ValueError(f"tables must map names to DataFrames, and {name!r} does not.")
        if frame.columns.has_duplicates:
            raise ValueError(f"Table {name!r} has two columns of one name.")
    if not all(isinstance(each, Mapping) for each in (links, *getattr(links, "values", list)())):
        raise ValueError('links must look like {"payments": {"account_id": "accounts"}}.')
    parents = [parent for columns in links.values() for parent in columns.values()]
    for name in (main, *keys, *links, *times, *parents):
        if name not in frames:
            raise ValueError(f"There is no table {name!r}; the tables are {list(frames)}.")
    roles = [*keys.items(), *times.items(), *((t, c) for t in links for c in links[t])]
    for name, column in roles + [(main, target)] * (target is not None):
        if column not in frames[name].columns:
            raise ValueError(f"Table {name!r} has no column {column!r}: {list(frames[name])}.")
    if (main, target) in roles:
        raise ValueError(f"The target {target!r} cannot also be a key, a link or a time.")
    if keyless := [parent for parent in parents if parent not in keys]:
        raise ValueError(f"A link leads to {keyless[0]!r}, so that table needs a key.")


def _check_connected(database: Database) -> None:
    reached = {database.main}
    for _ in database.tables:
        for (child, _column), key in database.links.items():
            if reached & {child, key.parent}:
                reached |= {child, key.parent}
    if apart := [name for name in database.tables if name not in reached]:
        raise ValueError(f"No link joins {apart} to {database.main!r}; add one, or drop the table.")


def _columns(name: str, frame: pd.DataFrame, hidden: set[str | None]) -> dict[str, EncodedColumn]:
    shown = [c for c in frame.columns if c not in hidden and not names_an_id(c, strict=True)]
    if not shown or not len(frame):
        return {str(column): EncodedColumn("number", (), np.empty(0)) for column in shown}
    try:
        return columns_of(Schema.learn(frame[shown]), frame[shown])
    except ValueError as error:
        raise ValueError(f"Table {name!r}: {error}") from None


def _encoded_times(given: LinkedFrames) -> dict[str, np.ndarray]:
    main, times = given.main, given.times
    if times and main not in times:
        raise ValueError(f"Times hide what is later than an example, so {main!r} needs one too.")
    encoded, kinds = {}, {}
    for name, column in times.items():
        frame = given.frames[name][[column]]
        encoded[name] = np.full(len(frame), np.nan)
        if frame[column].notna().any():
            kinds[name] = "number" if types.is_numeric_dtype(frame[column]) else "date"
            try:
                values = Schema((str(column),), (kinds[name],), (None,), named=True).encode(frame)
            except ValueError as error:
                raise ValueError(f"The time of table {name!r}: {error}") from None
            encoded[name] = values[:, 0]
    if len(set(kinds.values())) > 1:
        raise ValueError(f"Times must be all dates or all numbers, not {kinds}.")
    if times and len(unknown := np.flatnonzero(np.isnan(encoded[main]))):
        raise ValueError(f"The time of {main!r} is missing in row {unknown[0]}, counting from 0.")
    return encoded


def _parent_rows(foreign: pd.Series, key: pd.Series, parent: str) -> np.ndarray:
    """Return each foreign key's row. The keys 7, 7.0 and "7" are the same."""
    codes, wanted = pd.factorize(foreign)
    known = pd.Index(key)
    if known.hasnans:
        raise ValueError(f"The key {key.name!r} of {parent!r} is missing in some rows.")
    if not (types.is_integer_dtype(known) and types.is_integer_dtype(wanted)):
        known, wanted = _as_text(known), _as_text(wanted)
    if known.has_duplicates:
        twice = known[known.duplicated()].tolist()[0]
        raise ValueError(f"The key {key.name!r} of {parent!r} holds {twice!r} more than once.")
    return np.append(known.get_indexer(wanted), -1).astype(np.int32)[codes]


def _as_text(keys: pd.Index) -> pd.Index:
    whole = (int(k) if isinstance(k, float) and k.is_integer() else k for k in keys.tolist())
    return pd.Index([str(key).strip() for key in whole], dtype=object)
