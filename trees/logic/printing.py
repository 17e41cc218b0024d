"""Trees, rules and the reasons for a prediction, for people to read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trees.data.schema import Schema
from trees.logic import prolog
from trees.logic.bindings import aggregated_rows
from trees.logic.examples import ROW, Examples
from trees.logic.literals import (
    EXAMPLE,
    Absent,
    Aggregate,
    Atom,
    Attribute,
    Conjunction,
    Link,
    Literal,
    substitute,
    variables,
)
from trees.logic.paths import Path
from trees.logic.prolog import name_of
from trees.logic.stores import FactBase
from trees.logic.tree import Tree

MAX_INDENT = 40
Steps = list[tuple[Conjunction, bool]]


@dataclass(frozen=True)
class Justification:
    """Why an example got its class.

    ``conjunction`` is what succeeded on its path, and ``rule`` adds what failed. ``witnesses``
    gives one solution: ``(table, key)`` for each variable, or its value in a knowledge base.
    For each aggregate, under its text, it gives the table and the keys of all the rows summarised.
    ``facts`` are the matching facts of a knowledge base.
    """

    label: Any
    probability: float
    conjunction: str
    rule: str
    witnesses: dict[str, Any]
    facts: tuple[str, ...]


def describe(test: Conjunction) -> str:
    """Return a conjunction in words."""
    return " and ".join(map(_literal, test)) or "true"


def _literal(literal: Literal) -> str:
    if isinstance(literal, Link):
        old, new = name_of(literal.old), name_of(literal.new)
        how = f"of {old}" if literal.down else f"named by {old}"
        return f"{new} in {literal.table} {how} ({literal.column})"
    if isinstance(literal, Attribute):
        flat = literal.table == ROW and literal.row == EXAMPLE
        cell = literal.column if flat else f"{name_of(literal.row)}.{literal.column}"
        if literal.op == "missing":
            return f"{cell} is missing"
        if literal.kind == "flag":
            return f"{cell} is {literal.op == '>'}"
        return f"{cell} = {literal.value!r}" if literal.op == "=" else f"{cell} {_bound(literal)}"
    if isinstance(literal, Aggregate):
        what = name_of(literal.row) + ("" if literal.function == "count" else f".{literal.column}")
        return f"{literal.function}({what}: {describe(literal.goal)}) {_bound(literal)}"
    if isinstance(literal, Atom | Absent):
        return "not " * isinstance(literal, Absent) + prolog.term(literal.name, literal.args)
    return f" {literal.op} ".join(map(prolog.argument, literal.args))


def _bound(test: Attribute | Aggregate) -> str:
    shown = Schema(("",), (test.kind,), (None,), named=False).show(0, float(test.value))
    return f"{'>' if test.op == '>' else '<='} {shown}"


def _outcome(tree: Tree, leaf: int, classes: np.ndarray) -> str:
    c, counts = tree.verdicts[leaf], tree.counts[leaf]
    return f"{classes[c]} [{counts[c]:g}/{counts.sum():g}, p={tree.probabilities[leaf, c]:.3f}]"


def tree_text(tree: Tree, classes: np.ndarray) -> str:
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


def rules_text(tree: Tree, classes: np.ndarray, only: int | None) -> str:
    """Return a rule for each leaf, or each leaf of one class. Each rule is true on its own."""
    return "\n".join(
        "IF   " + "\nAND  ".join(_conditions(tree.steps(leaf))) + "\n"
        f"THEN {_outcome(tree, leaf, classes)}\n"
        for leaf in tree.leaves()
        if only is None or tree.verdicts[leaf] == only
    )


def _conditions(steps: Steps) -> list[str]:
    """A failed test denies itself together with the earlier literals that it is connected to."""
    conditions: list[str] = []
    passed: Conjunction = ()
    for test, held in steps:
        if held:
            passed += test
        conditions.append(describe(test) if held else f"not ({describe(_closure(passed, test))})")
    return conditions or ["true"]


def _closure(passed: Conjunction, test: Conjunction) -> Conjunction:
    shared, size = set(variables(test)) - {EXAMPLE}, 0
    joined: Conjunction = ()
    while len(shared) > size:
        size = len(shared)
        joined = tuple(literal for literal in passed if shared.intersection(variables([literal])))
        shared |= set(variables(joined)) - {EXAMPLE}
    return joined + test


def justify(tree: Tree, leaf: int, example: Examples, classes: np.ndarray) -> Justification:
    """Solve one example's path again, and report its first solution."""
    steps, store = tree.steps(leaf), example.store
    path, passed = Path.start(store, example.codes), [test for test, held in steps if held]
    for test in passed:
        path = path.extend(test, np.zeros(1, dtype=np.int32))[1]
    literals = tuple(literal for test in passed for literal in test)
    witnesses, facts = _witnesses(store, example.codes, literals, path.first_solution())
    c = tree.verdicts[leaf]
    label, probability = classes.tolist()[c], float(tree.probabilities[leaf, c])
    rule = " and ".join(_conditions(steps))
    return Justification(label, probability, describe(literals), rule, witnesses, facts)


def _witnesses(
    store: Any, keys: np.ndarray, literals: Conjunction, solution: dict[Any, int]
) -> tuple[dict[str, Any], tuple[str, ...]]:
    if isinstance(store, FactBase):
        values = {var: store.constants[code] for var, code in solution.items()}
        ground = substitute([each for each in literals if isinstance(each, Atom)], values)
        return {name_of(v): prolog.plain(x) for v, x in values.items()}, tuple(
            map(_literal, ground)
        )
    tables = {EXAMPLE: store.main} | {e.new: e.table for e in literals if isinstance(e, Link)}
    found = {
        name_of(var): (table, store.tables[table].labels[[solution[var]]].tolist()[0])
        for var, table in tables.items()
    }
    for each in literals:
        if isinstance(each, Aggregate):
            rows = aggregated_rows(store, keys, each).columns[each.row]
            found[_literal(each)] = each.table, store.tables[each.table].labels[rows].tolist()
    return found, ()
