"""Facts as integer-coded, indexed tables. All subsets of some examples share one store."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from trees.data.schema import Schema
from trees.logic.literals import Constant

Predicate = tuple[str, int]  # a name and an arity


class Column(NamedTuple):
    """A column as ``Schema`` encodes it."""

    kind: str
    levels: tuple[str, ...]
    values: np.ndarray


def columns_of(schema: Schema, X: Any) -> dict[str, Column]:
    """Encode a table, column by column."""
    values = np.asfortranarray(schema.encode(X))
    described = zip(schema.names, schema.kinds, schema.levels, values.T, strict=True)
    return {name: Column(kind, levels or (), cells) for name, kind, levels, cells in described}


@dataclass
class Table:
    """The columns that may be tested. ``labels`` name the rows for the user."""

    labels: Any
    columns: dict[str, Column]
    time: np.ndarray | None = None


class Index(NamedTuple):
    """``rows[starts[k]:starts[k + 1]]`` are the rows whose key is ``k``."""

    rows: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, n_keys: int) -> Index:
        """Index rows by their keys; those with the key −1 are left out."""
        rows = np.argsort(keys, kind="stable").astype(np.int32)
        return cls(rows, np.cumsum(np.bincount(keys + 1, minlength=n_keys + 1)))


class ForeignKey(NamedTuple):
    """Each child's row in the table ``parent`` (−1 if none), and each parent's children."""

    parent: str
    parents: np.ndarray
    children: Index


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

    def column(self, table: str, name: str, kind: str) -> Column:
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


class FactBase:
    """Ground Prolog facts: a matrix of codes for each predicate."""

    def __init__(self, constants: Iterable[Constant]) -> None:
        self.constants = list(dict.fromkeys(constants))
        self.codes = {constant: code for code, constant in enumerate(self.constants)}
        self.relations: dict[Predicate, np.ndarray] = {}
        self._indices: dict[Any, tuple[list[np.ndarray], Index]] = {}

    @cached_property
    def numbers(self) -> np.ndarray:
        """The value of each code; NaN for a symbol."""
        return np.array([np.nan if isinstance(c, str) else c for c in self.constants])

    def encode(self, rows: Sequence[Sequence[Constant]], arity: int) -> np.ndarray:
        """Return the codes of some facts' arguments."""
        codes = [self.codes[cell] for row in rows for cell in row]
        return np.array(codes, dtype=np.int32).reshape(len(rows), arity)

    def relation(self, predicate: Predicate) -> np.ndarray:
        """Return a predicate's facts; an unknown predicate has none."""
        return self.relations.get(predicate, np.empty((0, predicate[1]), dtype=np.int32))

    def look_up(
        self, predicate: Predicate, given: dict[int, np.ndarray], n_queries: int
    ) -> tuple[Index, np.ndarray]:
        """Return an index on the given argument positions, and each query's key in it, or −1."""
        levels, index = self._index(predicate, tuple(given))
        keys = np.zeros(n_queries, dtype=np.int64)
        for level, codes in zip(levels, given.values(), strict=True):
            wanted = keys * len(self.constants) + codes
            found = np.searchsorted(level[:-1], wanted)
            keys = np.where((level[found] == wanted) & (codes >= 0), found, -1)
        return index, keys

    def _index(self, predicate: Predicate, at: tuple[int, ...]) -> tuple[list[np.ndarray], Index]:
        """Number the combinations one argument at a time, so that no key overflows."""
        if (predicate, at) not in self._indices:  # threads may race here, to the same result
            facts, levels, n_keys = self.relation(predicate), [], 1
            keys = np.zeros(len(facts), dtype=np.int64)
            for position in at:
                combined = keys * len(self.constants) + facts[:, position]
                level, keys = np.unique(combined, return_inverse=True)
                levels.append(np.append(level, np.iinfo(np.int64).max))
                n_keys = len(level)
            self._indices[predicate, at] = levels, Index.of(keys, n_keys)
        return self._indices[predicate, at]
