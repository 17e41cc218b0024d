"""The language of linked tables, derived from their keys and column types."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from trees.logic import families
from trees.logic.bindings import Bindings, solve, summarise
from trees.logic.families import Block, Context, Family, Feature, holds
from trees.logic.literals import Aggregate, Attribute, Conjunction, Link, Var
from trees.logic.stores import Database

MAX_DEPTH = 4
MAX_CHAINS = 2000


class RowType(NamedTuple):
    """A variable's table, and the foreign key that led down to it, if one did."""

    table: str
    came_by: tuple[str, str] | None = None


@dataclass(frozen=True)
class LinkBias:
    """From each row on the path, follow up to ``depth`` links, and test the rows reached."""

    head: str
    depth: int
    criterion: str = "gain"
    min_leaf_weight: float = 2.0

    @property
    def root_type(self) -> Any:
        """The type of the example's variable."""
        return RowType(self.head)

    def families(self, context: Context) -> list[Family]:
        """Return a family for each chain of links and each column at its end."""
        found, store = [], context.path.store
        for var, part in context.path.parts.items():
            if var not in part.memo:
                part.memo[var] = [
                    family
                    for chain, types in self._chains(store, var, context.types[var])
                    for family in _Reach(
                        store, part.literals, part.tables[var], part.examples, chain, types
                    ).families()
                ]
            found += part.memo[var]
        return found

    def _chains(
        self, store: Database, var: Var, kind: RowType
    ) -> list[tuple[Conjunction, dict[Var, RowType]]]:
        chains: list[tuple[Conjunction, dict[Var, RowType]]] = [((), {var: kind})]
        for chain, types in chains:  # grows as it is read
            if len(chains) > MAX_CHAINS:
                raise ValueError(f"The links form over {MAX_CHAINS} chains; lower the depth.")
            if len(chain) < self.depth:
                old, new = list(types)[-1], Var(-1 - len(chain))
                for link, reached in _steps(store, old, types[old], new):
                    chains.append(((*chain, link), types | {new: reached}))
        return chains


def _steps(store: Database, old: Var, kind: RowType, new: Var) -> Iterator[tuple[Link, RowType]]:
    for (child, column), key in store.links.items():
        ways = []
        if key.parent == kind.table:
            ways.append((True, RowType(child, (child, column))))
        if child == kind.table and kind.came_by != (child, column):  # not straight back up
            ways.append((False, RowType(key.parent)))
        for down, reached in ways:
            timed = store.tables[reached.table].time is not None
            yield Link(child, column, key.parent, down, timed, old, new), reached


class _Reach:
    """The distinct rows at the end of a chain, for each example of a part of the path."""

    def __init__(
        self,
        store: Database,
        earlier: Conjunction,
        bindings: Bindings,
        examples: np.ndarray,
        chain: Conjunction,
        types: dict[Var, RowType],
    ) -> None:
        self.store, self.bindings, self.examples = store, bindings, examples
        self.chain, self.goal, self.types = chain, earlier + chain, types
        self.row = list(types)[-1]
        self.table = types[self.row].table

    def families(self) -> list[Family]:
        """Return the family that counts the rows, and one for each of their columns."""
        makers = [self._count] if self.goal else []
        makers += [partial(self._column, name) for name in self.store.tables[self.table].columns]
        new = {var: kind for var, kind in self.types.items() if var.number < 0}
        return [Family(families.once(make), new) for make in makers]

    @cached_property
    def _rows(self) -> tuple[np.ndarray, np.ndarray, bool]:
        """Each row's owner among ``examples``, the rows, and whether an owner has several."""
        solutions = self.bindings
        if self.goal:
            solutions = solutions.project(list(self.types)[:1])
        for link, var in zip(self.chain, list(self.types)[1:], strict=True):
            solutions = solve(self.store, solutions, [link]).project([var])
        owner = np.searchsorted(self.examples, solutions.example).astype(np.int32)
        return owner, solutions.columns[self.row], bool((owner[1:] == owner[:-1]).any())

    def _count(self) -> Block:
        counts = np.bincount(self._rows[0], minlength=len(self.examples))
        return Block(self._counted(counts, ()), self.examples)

    def _counted(self, counts: np.ndarray, condition: Conjunction) -> list[Feature]:
        """Existence comes first, and so wins a tie: it binds the row for the tests below."""
        features = [holds(counts, self.chain + condition)]
        if counts.max() > 1:
            test = partial(self._aggregate, "count", "", "number", condition)
            features.append(Feature(counts, families.ABOVE, test))
        return features

    def _column(self, name: str) -> Block:
        (owner, rows, _), n = self._rows, len(self.examples)
        kind, levels, values = self.store.tables[self.table].columns[name]
        values = values[rows]
        missing = np.isnan(values)
        cell = partial(Attribute, self.table, name, kind, self.row)
        if kind == "text":
            features, codes = [], values[~missing].astype(np.intp)
            for code, counts in families.counts_by_constant(owner[~missing], codes, n):
                features += self._counted(counts, (cell("=", levels[code]),))
        else:
            features = self._numeric(name, kind, values)
        if missing.any():
            counts = np.bincount(owner[missing], minlength=n)
            features += self._counted(counts, (cell("missing", ""),))
        return Block(features, self.examples)

    def _numeric(self, name: str, kind: str, values: np.ndarray) -> list[Feature]:
        (owner, _, several), n = self._rows, len(self.examples)

        def test(function: str, above: bool, threshold: float) -> Conjunction:
            if several and function != ("max" if above else "min"):
                return self._aggregate(function, name, kind, (), above, threshold)
            op = ">" if above else "=<"
            return (*self.chain, Attribute(self.table, name, kind, self.row, op, threshold))

        functions = ["max", "min", "mean", "sum"][: (3 if kind == "date" else 4) if several else 1]
        return [
            Feature(
                summarise(function, owner, values, n) if self.goal else values,
                families.BELOW_OR_ABOVE if function == "min" else families.ABOVE_OR_BELOW,
                partial(test, function),
            )
            for function in functions
        ]

    def _aggregate(
        self, function: str, name: str, kind: str, condition: Conjunction, above: bool, cut: float
    ) -> Conjunction:
        goal, op = self.goal + condition, ">" if above else "=<"
        cut = float(np.floor(cut)) if function == "count" else cut
        return (Aggregate(function, self.table, name, kind, self.row, goal, op, cut),)
