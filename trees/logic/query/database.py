"""Linked tables, encoded and indexed. All subsets of some examples share one database."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from trees.data.folds import group_numbers
from trees.data.schema import Column, Schema
from trees.data.schema.familiarity import ENOUGH_ROWS
from trees.data.schema.levels import NEW
from trees.data.screening import Overrules
from trees.logic.language.durations import in_words
from trees.logic.query.bindings import RowIndex
from trees.typing import TableLike


class EncodedColumn(NamedTuple):
    """A column as ``Schema`` encodes it.

    A level that training never saw is a gap in ``values``. If there are any, ``identities`` has
    the same codes, and further ones for those.
    """

    kind: str
    levels: tuple[str, ...]
    values: np.ndarray
    identities: np.ndarray | None = None

    def code(self, level: str) -> int:
        """Return a level's code, or −1."""
        return self.levels.index(level) if level in self.levels else -1


def columns_of(schema: Schema, X: TableLike) -> dict[str, EncodedColumn]:
    """Encode a table, column by column."""
    values = np.asfortranarray(schema.encode(X))
    levels = [each or () for each in schema.levels]
    return dict(zip(schema.names, map(EncodedColumn, schema.kinds, levels, values.T), strict=True))


def _with_identities(column: EncodedColumn, trained: Column, cells: pd.Series) -> EncodedColumn:
    if column.kind != "text" or not len(gaps := np.flatnonzero(np.isnan(column.values))):
        return column
    if not len(new := gaps[trained.encode(cells.iloc[gaps]) == NEW]):
        return column
    identities = column.values.copy()
    identities[new] = len(column.levels) + group_numbers(cells.iloc[new])
    return column._replace(identities=identities)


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
    dated: bool = False
    on_calendar: bool = False  # unlike times that have elapsed, which count seconds too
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
        if not len(self.cells):
            return replace(self, columns=_without_rows(schema.names), schema=schema)
        columns = columns_of(schema, self.cells)
        for each in schema.columns:
            columns[each.name] = _with_identities(columns[each.name], each, self.cells[each.name])
        return replace(self, columns=columns, schema=schema)


def _without_rows(names: Sequence[str]) -> dict[str, EncodedColumn]:
    return dict.fromkeys(names, EncodedColumn("number", (), np.empty(0)))


class ForeignKey(NamedTuple):
    """Each child's row in the table ``parent`` (−1 if none), and each parent's children."""

    parent: str
    parents: np.ndarray
    children: RowIndex


class Log(NamedTuple):
    """What makes a database a log. Each entity is a table without columns, above the main one.

    Unless a ``delay`` is stated, the labels are not kept. Otherwise ``labels`` is a table of that
    one column, apart from those that a test can reach.
    """

    entities: dict[str, tuple[str, ...]]  # the columns of each
    target: str | None
    delay: float | None
    labels: Table | None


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
    log: Log | None = None
    cache: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"cache": {}}  # or using the examples would change their fingerprint

    @property
    def dated(self) -> bool:
        """Whether the times count seconds, rather than a unit that is unknown."""
        return self.tables[self.main].dated

    def without_cache(self) -> Database:
        """Return a database with the same tables."""
        return replace(self)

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

    def time(self, table: str) -> np.ndarray:
        """Return the times of a table that a model knows to have some."""
        self.check_timed(table, True)
        return cast(np.ndarray, self.tables[table].time)

    def check_timed(self, table: str, timed: bool) -> None:
        """Raise unless a table has a time just if it had one in training."""
        if timed != (self.table(table).time is not None):
            had = "had a" if timed else "had no"
            raise ValueError(f"Table {table!r} {had} time column in training; declare it alike.")

    def foreign_key(self, child: str, column: str, parent: str) -> ForeignKey:
        """Return a link that a model asks for."""
        key = self.links.get((child, column))
        if key is None or key.parent != parent:
            if self.log is not None:
                raise ValueError(f"The model needs the entity {column!r}, which this log lacks.")
            raise ValueError(f"The model needs a link from {child}.{column} to {parent}.")
        return key

    def labels(self) -> EncodedColumn:
        """Return the labels of a log."""
        if self.log is None or self.log.labels is None or not self.log.labels.columns:
            raise ValueError(
                "The model uses the labels of earlier rows, so the log needs its target and its "
                "label delay. Leave a label empty where it is not known yet."
            )
        return next(iter(self.log.labels.columns.values()))

    def check_labels_are_known(self, delay: float, rows: np.ndarray) -> None:
        """Raise unless the examples in these rows can see the labels from ``delay`` before them."""
        labels, log, times = self.labels(), cast(Log, self.log), self.time(self.main)
        if cast(float, log.delay) > delay:
            now, then = (in_words(each or 0.0, self.dated) for each in (log.delay, delay))
            raise ValueError(
                f"The model uses labels after {then}, but this log's are known only after {now}. "
                "Fit it with that label delay."
            )
        if labels.identities is None and np.isnan(labels.values).all():
            if (n_due := (times < times.max() - delay).sum()) >= ENOUGH_ROWS:
                raise ValueError(
                    f"The model uses the labels of earlier rows, but this log has none, though "
                    f"{n_due:,} of its rows are older than the label delay. Fill theirs in."
                )
        elif labels.identities is not None:
            visible = times < times[rows].max(initial=-np.inf) - delay
            if len(odd := np.flatnonzero(visible & (labels.identities >= len(labels.levels)))):
                given = cast(Table, log.labels).cells.iloc[odd[0], 0]
                raise ValueError(
                    f"The log has the label {given!r}, but training had {labels.levels[:10]}. "
                    "Spell the labels as they were, and leave one empty where it is not known."
                )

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
