"""Screening linked tables: the examples' own as any table, their parents, and the other tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trees.data.identifiers import is_identifier
from trees.data.screening import Overrules, Screening, screen_table
from trees.logic.parents import find_subject
from trees.logic.query.database import Database, Table, naming_table
from trees.logic.query.lineage import ancestors, find_column


def screen_database(
    database: Database,
    rows: np.ndarray,
    classes: np.ndarray,
    groups: np.ndarray | None,
    timed: bool,
    overrules: Overrules,
) -> tuple[Database, Screening]:
    """Screen for the examples in these rows of the main table, and return a new database."""
    database = overruled(database, overrules)
    notes, choices = list(database.notes), database.overrules[database.main]
    if groups is None and not timed and not choices.no_group:
        links = [
            link
            for link in ancestors(database, rows)
            if link.column not in database.overrules[link.child].keep
        ]
        if subject := find_subject(links, database.main, classes):
            groups, link = subject.groups, subject.link
            notes.append(
                f"Examples with the same {link.column!r} of {link.table!r} stay on one side of "
                "every split."
            )
    own = database.tables[database.main]
    names = [name for name in own.cells if name not in own.roles and name not in choices.drop]
    found = Screening((), (), groups, ())
    if names:
        keep, categorical = (
            tuple(name for name in each if name in names)
            for each in (choices.keep, choices.categorical)
        )
        asked = Overrules((), keep, categorical, choices.no_group)
        found = screen_table(own.cells[names].iloc[rows], classes, groups, timed, asked)
    notes += found.notes
    left_out = {name: _identifiers(database, name) for name in database.tables}
    if listed := [f"{table}.{name}" for table, each in left_out.items() for name in each]:
        notes.append(f"Left out as identifiers: {', '.join(map(repr, listed))}.")
    left_out[database.main] = [each.name for each in found.left_out]
    if timed:  # later rows lie beyond every threshold on their own time
        left_out[database.main] += [name for name, role in own.roles.items() if role == "time"]
    tables = {}
    for name, table in database.tables.items():
        categorical = found.categorical if name == database.main else ()
        screened = Overrules(tuple(left_out[name]), (), categorical)
        tables[name] = _with_choices(name, table, database.overrules[name], screened)
    return replace(database, tables=tables), Screening((), (), found.groups, tuple(notes))


def overruled(database: Database, overrules: Overrules) -> Database:
    """Return the database with the user's choices applied, and kept for any later screening."""
    lists = overrules.drop, overrules.keep, overrules.categorical
    places = [[find_column(database, name) for name in each] for each in lists]
    if both := set(places[0]) & {*places[1], *places[2]}:
        raise ValueError(f"Column {'.'.join(min(both))!r} cannot be both dropped and used.")
    tables, choices = {}, {}
    for name, table in database.tables.items():
        new = [tuple(column for owner, column in each if owner == name) for each in places]
        old = database.overrules.get(name, Overrules())
        choices[name] = Overrules(
            drop=old.drop + new[0],
            keep=old.keep + new[1],
            categorical=old.categorical + new[2],
            no_group=old.no_group or overrules.no_group,
        )
        tables[name] = _with_choices(name, table, choices[name], Overrules())
    changed = replace(database, tables=tables, overrules=choices)
    changed.cache["identifiers"] = database.cache.setdefault("identifiers", {})
    return changed


def _with_choices(name: str, table: Table, user: Overrules, screened: Overrules) -> Table:
    """Return a table with the columns that the user chose, and otherwise that screening did."""
    used = {*user.keep, *user.categorical}
    wanted = ((table.columns.keys() - screened.drop) | used).difference(user.drop)
    texts = {label for label, column in table.columns.items() if column.kind == "text"}
    categorical = wanted & {*user.categorical, *screened.categorical, *texts}
    if wanted == table.columns.keys() and categorical == texts:
        return table
    with naming_table(name):
        return table.showing([label for label in table.cells if label in wanted], categorical)


def _identifiers(database: Database, name: str) -> list[str]:
    """Return the identifiers of a table other than the examples'. No label is read."""
    table, choices = database.tables[name], database.overrules[name]
    if name == database.main:
        return []
    verdicts, one_class = database.cache["identifiers"], np.zeros(len(table.cells), dtype=np.intp)
    settled = {*choices.keep, *choices.categorical, *table.roles}
    columns = [column for column in table.columns if column not in settled]
    for column in columns:
        if (name, column) not in verdicts:
            verdicts[name, column] = is_identifier(table.cells[column], one_class)
    return [column for column in columns if verdicts[name, column]]
