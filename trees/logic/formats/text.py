"""A tree and its rules, for people to read."""

import numpy as np

from trees.logic.language.literals import (
    EXAMPLE,
    Aggregate,
    Atom,
    Attribute,
    Compare,
    Conjunction,
    Link,
    Measured,
    variables,
)
from trees.logic.language.measure_words import words
from trees.logic.language.notation import describe
from trees.logic.learn.tree import LogicalTree

MAX_INDENT = 40


def _outcome(tree: LogicalTree, leaf: int, classes: np.ndarray) -> str:
    c, counts = tree.predictions[leaf], tree.counts[leaf]
    return f"{classes[c]} [{counts[c]:g}/{counts.sum():g}, p={tree.probabilities[leaf, c]:.3f}]"


def tree_text(tree: LogicalTree, classes: np.ndarray) -> str:
    """Return the tree, a node a line. Very deep lines give their depth in place of more indent."""
    lines, depths = [], [0] * len(tree.tests)
    for node, test in enumerate(tree.tests):
        start = ""
        if node:
            depth = depths[node] = depths[tree.parents[node]] + 1
            start = "|   " * min(depth - 1, MAX_INDENT) + f"({depth}) " * (depth > MAX_INDENT)
            start += "yes: " if node == tree.parents[node] + 1 else "no:  "
        lines.append(start + (f"{describe(test)} ?" if test else _outcome(tree, node, classes)))
    return "\n".join(lines)


def rules_text(tree: LogicalTree, classes: np.ndarray, only: int | None) -> str:
    """Return a rule for each leaf, or each leaf of one class. Each rule is true on its own."""
    return "\n".join(
        "IF   " + "\nAND  ".join(conditions(tree, leaf)) + "\n"
        f"THEN {_outcome(tree, leaf, classes)}\n"
        for leaf in tree.leaves()
        if only is None or tree.predictions[leaf] == only
    )


def conditions(tree: LogicalTree, leaf: int) -> list[str]:
    """Return a leaf's rule. A failed test is denied with the earlier literals connected to it."""
    found: list[str] = []
    passed: Conjunction = ()
    for test, held in tree.steps(leaf):
        if held:
            passed += test
        found.append(describe(test) if held else f"not ({describe(closure(passed, test))})")
    return found or ["true"]


def closure(passed: Conjunction, test: Conjunction) -> Conjunction:
    """Return a test after those of the passed literals that it is connected to."""
    shared, size = set(variables(test)) - {EXAMPLE}, 0
    joined: Conjunction = ()
    while len(shared) > size:
        size = len(shared)
        joined = tuple(literal for literal in passed if shared.intersection(variables([literal])))
        shared |= set(variables(joined)) - {EXAMPLE}
    return joined + test


def subject_of(path: Conjunction, *, qualified: bool) -> str:
    """Name what the last literal tests. A comparison tests the predicate that gave its value."""
    literal = path[-1]
    if isinstance(literal, Measured):
        return words(literal.measure)
    if isinstance(literal, Compare):
        compared = set(variables([literal]))
        sources = (e for e in path if isinstance(e, Atom) and compared.intersection(e.args))
        literal = next(sources, literal)
    if isinstance(literal, Aggregate) and literal.function == "count":
        literal = literal.goal[-1]
    if isinstance(literal, Attribute | Aggregate):
        return f"{literal.table}.{literal.column}" if qualified else literal.column
    return literal.table if isinstance(literal, Link) else getattr(literal, "name", "comparison")
