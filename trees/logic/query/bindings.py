"""A conjunction's solutions for all examples at once, and the joins that extend them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from trees.logic.language.literals import EXAMPLE, Var
from trees.logic.query.errors import JoinTooLargeError

# Solutions × (variables + 6 for the work space), of 4 bytes each. A join takes at most about 1 GB.
MAX_JOIN_CELLS = 100_000_000


@dataclass(frozen=True)
class Bindings:
    """A row for each solution. ``example`` numbers its example, and never falls."""

    example: np.ndarray
    columns: dict[Var, np.ndarray]

    @classmethod
    def start(cls, keys: np.ndarray, examples: np.ndarray) -> Bindings:
        """Return the one solution of ``true`` for each of ``examples``, positions in ``keys``."""
        return cls(examples, {EXAMPLE: keys[examples]})

    def __len__(self) -> int:
        return len(self.example)

    def take(self, rows: np.ndarray) -> Bindings:
        """Return some solutions, chosen by a mask or by rising positions."""
        return Bindings(self.example[rows], {v: codes[rows] for v, codes in self.columns.items()})

    def of(self, examples: np.ndarray) -> Bindings:
        """Return the solutions of some examples."""
        _, rows = _ranges(*self._runs(examples), width=0)
        return self.take(rows)

    def bind(self, new: dict[Var, np.ndarray]) -> Bindings:
        """Return these solutions with more variables."""
        return Bindings(self.example, self.columns | new)

    def project(self, wanted: Iterable[Var]) -> Bindings:
        """Return the distinct solutions for some variables, in the order of their codes."""
        columns = {v: self.columns[v] for v in wanted if v in self.columns and v != EXAMPLE}
        kept = Bindings(self.example, {EXAMPLE: self.columns[EXAMPLE]} | columns)
        keys = self.example.astype(np.int64)
        for i, codes in enumerate(columns.values()):
            keys = (np.unique(keys, return_inverse=True)[1] if i else keys) << 32 | codes
        if (keys[1:] > keys[:-1]).all():
            return kept
        return kept.take(np.unique(keys, return_index=True)[1])

    def matching(self, other: Bindings, var: Var) -> Bindings:
        """Return the solutions that agree with one of ``other``'s on the example and ``var``."""
        mine, theirs = (b.example.astype(np.int64) << 32 | b.columns[var] for b in (self, other))
        theirs.sort(kind="stable")  # nearly in order already
        found = np.append(theirs, -1)[np.searchsorted(theirs, mine)] == mine
        return self if found.all() else self.take(found)

    def times(self, other: Bindings) -> Bindings:
        """Pair each solution with each of the same example's solutions in ``other``."""
        left, right = _ranges(*other._runs(self.example), width=len(self.columns | other.columns))
        return self.take(left).bind(other.take(right).columns)

    def _runs(self, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where each example's solutions begin, and how many it has."""
        first = np.searchsorted(self.example, examples)
        return first, np.searchsorted(self.example, examples, side="right") - first


class RowIndex(NamedTuple):
    """``rows[starts[k]:starts[k + 1]]`` are the rows whose key is ``k``."""

    rows: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, n_keys: int) -> Self:
        """Index rows by their keys; those with the key −1 are left out."""
        rows = np.argsort(keys, kind="stable").astype(np.int32)
        return cls(rows, np.cumsum(np.bincount(keys + 1, minlength=n_keys + 1)))

    def join(self, keys: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each position in ``keys`` beside each of its rows, for ``width`` variables."""
        first = self.starts[keys]
        left, right = _ranges(first, np.where(keys < 0, 0, self.starts[keys + 1] - first), width)
        return left, self.rows[right]


def _ranges(first: np.ndarray, counts: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each ``i`` repeated ``counts[i]`` times, beside the numbers from ``first[i]`` up."""
    size = int(counts.sum())
    if width and size * (width + 6) > MAX_JOIN_CELLS:
        raise JoinTooLargeError(
            f"A join has {size:,} solutions; the limit for {width} variables is "
            f"{MAX_JOIN_CELLS // (width + 6):,}."
        )
    left = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    right = (first - (np.cumsum(counts) - counts))[left]
    right += np.arange(size)
    return left, right
