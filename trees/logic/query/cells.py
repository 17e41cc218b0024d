"""The cells that some rows have, in their own table or in one above it."""

import numpy as np

from trees.logic.language.literals import ORDERINGS
from trees.logic.language.measures import LABEL, ROW, TIME, Cell, Condition, Step
from trees.logic.query.database import Database, EncodedColumn


def step_up(store: Database, step: Step, rows: np.ndarray) -> np.ndarray:
    """Return the parent of each row, and −1 for one that has none or is −1 itself."""
    parents = store.foreign_key(step.child, step.column, step.parent).parents
    store.check_timed(step.parent, step.timed)
    return at(parents, rows, -1)


def at(values: np.ndarray, rows: np.ndarray, missing: float = np.nan) -> np.ndarray:
    """Return the values in some rows, with ``missing`` for the row −1."""
    if not len(values):
        return np.full(len(rows), missing)
    return np.where(rows < 0, missing, values[rows])


def read(store: Database, cell: Cell, rows: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """Return each row's encoded cell. A parent that is later than the row's time is hidden."""
    rows = _climb(store, cell, rows, times)
    if cell.kind == ROW:
        return np.where(rows < 0, np.nan, rows)
    if cell.kind == TIME:
        return at(store.time(cell.table), rows)
    return at(column_of(store, cell).values, rows)


def identify(store: Database, cell: Cell, rows: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """Return codes that are equal where the cells are, even for levels that training never saw."""
    if cell.kind == ROW or (identities := column_of(store, cell).identities) is None:
        return read(store, cell, rows, times)
    return at(identities, _climb(store, cell, rows, times))


def meets(
    store: Database, condition: Condition, rows: np.ndarray, times: np.ndarray | None
) -> np.ndarray:
    """Tell for each row whether it meets a condition, which no gap does."""
    cell, op, value = condition
    values = read(store, cell, rows, times)
    if op == "=":
        return np.asarray(values == column_of(store, cell).code(str(value)))
    return np.asarray(ORDERINGS[op](values, value))


def column_of(store: Database, cell: Cell) -> EncodedColumn:
    """Return the whole column that a cell lies in."""
    if cell.kind == LABEL:
        return store.labels()
    return store.column(cell.table, cell.column, cell.kind)


def _climb(store: Database, cell: Cell, rows: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    for step in cell.path:
        rows = step_up(store, step, rows)
        if step.timed and times is not None:
            rows = np.where(at(store.time(step.parent), rows) <= times, rows, -1)
    return rows
