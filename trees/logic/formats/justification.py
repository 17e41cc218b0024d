"""The rule and the rows behind one prediction."""

from dataclasses import dataclass

import numpy as np

from trees.logic.formats.text import conditions
from trees.logic.language.literals import (
    EXAMPLE,
    Aggregate,
    Atom,
    Conjunction,
    Link,
    Measured,
    substitute,
)
from trees.logic.language.measures import Summary
from trees.logic.language.notation import describe, name_of, plain
from trees.logic.learn.tree import LogicalTree
from trees.logic.query.database import Database
from trees.logic.query.database_solver import aggregated_rows
from trees.logic.query.measuring import Measurer
from trees.logic.query.paths import SolvedPath, Store
from trees.typing import Label


@dataclass(frozen=True)
class Justification:
    """Why an example got its class.

    ``conjunction`` is what succeeded on its path, and ``rule`` adds what failed. ``witnesses``
    gives one solution: ``(table, key)`` for each variable, or its value in a knowledge base.
    For each aggregate or summary, under its text, it gives the table and the keys of all its rows.
    ``facts`` are the matching facts of a knowledge base.
    """

    label: Label
    probability: float
    conjunction: str
    rule: str
    witnesses: dict[str, object]
    facts: tuple[str, ...]


def justify(
    tree: LogicalTree, leaf: int, store: Store, key: np.ndarray, classes: np.ndarray
) -> Justification:
    """Solve the path of the one example in ``key`` again, and report its first solution."""
    path, literals = SolvedPath.start(store, key), tree.passed(leaf)
    for test, held in tree.steps(leaf):
        if held:
            _, path = path.extend(test, np.zeros(1, dtype=np.int32))
    if isinstance(store, Database):
        witnesses, facts = _witness_rows(store, path, literals), []
    else:
        values = {var: store.constants[code] for var, code in path.first_solution().items()}
        witnesses = {name_of(var): plain(value) for var, value in values.items()}
        facts = [describe((e,)) for e in substitute(literals, values) if isinstance(e, Atom)]
    c = tree.predictions[leaf]
    label, probability = classes.tolist()[c], float(tree.probabilities[leaf, c])
    rule = " and ".join(conditions(tree, leaf))
    return Justification(label, probability, describe(literals), rule, witnesses, tuple(facts))


def _witness_rows(store: Database, path: SolvedPath, literals: Conjunction) -> dict[str, object]:
    solution, found = path.first_solution(), dict[str, object]()
    tables = {EXAMPLE: store.main} | {e.new: e.table for e in literals if isinstance(e, Link)}
    for var, table in tables.items():
        found[name_of(var)] = table, store.tables[table].row_names[[solution[var]]].tolist()[0]
    for each in literals:
        if isinstance(each, Aggregate):
            rows = aggregated_rows(store, path.keys, each).columns[each.row]
            found[describe((each,))] = each.table, store.tables[each.table].row_names[rows].tolist()
        elif isinstance(each, Measured) and isinstance(summary := each.measure, Summary):
            rows, table = Measurer(store, path.keys).witnesses(summary, 0), summary.source.table
            found[describe((each,))] = table, store.tables[table].row_names[rows].tolist()
    return found
