"""DataFrames and their foreign keys, checked and indexed."""

from collections.abc import Collection, Mapping, Set
from typing import Any, NamedTuple

import pandas as pd
from pandas.api import types

from trees.data.identifiers import names_an_id
from trees.data.values.cells import Ambiguous
from trees.logic.formats.keys import (
    KeyColumns,
    key_index,
    key_name,
    key_texts,
    may_match_nothing,
    parent_rows,
    parts_of,
)
from trees.logic.formats.times import with_times
from trees.logic.query.bindings import RowIndex
from trees.logic.query.database import Database, ForeignKey, Table, naming_table


class LinkedFrames(NamedTuple):
    """Tables and the roles of their columns, as ``Examples.from_frames`` describes them."""

    frames: Mapping[str, pd.DataFrame]
    main: str
    target: str | None
    keys: Mapping[str, KeyColumns]
    links: Mapping[str, Mapping[Any, str]]  # by a column, or by a tuple of columns
    times: Mapping[str, str]
    timeless: Collection[str]
    ignored: Mapping[str, Collection[str | None]]


def build_database(given: LinkedFrames) -> Database:
    """Encode the tables. The target and the keys are not encoded, so no test can reach them."""
    _check_names(given)
    database = Database(given.main, {name: _table(given, name) for name in given.frames})
    try:
        database.tables = with_times(database.tables, given.main, trained={})
    except Ambiguous as error:
        database.time_fault = str(error)
    for child, links in given.links.items():
        for link in links:
            _add_link(database, given, child, link)
    _check_connected(database)
    return database


def _table(given: LinkedFrames, name: str) -> Table:
    frame, time = given.frames[name], given.times.get(name)
    key = parts_of(given.keys.get(name, ()))
    links = [parts_of(link) for link in given.links.get(name, ())]
    cells = frame.drop(columns=[given.target], errors="ignore").rename(columns=str)
    roles = {str(each): "ignored" for each in given.ignored.get(name, ()) if each is not None}
    # One part of several has no role, so that screening may still find a patient in it.
    roles |= {key_name(link): "link" for link in links if len(link) == 1}
    if len(key) == 1:
        roles[key_name(key)] = "key"
    for link in links if name == given.main else ():
        if key_name(link) not in cells:  # as a column, it can be named as the group
            cells[key_name(link)], roles[key_name(link)] = key_texts(frame[link]).array, "link"
    table = Table(
        row_names=key_index(frame[key]) if key else frame.index,
        columns={},
        cells=cells,
        roles=roles,
        time_column=None if time is None else str(time),
        timeless=name in given.timeless,
    )
    hidden = {*roles, *(str(part) for parts in (key, *links) for part in parts)}
    features = [column for column in cells if column not in hidden]
    with naming_table(name):
        return table.showing([each for each in features if not names_an_id(each, strict=True)])


def _add_link(database: Database, given: LinkedFrames, child: str, link: KeyColumns) -> None:
    parent, name = given.links[child][link], key_name(link)
    parts, key = parts_of(link), given.frames[parent][parts_of(given.keys[parent])]
    if set(parts) == set(key) and child != parent:  # the same names pair up in any order
        parts = list(key)
    foreign = given.frames[child][parts]
    rows, blank = parent_rows(foreign, key, parent), foreign.isna().any(axis=1).to_numpy()
    if (rows < 0).all() and not may_match_nothing(foreign, key, len(given.frames[given.main])):
        raise ValueError(
            f"No row of {child}.{name} matches a row of {parent}.{key_name(key.columns)}: the "
            f"first holds {_first(foreign.drop_duplicates(), 3)} and the second {_first(key, 3)}. "
            f"Spell the keys alike or, if there really are no such rows, leave {child!r} empty."
        )
    if not len(rows):
        database.notes += (f"Table {child!r} has no rows to link by {name!r}.",)
    elif len(unmatched := foreign[(rows < 0) & ~blank]):
        database.notes += (
            f"{len(unmatched):,} of the {len(rows):,} rows of {child!r} match no row of {parent!r} "
            f"by {name!r}, such as {_first(unmatched, 1)[0]!r}.",
        )
    if n_blank := int(blank.sum()):
        database.notes += (
            f"{n_blank:,} of the {len(rows):,} rows of {child!r} have no {name!r}, and so belong "
            f"to no row of {parent!r}.",
        )
    database.links[child, name] = ForeignKey(parent, rows, RowIndex.of(rows, len(key)))


def _first(keys: pd.DataFrame, n: int) -> list[object]:
    return key_index(keys.head(n)).tolist()


def _check_names(given: LinkedFrames) -> None:
    frames, main, target, keys, links, times, timeless, _ = given
    for name, frame in frames.items():
        if not isinstance(name, str) or not isinstance(frame, pd.DataFrame):
            raise ValueError(f"tables must map names to DataFrames, and {name!r} does not.")
        if frame.columns.has_duplicates:
            raise ValueError(f"Table {name!r} has two columns of one name.")
    if not all(isinstance(each, Mapping) for each in (links, *getattr(links, "values", list)())):
        raise ValueError('links must look like {"payments": {"account_id": "accounts"}}.')
    parents = [parent for columns in links.values() for parent in columns.values()]
    for name in (main, *keys, *links, *times, *timeless, *parents):
        if name not in frames:
            raise ValueError(f"There is no table {name!r}; the tables are {list(frames)}.")
    declared = [*keys.items(), *((name, link) for name in links for link in links[name])]
    for name, columns in declared:
        parts = parts_of(columns)
        named = all(map(types.is_scalar, parts)) and not isinstance(columns, Set | Mapping)
        if not (named and 0 < len(parts) == len(set(parts))):
            raise ValueError(
                f"A key or a link of {name!r} must be a column, or a list of different columns, "
                f"not {columns!r}."
            )
    roles = [*times.items(), *((name, part) for name, each in declared for part in parts_of(each))]
    for name, column in roles + [(main, target)] * (target is not None):
        if column not in frames[name].columns:
            raise ValueError(f"Table {name!r} has no column {column!r}: {list(frames[name])}.")
    if (main, target) in roles:
        raise ValueError(f"The target {target!r} cannot also be a key, a link or a time.")
    if both := [name for name in timeless if name in times]:
        raise ValueError(f"Table {both[0]!r} cannot both have a time and be timeless.")
    if keyless := [parent for parent in parents if parent not in keys]:
        raise ValueError(f"A link leads to {keyless[0]!r}, so that table needs a key.")
    for child in links:
        _check_links(given, child)


def _check_links(given: LinkedFrames, child: str) -> None:
    names = [key_name(link) for link in given.links[child]]
    for name, (link, parent) in zip(names, given.links[child].items(), strict=True):
        n_parts, key = len(parts_of(link)), parts_of(given.keys[parent])
        if n_parts != len(key):
            raise ValueError(
                f"The link {name!r} of {child!r} must have a column for each column of the key of "
                f"{parent!r}, which is {key_name(key)!r}."
            )
        if names.count(name) > 1:
            raise ValueError(f"Table {child!r} has two links called {name!r}.")


def _check_connected(database: Database) -> None:
    reached = {database.main}
    for _ in database.tables:
        for (child, _column), key in database.links.items():
            if reached & {child, key.parent}:
                reached |= {child, key.parent}
    if apart := [name for name in database.tables if name not in reached]:
        raise ValueError(f"No link joins {apart} to {database.main!r}; add one, or drop the table.")
