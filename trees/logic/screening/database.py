"""Screening linked tables: the examples' own as any table, their parents, and the other tables."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from trees.data.folds import can_split_forward
from trees.data.screening import Overrules, Screening, notes, screen_table
from trees.data.screening.groups import kept_whole
from trees.data.screening.leaks import NEARLY_PERFECT
from trees.logic.formats.times import check_children_are_timed
from trees.logic.language.aggregates import run_starts
from trees.logic.query.database import Database, Table, naming_table
from trees.logic.query.lineage import ancestors
from trees.logic.screening.choices import overruled, with_choices
from trees.logic.screening.others import identifiers_in, leaks_in
from trees.logic.screening.parents import FEW_PARENTS, Subject, find_subject

CLOCK_STEPS = 10  # fewer may all go one way by chance


def screen_database(
    given: Database,
    rows: np.ndarray,
    classes: np.ndarray,
    groups: np.ndarray | None,
    timed: bool,
    overrules: Overrules,
) -> tuple[Database, Screening]:
    """Screen for the examples in these rows of the main table, and return a new database.

    Unless the caller has times of its own, the declared ones order the splits where they can.
    """
    declared = given.times(rows)
    if timed or declared is not None:
        check_children_are_timed(given)
    database = overruled(given, overrules)
    database.check_readable()
    screen = partial(_screen, given, database, rows, classes, groups)
    if timed or declared is None:
        return screen(timed, hide_time=timed)
    screened, found = screen(True, hide_time=True)
    if can_split_forward(declared, classes, found.groups):
        return screened, found._replace(declared_time=declared)
    screened, found = screen(False, hide_time=True)  # the time may all but give the class away
    note = notes.unordered(str(given.tables[given.main].time_column))
    return screened, found._replace(notes=(*found.notes, note))


def _screen(
    given: Database,
    database: Database,
    rows: np.ndarray,
    classes: np.ndarray,
    groups: np.ndarray | None,
    timed: bool,
    hide_time: bool,
) -> tuple[Database, Screening]:
    """Screen ``database``, which is ``given`` with the user's choices applied."""
    said, main = list(given.notes), given.main
    subject = _subject(database, rows, classes)
    if subject and not database.overrules[main].no_group:
        link = subject.link
        name = link.column if link.child == main else f"{link.child}.{link.column}"
        if timed and groups is None:
            said.append(notes.returning(name))
        else:
            outcomes = notes.grouped(name), notes.ungrouped(name)
            groups = kept_whole(groups, subject.groups, classes, said, *outcomes)
    if database.log is not None and (lasting := _with_one_label(database, rows, classes)):
        said.append(notes.lasting_label(lasting[0]))
    own = _screen_own_table(database, rows, classes, groups, timed, subject)
    said += own.notes

    tables, identifiers = {}, []
    for name, table in database.tables.items():
        user = database.overrules[name]
        if name == main:
            unused = [each.name for each in own.left_out]
            if hide_time and table.time_column:  # later rows lie beyond every threshold on it
                unused.append(table.time_column)
                unused += (clocks := _clocks(table, rows, {*unused, *user.keep}))
                said += [notes.clocks(clocks)] if clocks else []
        else:
            named = {*user.drop, *user.keep, *user.categorical}
            unused = [column for column in _identifiers(given, name) if column not in named]
            identifiers += [f"{name}.{column}" for column in unused]
        found = Overrules(drop=tuple(unused), categorical=own.categorical if name == main else ())
        tables[name] = with_choices(name, table, user, found)
        if schema := tables[name].schema:
            said += [f"Table {name!r}: {note}" for note in schema.notes]
    database = replace(database, tables=tables)
    if identifiers:
        said.append(notes.identifiers(identifiers))
    if leaks := leaks_in(database, rows, classes):
        said.append(notes.leaks(leaks, NEARLY_PERFECT))
    return database, Screening((), (), own.groups, tuple(said))


def _subject(database: Database, rows: np.ndarray, classes: np.ndarray) -> Subject | None:
    """Return the parent to group by, passing over the links that the user calls features."""
    links = []
    for link in ancestors(database, rows):
        user = database.overrules[link.child]
        if link.column not in (*user.keep, *user.categorical):
            links.append(link)
    return find_subject(links, database.main, classes)


def _screen_own_table(
    database: Database,
    rows: np.ndarray,
    classes: np.ndarray,
    groups: np.ndarray | None,
    timed: bool,
    subject: Subject | None,
) -> Screening:
    """Screen the columns without a role. One that is hidden by its name may still be a subject."""
    table, user = database.tables[database.main], database.overrules[database.main]
    named = {*user.drop, *user.keep, *user.categorical}
    taken = {*table.roles, table.time_column} - named
    names = [name for name in table.cells if name not in taken]
    if not names:
        return Screening((), (), groups, ())
    with naming_table(database.main):
        cells = table.cells[names].iloc[rows]
        known = None if subject is None else subject.groups
        return screen_table(
            cells, classes, groups, timed, user, subjects=known, may_leave_none=True
        )


def _with_one_label(database: Database, rows: np.ndarray, classes: np.ndarray) -> list[str]:
    """Return a log's entities whose label never changes, though many of each class recur."""
    found = []
    for link in ancestors(database, rows):
        known = link.rows >= 0
        each = pd.Series(classes[known]).groupby(link.rows[known]).agg(["min", "max", "size"])
        recurring = np.bincount(each["min"][each["size"] > 1], minlength=2)
        if (each["min"] == each["max"]).all() and np.sort(recurring)[-2] >= FEW_PARENTS:
            found.append(link.column)
    return found


def _clocks(table: Table, rows: np.ndarray, exempt: set[str]) -> list[str]:
    """Return the numbers that never fall, or never rise, as time goes on, such as the day's."""
    if table.time is None:
        return []
    times, found = table.time[rows], []
    order = np.argsort(times)
    starts = run_starts(times[order])
    for name, column in table.columns.items():
        if column.kind == "number" and name not in exempt:
            at_each = np.maximum.reduceat(column.values[rows[order]], starts)
            steps = np.diff(at_each[~np.isnan(at_each)])
            rises, falls = (steps > 0).sum(), (steps < 0).sum()
            if max(rises, falls) >= CLOCK_STEPS and not min(rises, falls):
                found.append(name)
    return found


def _identifiers(database: Database, name: str) -> list[str]:
    """Return a table's identifiers, which are the same for every subset of the examples."""
    found: dict[str, list[str]] = database.cache.setdefault("identifiers", {})
    if name not in found:
        found[name] = identifiers_in(database.tables[name])
    return found[name]
