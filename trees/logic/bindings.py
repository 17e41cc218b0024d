"""Answering a conjunction for all examples at once, as a table of its solutions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trees.logic.literals import (
    EXAMPLE,
    Absent,
    Aggregate,
    Argument,
    Atom,
    Attribute,
    Compare,
    Link,
    Literal,
    Var,
)
from trees.logic.stores import Database, FactBase, Index

# Solutions × (variables + 6 for the work space), of 4 bytes each. A join takes at most about 1 GB.
MAX_JOIN_CELLS = 100_000_000
_ORDER = {"<": np.less, "=<": np.less_equal, ">": np.greater, ">=": np.greater_equal}


class JoinTooLargeError(ValueError):
    """A conjunction has more solutions than may be held in memory."""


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
        first = np.searchsorted(self.example, examples)
        counts = np.searchsorted(self.example, examples, side="right") - first
        return self.take(_spread(first, counts, 0)[1])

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
        first = np.searchsorted(other.example, self.example)
        counts = np.searchsorted(other.example, self.example, side="right") - first
        left, right = _spread(first, counts, len(self.columns | other.columns))
        return self.take(left).bind(other.take(right).columns)


def solve(store: Any, bindings: Bindings, literals: Sequence[Literal]) -> Bindings:
    """Return every extension of ``bindings`` that satisfies the literals."""
    for literal in literals:
        bindings = _STEPS[type(literal)](store, bindings, literal)
    return bindings


def solve_linked(
    store: Database, tables: dict[Var, Bindings], literals: Sequence[Literal]
) -> dict[Var, Bindings]:
    """Solve a conjunction on linked tables without ever multiplying its branches.

    Each variable hangs on one earlier variable, so they form a tree, and each gets a table of its
    rows beside that parent's. After a pass up the tree and one down (Yannakakis's algorithm), a
    row remains just if it is part of a whole solution. ``tables`` starts with the example's.
    """
    tables = dict(tables)
    for literal in literals:
        if isinstance(literal, Link):
            tables[literal.new] = _link(store, tables[literal.old].project([literal.old]), literal)
        else:
            var = literal.row if isinstance(literal, Attribute) else EXAMPLE
            tables[var] = solve(store, tables[var], [literal])
    edges = [(list(table.columns)[-2], var) for var, table in tables.items() if var != EXAMPLE]
    for parent, child in reversed(edges):
        tables[parent] = tables[parent].matching(tables[child], parent)
    for parent, child in edges:
        tables[child] = tables[child].matching(tables[parent], parent)
    return tables


def run_starts(rising: np.ndarray) -> np.ndarray:
    """Return where each run of equal values begins."""
    changes = np.ones(len(rising), dtype=bool)
    np.not_equal(rising[1:], rising[:-1], out=changes[1:])
    return np.flatnonzero(changes)


def summarise(function: str, owner: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
    """Return a summary of each of ``n`` owners' known values; NaN where there are none."""
    if np.isnan(values).any():
        known = ~np.isnan(values)
        owner, values = owner[known], values[known]
    result, starts = np.full(n, np.nan), run_starts(owner)
    present = owner[starts]
    if function in ("min", "max"):
        result[present] = (np.minimum if function == "min" else np.maximum).reduceat(values, starts)
    else:  # bincount adds from left to right, as Prolog does, so the two agree to the last bit
        result[present] = np.bincount(owner, values, n)[present]
        if function == "mean":
            result[present] /= np.diff(starts, append=len(owner))
    return result


