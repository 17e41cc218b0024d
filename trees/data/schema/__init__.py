"""Users' columns as numbers: learnt once, stored with the model, and applied at every scoring."""

from trees.data.schema.columns import KINDS, Column
from trees.data.schema.familiarity import (
    UnfamiliarDataError,
    UnfamiliarDataWarning,
    allow_unfamiliar,
)
from trees.data.schema.inputs import as_table, column_names
from trees.data.schema.table import LeftOut, Schema

__all__ = [
    "KINDS",
    "Column",
    "LeftOut",
    "Schema",
    "UnfamiliarDataError",
    "UnfamiliarDataWarning",
    "allow_unfamiliar",
    "as_table",
    "column_names",
]
