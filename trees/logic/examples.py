"""Examples that each carry their own facts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from trees.data.schema import Schema
from trees.logic import prolog
from trees.logic.families import Bias
from trees.logic.frames import build_database
from trees.logic.link_bias import MAX_DEPTH, LinkBias
from trees.logic.stores import Database, FactBase, Table, columns_of

ROW = "row"  # the name of a plain table


class Examples:
    """Relational examples, made by ``from_frames``, ``read_database`` or ``read_ace``.

    They can be indexed like an array, so cross-validation and bagging work on them. A subset
    shares the indexed facts, and costs only its row numbers.
    """

    def __init__(self, store: Database | FactBase, codes: np.ndarray, bias: Bias) -> None:
        self.store, self.codes, self.bias = store, codes, bias

    @classmethod
    def from_frames(
        cls,
        tables: Mapping[str, pd.DataFrame],
        *,
        examples: str,
        target: str | None,
        keys: Mapping[str, str] | None = None,
        links: Mapping[str, Mapping[str, str]] | None = None,
        times: Mapping[str, str] | None = None,
        depth: int = 2,
    ) -> Examples:
        """Make an example of each row of one table, with the rows linked to it as its facts.

        Parameters
        ----------
        tables : the DataFrames, by name.
        examples : the table whose rows are classified.
        target : its column of labels, which is hidden in every table; None if it has none.
        keys : the key column of each table that a link leads to.
        links : foreign keys, as ``{"payments": {"account_id": "accounts"}}``.
        times : time columns, by table. An example sees no row later than its own time.
        depth : how many links one test may follow.
        """
        if type(depth) is not int or not 1 <= depth <= MAX_DEPTH:
            raise ValueError(f"depth must be an integer from 1 to {MAX_DEPTH}, not {depth!r}.")
        store = build_database(tables, examples, target, keys or {}, links or {}, times or {})
        rows = np.arange(len(tables[examples]), dtype=np.int32)
        return cls(store, rows, LinkBias(examples, depth))

    @property
    def shape(self) -> tuple[int]:
        """``(len(self),)``; scikit-learn indexes whatever has a shape as an array."""
        return (len(self.codes),)

    @property
    def keys(self) -> np.ndarray:
        """Each example's key, or its index label if its table has no key."""
        if isinstance(self.store, Database):
            return self.store.tables[self.store.main].labels[self.codes].to_numpy()
        return np.array([prolog.plain(self.store.constants[c]) for c in self.codes], dtype=object)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Examples:
        return Examples(self.store, np.atleast_1d(self.codes[rows]), self.bias)

    def __repr__(self) -> str:
        return f"<{len(self):,} Examples of {self.bias.head}>"

    def to_prolog(self) -> str:
        """Return the store's facts, for an exported program; ``example/1`` lists these examples."""
        return prolog.facts(self.store, self.codes)


def table_examples(schema: Schema, X: Any) -> Examples:
    """Return a plain table's rows as examples."""
    columns = columns_of(schema, X)
    n_rows = len(columns[schema.names[0]].values)
    labels = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(n_rows)
    store = Database(ROW, {ROW: Table(labels, columns)})
    return Examples(store, np.arange(n_rows, dtype=np.int32), LinkBias(ROW, 0))
