"""Linked tables, encoded and indexed. All subsets of some examples share one database."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from trees.data.schema import Schema
from trees.logic.query.bindings import RowIndex
from trees.typing import TableLike


class EncodedColumn(NamedTuple):
    """A column as ``Schema`` encodes it."""

    kind: str
    levels: tuple[str, ...]
    values: np.ndarray


def columns_of(schema: Schema, X: TableLike) -> dict[str, EncodedColumn]:
    """Encode a table, column by column."""
    values = np.asfortranarray(schema.encode(X))
    levels = [each or () for each in schema.levels]
    return dict(zip(schema.names, map(EncodedColumn, schema.kinds, levels, values.T), strict=True))


@dataclass
class Table:
    """The columns that may be tested. ``row_names`` are its keys, or else its index."""

    row_names: pd.Index
    columns: dict[str, EncodedColumn]
    time: np.ndarray | None = None


class ForeignKey(NamedTuple):
    """Each child's row in the table ``parent`` (−1 if none), and each parent's children."""

    parent: str
    parents: np.ndarray
    children: RowIndex


@dataclass
class Database:
    """Linked tables. The rows of the table ``main`` are the examples."""

    main: str
    tables: dict[str, Table]
    links: dict[tuple[str, str], ForeignKey] = field(default_factory=dict)

    def table(self, name: str) -> Table:
        """Return a table that a model asks for."""
        if name not in self.tables:
            raise ValueError(f"The model needs the table {name!r}, which the examples lack.")
        return self.tables[name]

    def column(self, table: str, name: str, kind: str) -> EncodedColumn:
        """Return a column that a model knows as being of this kind."""
        column = self.table(table).columns.get(name)
        if column is None:
            raise ValueError(f"The model needs the column {name!r} of {table!r}, which is absent.")
        alike = column.kind == kind or {column.kind, kind} == {"number", "flag"}
        if not alike and not np.isnan(column.values).all():
            raise ValueError(
                f"Column {name!r} of {table!r} was of the kind {kind!r} in training, but is of "
                f"the kind {column.kind!r} here. Give it the same type in both."
            )
        return column
