"""The successful tests above a node, with all their solutions.

Literals that share no variable but the example are solved apart, in parts. Their product, which
grows exponentially with the depth, is formed only when a test connects them.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from trees.logic.language.aggregates import run_starts
from trees.logic.language.literals import EXAMPLE, Conjunction, Var, variables
from trees.logic.query.bindings import Bindings
from trees.logic.query.database import Database
from trees.logic.query.database_solver import solve_linked
from trees.logic.query.factbase import FactBase
from trees.logic.query.factbase_solver import solve

Store = Database | FactBase


@dataclass(eq=False)
class Part:
    """Connected literals and their solutions. ``cache`` keeps what the search derived from them.

    ``tables`` holds each variable's values: for Prolog facts in one table that all share, and for
    linked tables as ``solve_linked`` leaves them.
    """

    literals: Conjunction
    tables: dict[Var, Bindings]
    examples: np.ndarray
    cache: dict[Hashable, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class SolvedPath:
    """``parts`` gives each variable's part; the example's own has no literals."""

    store: Store
    keys: np.ndarray
    parts: dict[Var, Part]

    @classmethod
    def start(cls, store: Store, keys: np.ndarray) -> SolvedPath:
        """Return the empty path, for the examples with these keys."""
        examples = np.arange(len(keys), dtype=np.int32)
        root = Part((), {EXAMPLE: Bindings.start(keys, examples)}, examples)
        return cls(store, keys, {EXAMPLE: root})

    def touched(self, used: list[Var]) -> list[Part]:
        """Return the parts that bind these variables, leaving out the example's own."""
        return list(dict.fromkeys(self.parts[v] for v in used if v != EXAMPLE and v in self.parts))

    def product(self, used: list[Var], examples: np.ndarray, *, narrow: bool) -> Bindings:
        """Multiply the parts of Prolog facts that bind ``used``; if ``narrow``, keep just those."""
        tables = [next(iter(part.tables.values())).of(examples) for part in self.touched(used)]
        if not tables:
            return Bindings.start(self.keys, examples)
        return reduce(Bindings.times, [t.project(used) for t in tables] if narrow else tables)

    def extend(self, test: Conjunction, examples: np.ndarray) -> tuple[np.ndarray, SolvedPath]:
        """Return those of ``examples`` for which path and test have a solution, and their path."""
        used = variables(test)
        touched = self.touched(used)
        if isinstance(self.store, Database):
            tables = {EXAMPLE: Bindings.start(self.keys, examples)}
            tables |= {v: t.of(examples) for part in touched for v, t in part.tables.items()}
            tables = solve_linked(self.store, tables, test)
        else:
            solutions = solve(self.store, self.product(used, examples, narrow=False), test)
            tables = dict.fromkeys(solutions.columns, solutions)
        owners = tables.pop(EXAMPLE).example
        passed = owners[run_starts(owners)]
        if not tables:
            return passed, self
        earlier = tuple(literal for part in touched for literal in part.literals)
        merged = dict.fromkeys(tables, Part(earlier + test, tables, passed))
        return passed, SolvedPath(self.store, self.keys, self.parts | merged)

    def first_solution(self) -> dict[Var, int]:
        """Return a code for each variable, such that the whole path holds."""
        solution: dict[Var, int] = {}
        for var, part in self.parts.items():
            columns = part.tables[var].columns
            agree = np.ones(len(columns[var]), dtype=bool)
            for earlier in columns.keys() & solution.keys():
                agree &= columns[earlier] == solution[earlier]
            solution[var] = int(columns[var][agree][0])
        return solution
