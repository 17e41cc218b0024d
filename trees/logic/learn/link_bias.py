"""The language of linked tables, derived from their keys and column types."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np

from trees.logic.language.aggregates import FUNCTIONS, functions_for, summarise
from trees.logic.language.literals import (
    EXAMPLE,
    Aggregate,
    Attribute,
    Conjunction,
    Link,
    Measured,
    Var,
)
from trees.logic.language.measures import Measure, Summary
from trees.logic.learn import families
from trees.logic.learn.families import Bias, Family, Feature, PathContext, holds
from trees.logic.learn.measure_space import MeasureSpace
from trees.logic.learn.sources import columns
from trees.logic.query.database import Database
from trees.logic.query.database_solver import solve_literal
from trees.logic.query.paths import Part

MAX_LINKS = 4
MAX_CHAINS = 2000
MEASURED_CELLS = 10_000_000  # examples times measures, for one tree, within these bounds:
FEWEST_MEASURES, MOST_MEASURES = 40, 400


class RowType(NamedTuple):
    """A variable's table, and the foreign key that led down to it, if one did."""

    table: str
    came_by: tuple[str, str] | None = None


@dataclass(frozen=True)
class LinkBias(Bias):
    """From each row on the path, follow up to ``depth`` links, and test the rows reached.

    Examples that have times are also tested by their measures, and never on an absolute time.
    """

    depth: int

    def families(self, context: PathContext) -> list[Family]:
        """Return a family for each chain of links and each column at its end."""
        found, store = [], cast(Database, context.path.store)
        for var, part in context.path.parts.items():
            if var not in part.cache:
                chains = self._chains(store, var, cast(RowType, context.types[var]))
                reached = [_ChainRows(store, part, chain, types) for chain, types in chains]
                part.cache[var] = [family for rows in reached for family in rows.families()]
                if var == EXAMPLE and store.tables[store.main].time is not None:
                    part.cache[var] += _measure_families(store, part, self.depth)
            found += part.cache[var]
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
    # Each example would be joined to every earlier one. Measures reach those through an index.
    barred = store.main if store.tables[store.main].time is not None else None
    for (child, column), key in store.links.items() if store.log is None else ():
        ways = []
        if key.parent == kind.table and child != barred:
            ways.append((True, RowType(child, (child, column))))
        if child == kind.table and kind.came_by != (child, column):  # not straight back up
            ways.append((False, RowType(key.parent)))
        for down, reached in ways:
            timed = store.tables[reached.table].time is not None
            yield Link(child, column, key.parent, down, timed, old, new), reached


def _measure_families(store: Database, part: Part, depth: int) -> list[Family]:
    """Return a family for each source and cell, of the measures that no chain of links gives."""
    space = MeasureSpace(store, part.tables[EXAMPLE].columns[EXAMPLE], depth)
    n_tried = int(np.clip(MEASURED_CELLS // len(part.examples), FEWEST_MEASURES, MOST_MEASURES))
    timed = [each for each in space.summaries if each.source.timed and not _is_a_chain(each)]
    groups: dict[Hashable, list[Measure]] = {}
    for own in space.properties():
        if own.function != "value":
            groups[own] = [own]
    for summary in timed[:n_tried]:
        read = [summary.cell, *(each.cell for each in summary.conditions)]
        groups.setdefault((summary.source.matches[0], *filter(None, read)), []).append(summary)

    def features(measures: list[Measure]) -> list[Feature]:
        return [
            Feature(space.values(each), families.ABOVE_OR_BELOW, partial(_test_of, each))
            for each in measures
        ]

    return [
        Family(families.once(partial(features, each), part.examples)) for each in groups.values()
    ]


def _is_a_chain(summary: Summary) -> bool:
    """Tell whether a chain of links gives the same test, with a row for later tests to refine."""
    is_endless = summary.window == np.inf and summary.function in FUNCTIONS
    return is_endless and not summary.source.own_table


def _test_of(measure: Measure, above: bool, cut: float) -> Conjunction:
    is_whole = measure.function in ("count", "distinct", "hour", "weekday")
    return (Measured(measure, ">" if above else "=<", float(np.floor(cut)) if is_whole else cut),)


class _ChainRows:
    """The distinct rows at the end of a chain, for each example of a part of the path."""

    def __init__(
        self, store: Database, part: Part, chain: Conjunction, types: dict[Var, RowType]
    ) -> None:
        self.start, self.row = next(iter(types)), next(reversed(types))
        self.store, self.bindings, self.examples = store, part.tables[self.start], part.examples
        self.chain, self.goal, self.types = chain, part.literals + chain, types
        self.table = types[self.row].table

    def families(self) -> list[Family]:
        """Return the family that counts the rows, and one for each of their columns."""
        makers = [self._count] if self.goal else []
        makers += [
            partial(self._column, each.column) for each in columns(self.store, (), self.table)
        ]
        new: dict[Var, Hashable] = {var: kind for var, kind in self.types.items() if var.number < 0}
        return [Family(families.once(make, self.examples), new) for make in makers]

    @cached_property
    def _rows(self) -> tuple[np.ndarray, np.ndarray, bool]:
        """Each row's owner among ``examples``, the rows, and whether an owner has several."""
        solutions = self.bindings
        if self.goal:
            solutions = solutions.project([self.start])
        for link, var in zip(self.chain, list(self.types)[1:], strict=True):
            solutions = solve_literal(self.store, solutions, link).project([var])
        owner = np.searchsorted(self.examples, solutions.example).astype(np.int32)
        return owner, solutions.columns[self.row], bool((owner[1:] == owner[:-1]).any())

    def _count(self) -> list[Feature]:
        owner, _, _ = self._rows
        counts = np.bincount(owner, minlength=len(self.examples))
        return self._counted(counts, ())

    def _counted(self, counts: np.ndarray, condition: Conjunction) -> list[Feature]:
        """Existence comes first, and so wins a tie: it binds the row for the tests below."""
        features = [holds(counts, self.chain + condition)]
        if counts.max() > 1:
            test = partial(self._aggregate, "count", "", "number", condition)
            features.append(Feature(counts, families.ABOVE, test))
        return features

    def _column(self, name: str) -> list[Feature]:
        (owner, rows, _), n = self._rows, len(self.examples)
        kind, levels, values, _ = self.store.tables[self.table].columns[name]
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
        return features

    def _numeric(self, name: str, kind: str, values: np.ndarray) -> list[Feature]:
        (owner, _, several), n = self._rows, len(self.examples)

        def test(function: str, above: bool, threshold: float) -> Conjunction:
            if several and function != ("max" if above else "min"):
                return self._aggregate(function, name, kind, (), above, threshold)
            op = ">" if above else "=<"
            return (*self.chain, Attribute(self.table, name, kind, self.row, op, threshold))

        return [
            Feature(
                summarise(function, owner, values, n) if self.goal else values,
                families.BELOW_OR_ABOVE if function == "min" else families.ABOVE_OR_BELOW,
                partial(test, function),
            )
            for function in (functions_for(kind) if several else ["max"])
        ]

    def _aggregate(
        self, function: str, name: str, kind: str, condition: Conjunction, above: bool, cut: float
    ) -> Conjunction:
        goal, op = self.goal + condition, ">" if above else "=<"
        cut = float(np.floor(cut)) if function == "count" else cut
        return (Aggregate(function, self.table, name, kind, self.row, goal, op, cut),)
