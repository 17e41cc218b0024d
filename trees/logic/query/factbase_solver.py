"""Solving literals on Prolog facts."""

from typing import cast

import numpy as np

from trees.logic.language import literals as lang
from trees.logic.query.bindings import Bindings
from trees.logic.query.factbase import FactBase


def solve(store: FactBase, bindings: Bindings, literals: lang.Conjunction) -> Bindings:
    """Return every extension of ``bindings`` that satisfies the literals."""
    for literal in literals:
        if isinstance(literal, lang.Atom):
            matched, new = _match_facts(store, bindings, literal)
            bindings = bindings.take(matched).bind(new)
        elif isinstance(literal, lang.Absent):
            matched, _ = _match_facts(store, bindings, literal)
            bindings = bindings.take(np.bincount(matched, minlength=len(bindings)) == 0)
        else:
            bindings = _compare(store, bindings, cast(lang.Compare, literal))
    return bindings


def _match_facts(
    store: FactBase, bindings: Bindings, atom: lang.Call
) -> tuple[np.ndarray, dict[lang.Var, np.ndarray]]:
    """Return the solution that each match extends, and the values of the new variables."""
    free = {i: a for i, a in enumerate(atom.args) if isinstance(a, lang.Var)}
    free = {i: a for i, a in free.items() if a not in bindings.columns}
    given = {i: _codes(store, bindings, a) for i, a in enumerate(atom.args) if i not in free}
    index, keys = store.look_up(atom.predicate, given, len(bindings))
    left, rows = index.join(keys, len(bindings.columns) + len(free))
    facts, agree = store.relation(atom.predicate), np.ones(len(rows), dtype=bool)
    new: dict[lang.Var, np.ndarray] = {}
    for i, var in free.items():
        codes = facts[rows, i]
        agree &= new.setdefault(var, codes) == codes
    return left[agree], {var: codes[agree] for var, codes in new.items()}


def _compare(store: FactBase, bindings: Bindings, test: lang.Compare) -> Bindings:
    if test.op in lang.ORDERINGS:
        left, right = (_numbers(store, bindings, arg) for arg in test.args)
        return bindings.take(lang.ORDERINGS[test.op](left, right))
    for this, that in (test.args, test.args[::-1]):
        if isinstance(this, lang.Var) and this not in bindings.columns:
            return bindings.bind({this: _codes(store, bindings, that)})
    if any(isinstance(arg, lang.Var) for arg in test.args):
        equal = np.equal(*(_codes(store, bindings, arg) for arg in test.args))
    else:
        equal = np.full(len(bindings), test.args[0] == test.args[1])
    return bindings.take(equal == (test.op == "="))


def _codes(store: FactBase, bindings: Bindings, arg: lang.Argument) -> np.ndarray:
    if isinstance(arg, lang.Var):
        return bindings.columns[arg]
    return np.full(len(bindings), store.codes.get(arg, -1))


def _numbers(store: FactBase, bindings: Bindings, arg: lang.Argument) -> np.ndarray:
    if isinstance(arg, lang.Var):
        return store.numbers[bindings.columns[arg]]
    return np.full(len(bindings), np.nan if isinstance(arg, str) else arg)
