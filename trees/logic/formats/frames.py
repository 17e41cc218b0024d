"""DataFrames and their foreign keys, checked and indexed."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import pandas as pd

from trees.data.identifiers import names_an_id
from trees.data.values.cells import Ambiguous
from trees.logic.formats.keys import may_match_nothing, parent_rows
from trees.logic.formats.times import with_times
from trees.logic.query.bindings import RowIndex
from trees.logic.query.database import Database, ForeignKey, Table, naming_table


class LinkedFrames(NamedTuple):
    """Tables and the roles of their columns, as ``Examples.from_frames`` describes them."""

    frames: Mapping[str, pd.DataFrame]
    main: str
    target: str | None
    keys: Mapping[str, str]
    links: Mapping[str, Mapping[str, str]]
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
    for child, columns in given.links.items():
        for column in columns:
            _add_link(database, given, child, column)
    _check_connected(database)
    return database


def _table(given: LinkedFrames, name: str) -> Table:
    frame, key = given.frames[name], given.keys.get(name)
    roles: dict[str | None, str] = dict.fromkeys(given.ignored.get(name, ()), "ignored")
    roles |= dict.fromkeys(given.links.get(name, ()), "link") | {key: "key"}
    time = given.times.get(name)
    table = Table(
        row_names=frame.index if key is None else pd.Index(frame[key]),
        columns={},
        cells=frame.drop(columns=[given.target], errors="ignore").rename(columns=str),
        roles={str(column): role for column, role in roles.items() if column is not None},
        time_column=None if time is None else str(time),
        timeless=name in given.timeless,
    )
    features = [column for column in table.cells if column not in table.roles]
    with naming_table(name):
        return table.showing([each for each in features if not names_an_id(each, strict=True)])


def _add_link(database: Database, given: LinkedFrames, child: str, column: str) -> None:
    parent = given.links[child][column]
    foreign, key = given.frames[child][column], given.frames[parent][given.keys[parent]]
    rows = parent_rows(foreign, key, parent)
    if (rows < 0).all() and not may_match_nothing(foreign, key, len(given.frames[given.main])):
        raise ValueError(
            f"No row of {child}.{column} matches a row of {parent}.{key.name}: the first holds "
            f"{foreign.drop_duplicates().head(3).tolist()} and the second {key.head(3).tolist()}. "
            f"Spell the keys alike or, if there really are no such rows, leave {child!r} empty."
        )
    if not len(rows):
        database.notes += (f"Table {child!r} has no rows to link by {column!r}.",)
    elif len(unmatched := foreign[(rows < 0) & foreign.notna().to_numpy()]):
        database.notes += (
            f"{len(unmatched):,} of the {len(rows):,} rows of {child!r} match no row of {parent!r} "
            f"by {column!r}, such as {unmatched.head(1).tolist()[0]!r}.",
        )
    if n_blank := int(foreign.isna().sum()):
        database.notes += (
            f"{n_blank:,} of the {len(rows):,} rows of {child!r} have no {column!r}, and so belong "
            f"to no row of {parent!r}.",
        )
    database.links[child, column] = ForeignKey(parent, rows, RowIndex.of(rows, len(key)))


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
    roles = [*keys.items(), *times.items(), *((t, c) for t in links for c in links[t])]
    for name, column in roles + [(main, target)] * (target is not None):
        if column not in frames[name].columns:
            raise ValueError(f"Table {name!r} has no column {column!r}: {list(frames[name])}.")
    if (main, target) in roles:
        raise ValueError(f"The target {target!r} cannot also be a key, a link or a time.")
    if both := [name for name in timeless if name in times]:
        raise ValueError(f"Table {both[0]!r} cannot both have a time and be timeless.")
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
