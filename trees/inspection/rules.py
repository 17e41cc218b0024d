"""A tree in words."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from trees.data.schema import Schema
from trees.engine.tree import CUT, LEAF, MISSING, SUBSET, FlatTree
from trees.typing import Label


class Condition(NamedTuple):
    """What the tests on a path have established about one attribute."""

    low: float = -np.inf
    high: float = np.inf
    allowed: frozenset[int] | None = None
    barred: frozenset[int] = frozenset()
    missing: bool = False

    def after(self, tree: FlatTree, node: int, branch: int) -> "Condition":
        """Return this condition, narrowed by one branch of a test."""
        test = tree.nodes[node]
        if test["kind"] == MISSING:
            return Condition(missing=True) if branch else self
        if test["kind"] == CUT:
            threshold = float(test["threshold"])
            if branch:
                return self._replace(low=max(self.low, threshold))
            return self._replace(high=min(self.high, threshold))
        levels = frozenset([branch])
        if test["kind"] == SUBSET:
            levels = frozenset(tree.levels[test["levels_start"] : test["levels_stop"]].tolist())
            if branch:
                return self._replace(barred=self.barred | levels)
        return self._replace(allowed=levels if self.allowed is None else levels & self.allowed)

    def holds(self, values: np.ndarray) -> np.ndarray:
        """Tell which of a column's encoded values meet the condition. A gap meets no comparison."""
        if self.missing:
            return np.asarray(np.isnan(values))
        met = (values > self.low) & (values <= self.high)
        if self.allowed is not None:
            met &= np.isin(values, list(self.allowed))
        return np.asarray(met & ~np.isin(values, list(self.barred)) if self.barred else met)

    def words(self, column: int, schema: Schema) -> str:
        """Return the condition as text."""
        constructed = column >= len(schema.names)
        name = f"z{column - len(schema.names) + 1}" if constructed else schema.names[column]

        def show(value: float) -> str:
            return f"{value:.4g}" if constructed else schema.show(column, value)

        if self.missing or self == Condition():
            return f"{name} is missing" if self.missing else f"{name} is not missing"
        if self.allowed is not None or self.barred:
            codes = self.barred if self.allowed is None else self.allowed - self.barred
            levels = [show(code) for code in sorted(codes)]
            if len(levels) == 1:
                return f"{name} {'!=' if self.allowed is None else '='} {levels[0]}"
            return f"{name} {'not in' if self.allowed is None else 'in'} {{{', '.join(levels)}}}"
        if not constructed and schema.kinds[column] == "flag":
            return f"{name} = {self.low >= 0}"
        if self.high == np.inf:
            return f"{name} > {show(self.low)}"
        above = "" if self.low == -np.inf else f"{show(self.low)} < "
        return f"{above}{name} <= {show(self.high)}"


def paths(tree: FlatTree) -> Iterator[tuple[int, dict[int, Condition]]]:
    """Yield each node that training rows reached, in preorder, with each column's condition."""
    stack: list[tuple[int, dict[int, Condition]]] = [(0, {})]
    while stack:
        node, path = stack.pop()
        if tree.weights[node] > 0:
            yield node, path
        test = tree.nodes[node]
        column = int(test["column"])
        for branch in reversed(range(test["n_children"])):
            narrowed = path.get(column, Condition()).after(tree, node, branch)
            stack.append((int(test["first_child"]) + branch, {**path, column: narrowed}))


def leaf_conditions(tree: FlatTree, schema: Schema) -> Iterator[tuple[int, list[str]]]:
    """Yield each leaf that training rows reached, left to right, with its conditions in words."""
    for node, path in paths(tree):
        if tree.nodes[node]["kind"] == LEAF:
            yield node, [condition.words(column, schema) for column, condition in path.items()]


def outcome(tree: FlatTree, node: int, classes: np.ndarray) -> tuple[Label, str]:
    """Return the class that a node predicts, and in words how many of its rows have that class.

    Where weights or shrinkage make the tree's estimate differ from that share, it is added.
    """
    c = int(np.argmax(tree.values[node]))
    estimate = tree.values[node, c]
    if not len(tree.counts):
        return classes[c], f"estimate {estimate:.0%}, weight {_count(tree.weights[node])}"
    hits, n_rows = float(tree.counts[node, c]), float(tree.counts[node].sum(dtype=np.float64))
    words = f"{_count(hits)} of {_count(n_rows)} {'row' if _count(n_rows) == '1' else 'rows'}"
    is_plain = n_rows > 0 and abs(hits / n_rows - estimate) < 0.005
    return classes[c], words if is_plain else f"{words}; estimate {estimate:.0%}"


def _count(n_rows: float) -> str:
    """Return a count, which has a fraction where a row with a gap took several branches."""
    return f"{n_rows:,.0f}" if n_rows >= 10 else f"{n_rows:.2g}"


def rules_text(tree: FlatTree, schema: Schema, classes: np.ndarray) -> str:
    """Return a rule for each leaf, then the definition of each constructed attribute."""
    lines = []
    for leaf, conditions in leaf_conditions(tree, schema):
        label, support = outcome(tree, leaf, classes)
        premise = f"IF {' AND '.join(conditions)} THEN" if conditions else "ALWAYS"
        lines.append(f"{premise} {label} ({support})")
    for slot, terms in groupby(tree.terms, lambda term: int(term["attribute"])):
        lines.append(f"WHERE z{slot + 1} = {_formula(list(terms), schema)}")
    return "\n".join(lines)


def _formula(terms: list[np.void], schema: Schema) -> str:
    parts = []
    for term in terms:
        name = schema.names[term["column"]]
        name = name if term["scores_start"] < 0 else f"score({name})"
        parts.append(f"{term['factor'] * term['scale']:+.4g} * ({name} {-term['centre']:+.6g})")
    return f"|{' '.join(parts)}|" if terms[-1]["absolute"] else " ".join(parts)