def _spread(first: np.ndarray, counts: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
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


def _matches(index: Index, keys: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    first = index.starts[keys]
    left, right = _spread(first, np.where(keys < 0, 0, index.starts[keys + 1] - first), width)
    return left, index.rows[right]


def _link(store: Database, bindings: Bindings, link: Link) -> Bindings:
    key = store.links.get((link.child, link.column))
    if key is None or key.parent != link.parent:
        raise ValueError(
            f"The model needs a link from {link.child}.{link.column} to {link.parent}."
        )
    old, time = bindings.columns[link.old], store.table(link.table).time
    if link.down:
        left, rows = _matches(key.children, old, len(bindings.columns) + 1)
    else:
        left = np.flatnonzero(key.parents[old] >= 0)
        rows = key.parents[old[left]]
    if link.timed != (time is not None):
        had = "had a" if link.timed else "had no"
        raise ValueError(f"Table {link.table!r} {had} time column in training; declare it alike.")
    if time is not None and (own := store.tables[store.main].time) is not None:
        visible = time[rows] <= own[bindings.columns[EXAMPLE]][left]
        left, rows = left[visible], rows[visible]
    return bindings.take(left).bind({link.new: rows})


def _attribute(store: Database, bindings: Bindings, test: Attribute) -> Bindings:
    column = store.column(test.table, test.column, test.kind)
    values = column.values[bindings.columns[test.row]]
    if test.op == "missing":
        return bindings.take(np.isnan(values))
    if test.op == "=":
        code = column.levels.index(str(test.value)) if test.value in column.levels else -1
        return bindings.take(values == code)
    return bindings.take(_ORDER[test.op](values, test.value))


def aggregated_rows(store: Database, keys: np.ndarray, test: Aggregate) -> Bindings:
    """Return the rows that an aggregate summarises, for the examples with these keys."""
    start = Bindings.start(keys, np.arange(len(keys)))
    return solve_linked(store, {EXAMPLE: start}, test.goal)[test.row].project([test.row])


def _aggregate(store: Database, bindings: Bindings, test: Aggregate) -> Bindings:
    rows = aggregated_rows(store, bindings.columns[EXAMPLE], test)
    if test.function == "count":
        summary = np.bincount(rows.example, minlength=len(bindings))
    else:
        values = store.column(test.table, test.column, test.kind).values[rows.columns[test.row]]
        summary = summarise(test.function, rows.example, values, len(bindings))
    return bindings.take(_ORDER[test.op](summary, test.value))


def _codes(store: FactBase, bindings: Bindings, arg: Argument) -> np.ndarray:
    if isinstance(arg, Var):
        return bindings.columns[arg]
    return np.full(len(bindings), store.codes.get(arg, -1))


def _match_facts(
    store: FactBase, bindings: Bindings, atom: Atom | Absent
) -> tuple[np.ndarray, dict[Var, np.ndarray]]:
    """Return the solution that each match extends, and the values of the new variables."""
    predicate = atom.name, len(atom.args)
    free = {i: a for i, a in enumerate(atom.args) if isinstance(a, Var)}
    free = {i: a for i, a in free.items() if a not in bindings.columns}
    given = {i: _codes(store, bindings, a) for i, a in enumerate(atom.args) if i not in free}
    index, keys = store.look_up(predicate, given, len(bindings))
    left, rows = _matches(index, keys, len(bindings.columns) + len(free))
    facts, agree = store.relation(predicate), np.ones(len(rows), dtype=bool)
    new: dict[Var, np.ndarray] = {}
    for i, var in free.items():
        codes = facts[rows, i]
        agree &= new.setdefault(var, codes) == codes
    return left[agree], {var: codes[agree] for var, codes in new.items()}


def _atom(store: FactBase, bindings: Bindings, atom: Atom) -> Bindings:
    left, new = _match_facts(store, bindings, atom)
    return bindings.take(left).bind(new)


def _absent(store: FactBase, bindings: Bindings, atom: Absent) -> Bindings:
    matched = np.bincount(_match_facts(store, bindings, atom)[0], minlength=len(bindings))
    return bindings.take(matched == 0)


def _compare(store: FactBase, bindings: Bindings, test: Compare) -> Bindings:
    if test.op in _ORDER:
        left, right = (_numbers(store, bindings, arg) for arg in test.args)
        return bindings.take(_ORDER[test.op](left, right))
    for this, that in (test.args, test.args[::-1]):
        if isinstance(this, Var) and this not in bindings.columns:
            return bindings.bind({this: _codes(store, bindings, that)})
    if any(isinstance(arg, Var) for arg in test.args):
        equal = np.equal(*(_codes(store, bindings, arg) for arg in test.args))
    else:
        equal = np.full(len(bindings), test.args[0] == test.args[1])
    return bindings.take(equal == (test.op == "="))


def _numbers(store: FactBase, bindings: Bindings, arg: Argument) -> np.ndarray:
    if isinstance(arg, Var):
        return store.numbers[bindings.columns[arg]]
    return np.full(len(bindings), np.nan if isinstance(arg, str) else arg)


_STEPS: dict[type, Any] = {
    Link: _link,
    Attribute: _attribute,
    Aggregate: _aggregate,
    Atom: _atom,
    Absent: _absent,
    Compare: _compare,
}
