"""Identifiers and leaks in the tables that are linked to the examples' own."""

from collections.abc import Iterator

import numpy as np

from trees.data.screening.columns import Columns
from trees.data.screening.identifiers import find_identifiers
from trees.data.screening.leaks import find_leaks
from trees.data.screening.survey import Survey, possible_codes, sample
from trees.logic.language.aggregates import summarise
from trees.logic.language.literals import EXAMPLE, Link, Var
from trees.logic.query.bindings import Bindings
from trees.logic.query.database import Database, EncodedColumn, Table
from trees.logic.query.database_solver import solve_literal
from trees.logic.query.lineage import ancestors

_CHILD = Var(1)


def identifiers_in(table: Table) -> list[str]:
    """Return the columns that only say which row this is. No label is read."""
    named = {name: each for name, each in table.columns.items() if name != table.time_column}
    rows = np.arange(len(table.row_names))
    if not named or table.schema is None:
        return []
    columns, some = _as_columns(named, np.zeros_like(rows)), sample(rows)
    if not len(codes := possible_codes(columns, some, np.ones(len(named), dtype=bool))):
        return []
    found = find_identifiers(columns, rows, Survey.of(columns, some, codes))
    return [columns.names[j] for j in found]


def leaks_in(database: Database, rows: np.ndarray, classes: np.ndarray) -> list[str]:
    """Return the columns of the examples' parents and children that give the class away."""
    if not (named := dict(_by_example(database, rows))):
        return []
    columns = _as_columns(named, classes)
    return [columns.names[j] for j in find_leaks(columns, np.arange(len(named)))]


def _by_example(database: Database, rows: np.ndarray) -> Iterator[tuple[str, EncodedColumn]]:
    """Yield each column with a value for each example: its parent's, or its children's greatest."""
    for above in ancestors(database, rows):
        for name, column in database.tables[above.table].columns.items():
            values = np.append(column.values, np.nan)[above.rows]
            yield f"{above.table}.{name}", column._replace(values=values)
    for (child, by), key in database.links.items():
        if key.parent != database.main or child == database.main:
            continue
        table = database.tables[child]
        link = Link(child, by, key.parent, True, table.time is not None, EXAMPLE, _CHILD)
        visible = solve_literal(database, Bindings.start(rows, np.arange(len(rows))), link)
        for name, column in table.columns.items():
            values = column.values[visible.columns[_CHILD]]
            greatest = summarise("max", visible.example, values, len(rows))
            yield f"{child}.{name}", column._replace(values=greatest)


def _as_columns(named: dict[str, EncodedColumn], classes: np.ndarray) -> Columns:
    values = np.column_stack([column.values for column in named.values()])
    kinds = np.array([column.kind for column in named.values()])
    return Columns(values, tuple(named), kinds, np.arange(len(named)), classes)
