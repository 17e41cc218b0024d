"""The successful tests above a node, with all their solutions.

Literals that share no variable but the example are solved apart, in parts. Their product, which
grows exponentially with the depth, is formed only when a test connects them.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from trees.logic.bindings import Bindings, run_starts, solve
from trees.logic.literals import EXAMPLE, Conjunction, Var, variables


@dataclass(eq=False)
class Part:
    """Connected literals and their solutions. ``memo`` keeps what the search derived from them."""

    literals: Conjunction
    bindings: Bindings
    examples: np.ndarray
    memo: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Path:
    """``parts`` gives each variable's part; the example's own has no literals."""

    store: Any
    keys: np.ndarray
    parts: dict[Var, Part]

    @classmethod
    def start(cls, store: Any, keys: np.ndarray) -> Path:
        """Return the empty path, for the examples with these keys."""
        examples = np.arange(len(keys), dtype=np.int32)
        return cls(store, keys, {EXAMPLE: Part((), Bindings.start(keys, examples), examples)})

    def touched(self, used: list[Var]) -> list[Part]:
        """Return the parts that bind these variables, leaving out the example's own."""
        return list(dict.fromkeys(self.parts[v] for v in used if v != EXAMPLE and v in self.parts))

    def product(self, used: list[Var], examples: np.ndarray, *, narrow: bool) -> Bindings:
        """Return the solutions of the parts that bind ``used``; if ``narrow``, for those only."""
        tables = [part.bindings.of(examples) for part in self.touched(used)]
        if not tables:
            return Bindings.start(self.keys, examples)
        return reduce(Bindings.times, [t.project(used) for t in tables] if narrow else tables)

    def extend(self, test: Conjunction, examples: np.ndarray) -> tuple[np.ndarray, Path]:
        """Return those of ``examples`` for which path and test have a solution, and their path."""
        used = variables(test)
        solutions = solve(self.store, self.product(used, examples, narrow=False), test)
        passed = solutions.example[run_starts(solutions.example)]
        if len(solutions.columns) == 1:
            return passed, self
        earlier = tuple(literal for part in self.touched(used) for literal in part.literals)
        merged = Part(earlier + test, solutions, passed)
        bound = {var: merged for var in solutions.columns if var != EXAMPLE}
        return passed, Path(self.store, self.keys, self.parts | bound)
