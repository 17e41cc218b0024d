"""Screening linked tables: the examples' own as any table, their parents, and the other tables."""

import numpy as np

from trees.data.screening import Overrules, Screening
from trees.logic.query.database import Database


def screen_database(
    database: Database,
    rows: np.ndarray,
    classes: np.ndarray,
    groups: np.ndarray | None,
    timed: bool,
    overrules: Overrules,
) -> tuple[Database, Screening]:
    """Screen for the examples in these rows of the main table, and return a new database."""
    return database, Screening((), (), groups, database.notes)
