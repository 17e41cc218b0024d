"""Relational examples as one table, with a column for each of some attributes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd

from trees.data.schema import Schema
from trees.logic.attributes.queries import Query, dump_query, query_values, restore_query
from trees.logic.examples import Examples
from trees.logic.formats.measure_storage import dump_measure, restore_measure
from trees.logic.language.measure_words import words
from trees.logic.language.measures import Measure, Property, Summary
from trees.logic.query.cells import column_of
from trees.logic.query.database import Database
from trees.logic.query.measuring import Measurer
from trees.logic.schemas import TableSchemas
from trees.model.storage import require
from trees.typing import State

Attribute = Measure | Query


@dataclass(frozen=True)
class Flattening:
    """The attributes, and how the tables that they read were encoded in training."""

    main: str | None
    schemas: TableSchemas
    attributes: tuple[Attribute, ...]

    @cached_property
    def names(self) -> list[str]:
        """Each attribute in words. Words that recur are numbered."""
        seen: Counter[str] = Counter()
        names = []
        for each in self.attributes:
            name = each.words() if isinstance(each, Query) else words(each)
            seen[name] += 1
            names.append(name if seen[name] == 1 else f"{name} (#{seen[name]})")
        return names

    @cached_property
    def constructed(self) -> list[str]:
        """The names of all that are more than a cell."""
        pairs = zip(self.names, self.attributes, strict=True)
        return [name for name, each in pairs if each.function != "value"]

    def table(self, X: Examples) -> pd.DataFrame:
        """Return a row for each example, under its key."""
        return self.of_conformed(X.for_model(self.main, self.schemas))

    def of_conformed(self, X: Examples) -> pd.DataFrame:
        """Do the work of ``table``, for examples whose tables are encoded already."""
        values = np.empty((len(self.attributes), len(X)))
        compute: Callable[[Any], np.ndarray] = (
            Measurer(X.store, X.codes).values
            if isinstance(X.store, Database)
            else partial(query_values, X.store, X.codes)
        )
        # Those that share a series come together, while it is in the cache.
        for j in sorted(range(len(values)), key=lambda j: _series(self.attributes[j])):
            values[j] = compute(self.attributes[j])
        table = pd.DataFrame(values.T, X.keys, self.names, copy=False)
        for name, each, column in zip(self.names, self.attributes, values, strict=True):
            if (
                isinstance(each, Property)
                and each.function == "value"
                and each.cell.kind != "number"
            ):
                table[name] = _decoded(cast(Database, X.store), each, column).array
        return table

    def to_state(self) -> State:
        """Return what a model file holds of it."""
        attributes = [
            dump_query(each) if isinstance(each, Query) else dump_measure(each)
            for each in self.attributes
        ]
        return {"main": self.main, "schemas": self.schemas.to_state(), "attributes": attributes}

    @classmethod
    def from_state(cls, state: State) -> Flattening:
        """Rebuild what ``to_state`` returned, trusting none of it."""
        main = state["main"]
        require(main is None or isinstance(main, str), "its table has no name")
        attributes = tuple(
            restore_query(each) if main is None else restore_measure(each, main)
            for each in state["attributes"]
        )
        return cls(main, TableSchemas.from_state(dict(state["schemas"])), attributes)


def _series(attribute: Attribute) -> str:
    if not isinstance(attribute, Summary):
        return ""
    return repr((attribute.source, attribute.conditions, attribute.cell))


def _decoded(store: Database, own: Property, values: np.ndarray) -> pd.Series:
    """Return a cell as users have it. Levels come in these rows' order, so no other row counts."""
    kind, levels = own.cell.kind, column_of(store, own.cell).levels
    if kind == "text":
        values, seen = pd.factorize(values)
        return pd.Series(pd.Categorical.from_codes(values, [levels[int(code)] for code in seen]))
    return Schema(("",), (kind,), (None,), named=True).decode(values[:, None])[""]
