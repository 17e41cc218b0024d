"""The rows above an example: its parents, their parents, and the columns that users name there."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trees.data.values.spelling import folded
from trees.logic.query.database import Database


class Ancestor(NamedTuple):
    """For each example, the row of ``table`` that the link ``child.column`` leads up to, or −1."""

    child: str
    column: str
    table: str
    rows: np.ndarray


def ancestors(database: Database, rows: np.ndarray) -> list[Ancestor]:
    """Follow each link upwards once from some rows of the main table, the nearest first."""
    reached, found = [(database.main, rows)], dict[tuple[str, str], Ancestor]()
    for table, own in reached:  # grows as it is read
        for (child, column), key in database.links.items():
            if child == table and key.parent != database.main and (child, column) not in found:
                above = np.append(key.parents, -1)[own]
                found[child, column] = Ancestor(child, column, key.parent, above)
                reached.append((key.parent, above))
    return list(found.values())


def find_column(database: Database, name: str) -> tuple[str, str]:
    """Return the table and the column that ``column`` or ``table.column`` means."""
    places = {
        f"{table}.{column}": (table, column)
        for table, each in database.tables.items()
        for column in each.cells
    }
    own = {column: (database.main, column) for column in database.tables[database.main].cells}
    names = places | own
    if name in names:
        return names[name]
    if len(similar := {names[each] for each in names if folded(each) == folded(name)}) == 1:
        return similar.pop()
    elsewhere = [each for each, (_, column) in places.items() if folded(column) == folded(name)]
    raise ValueError(
        f"There is no column {name!r} in {database.main!r}. Name another table's as "
        f"table.column, from {elsewhere or list(places)[:40]}."
    )


def example_values(database: Database, rows: np.ndarray, name: str) -> pd.Series:
    """Return each example's value in a column of its own table or of one above it."""
    table, column = find_column(database, name)
    if table != database.main:
        above = [each.rows for each in ancestors(database, rows) if each.table == table]
        if len(above) != 1:
            raise ValueError(
                f"An example may have several values of {name!r}. Name a column of "
                f"{database.main!r}, or of a table that one link leads up to."
            )
        rows = above[0]
    cells = database.tables[table].cells[column].reset_index(drop=True)
    return cells.reindex(rows).reset_index(drop=True).rename(name)
