"""Prolog facts, coded as integers and indexed on demand."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from trees.logic.language.literals import Constant, Predicate
from trees.logic.query.bindings import RowIndex


class FactBase:
    """Ground Prolog facts: a matrix of codes for each predicate."""

    main = None  # unlike a database, it has no table whose rows are the examples

    def __init__(self, constants: Iterable[Constant]) -> None:
        self.constants = list(dict.fromkeys(constants))
        self.codes = {constant: code for code, constant in enumerate(self.constants)}
        self.relations: dict[Predicate, np.ndarray] = {}
        self._indices: dict[tuple, tuple[list[np.ndarray], RowIndex]] = {}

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
    ) -> tuple[RowIndex, np.ndarray]:
        """Return an index on the given argument positions, and each query's key in it, or −1."""
        levels, index = self._index(predicate, tuple(given))
        keys = np.zeros(n_queries, dtype=np.int64)
        for level, codes in zip(levels, given.values(), strict=True):
            wanted = keys * len(self.constants) + codes
            found = np.searchsorted(level[:-1], wanted)
            keys = np.where((level[found] == wanted) & (codes >= 0), found, -1)
        return index, keys

    def _index(self, predicate: Predicate, at: tuple) -> tuple[list[np.ndarray], RowIndex]:
        """Number the combinations one argument at a time, so that no key overflows."""
        if (predicate, at) not in self._indices:  # threads may race here, to the same result
            facts, levels, n_keys = self.relation(predicate), [], 1
            keys = np.zeros(len(facts), dtype=np.int64)
            for position in at:
                combined = keys * len(self.constants) + facts[:, position]
                level, keys = np.unique(combined, return_inverse=True)
                levels.append(np.append(level, np.iinfo(np.int64).max))
                n_keys = len(level)
            self._indices[predicate, at] = levels, RowIndex.of(keys, n_keys)
        return self._indices[predicate, at]
