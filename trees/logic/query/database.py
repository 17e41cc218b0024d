"""Linked tables, encoded and indexed. All subsets of some examples share one database."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trees.data.schema import Schema
from trees.data.screening import Overrules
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


@contextmanager
def naming_table(name: str) -> Iterator[None]:
    """Put a table's name before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Table {name!r}: {error}") from None


@dataclass
class Table:
    """The columns that may be tested. ``row_names`` are its keys, or else its index.

    ``cells`` are all its columns but the target, as they were given, so that they can be encoded
    again by a model's schema. ``roles`` names those that are a "key", a "link" or "ignored".
    Cells that cannot be read unaided may still be scored, so their ``fault`` waits for a fit.
    """

    row_names: pd.Index
    columns: dict[str, EncodedColumn]
    time: np.ndarray | None = None
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    schema: Schema | None = None
    roles: dict[str, str] = field(default_factory=dict)
    timeless: bool = False
    time_column: str | None = None
    time_schema: Schema | None = None
    fault: str | None = None

    def showing(self, names: Sequence[str], categorical: Collection[str] = ()) -> Table:
        """Return this table with a schema learnt from these columns, which alone can be tested."""
        if not names or not len(self.cells):
            return replace(self, columns=_without_rows(names), schema=None)
        try:
            schema = Schema.learn(self.cells[list(names)], categorical=categorical)
        except ValueError as error:
            return replace(self, columns=_without_rows(names), schema=None, fault=str(error))
        return replace(self.encoded_by(schema), fault=None)

    def encoded_by(self, schema: Schema) -> Table:
        """Return this table with the columns of a schema."""
        columns = columns_of(schema, self.cells) if len(self.cells) else _without_rows(schema.names)
        return replace(self, columns=columns, schema=schema)


def _without_rows(names: Sequence[str]) -> dict[str, EncodedColumn]:
    return dict.fromkeys(names, EncodedColumn("number", (), np.empty(0)))


class ForeignKey(NamedTuple):
    """Each child's row in the table ``parent`` (−1 if none), and each parent's children."""

    parent: str
    parents: np.ndarray
    children: RowIndex


@dataclass
class Database:
    """Linked tables. The rows of the table ``main`` are the examples.

    Once it is ``conformed`` to a model's schemas, it has no cells or schemas of its own.
    """

    main: str
    tables: dict[str, Table]
    links: dict[tuple[str, str], ForeignKey] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    overrules: dict[str, Overrules] = field(default_factory=dict)  # by table
    time_fault: str | None = None
    conformed: bool = False
    cache: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"cache": {}}  # or using the examples would change their fingerprint

    def check_readable(self) -> None:
        """Raise if some cells can only be read by a model's schema."""
        if self.time_fault:
            raise ValueError(self.time_fault)
        for name, table in self.tables.items():
            if table.fault:
                raise ValueError(f"Table {name!r}: {table.fault}")

    def times(self, rows: np.ndarray) -> np.ndarray | None:
        """Return the declared times of rows of the main table, if some are later than others."""
        times = self.tables[self.main].time
        return None if times is None or len(np.unique(times[rows])) < 2 else times[rows]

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
