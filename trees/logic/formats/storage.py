"""A tree as plain lists, and back. Nothing that is read is trusted."""

import math
from dataclasses import fields
from typing import Any

import numpy as np

from trees.data.schema import KINDS
from trees.logic.formats.measure_storage import dump_measure, restore_measure
from trees.logic.language import literals as lang
from trees.logic.language.aggregates import FUNCTIONS
from trees.logic.language.measures import Measure
from trees.logic.learn.tree import LogicalTree
from trees.model.storage import checked_array, require
from trees.typing import State

_ON_TABLES = (lang.Link, lang.Attribute, lang.Aggregate, lang.Measured)
ON_FACTS = (lang.Atom, lang.Absent, lang.Compare)
_LITERALS = {kind.__name__: kind for kind in _ON_TABLES + ON_FACTS}
_TYPES: dict[str, Any] = {"str": str, "bool": bool, "float": float, "Var": lang.Var}
_TYPES |= {"Constant": str | float}
_MISFIT = "a test is malformed"
_Scope = dict[lang.Var, str | None]  # the bound variables, each with its table


def dump_tree(tree: LogicalTree) -> State:
    """Return the tests as lists. An integer in them is a variable; numbers are floats."""
    return {"tests": [dump_term(test) for test in tree.tests], "counts": tree.counts}


def dump_term(value: object) -> object:
    if isinstance(value, lang.Var):
        return value.number
    if isinstance(value, Measure):
        return dump_measure(value)
    if isinstance(value, tuple):
        return [dump_term(item) for item in value]
    if isinstance(value, lang.Literal):
        return [type(value).__name__, *(dump_term(getattr(value, f.name)) for f in fields(value))]
    return value


def restore_tree(stored: State, n_classes: int, main: str | None) -> LogicalTree:
    """Undo ``dump_tree``; ``main`` is the examples' table, or None for a knowledge base."""
    allowed = ON_FACTS if main is None else _ON_TABLES
    tests = [restore_conjunction(test, allowed, main) for test in stored["tests"]]
    counts = checked_array(stored["counts"], np.float64, len(tests), n_classes)
    require((counts >= 0) & (counts < 1e300), "a class weight is not a weight")
    require(counts.sum(axis=1) > 0, "a node has no weight")
    scopes: list[_Scope] = [{lang.EXAMPLE: main}]
    for test in tests:
        require(bool(scopes), "its nodes do not form a tree")
        scope = scopes.pop()
        scopes += [scope, checked_scope(test, scope)] if test else []
    require(not scopes, "its nodes do not form a tree")
    return LogicalTree(tests, counts)


def restore_conjunction(
    stored: Any, allowed: tuple[type, ...], main: str | None = None
) -> lang.Conjunction:
    require(isinstance(stored, list), _MISFIT)
    literals = []
    for name, *values in stored:
        require(_LITERALS.get(name) in allowed, _MISFIT)
        pairs = zip(fields(_LITERALS[name]), values, strict=True)
        literals.append(
            _LITERALS[name](*(_field(f.name, f.type, value, main) for f, value in pairs))
        )
    return tuple(literals)


def _field(name: str, kind: Any, value: Any, main: str | None = None) -> Any:
    if name == "measure":
        return restore_measure(value, main)
    if name == "goal":
        return restore_conjunction(value, (lang.Link, lang.Attribute))
    if name == "args":
        require(isinstance(value, list), _MISFIT)
        return tuple(_field("", "Var" if type(a) is int else "Constant", a) for a in value)
    value = lang.Var(value) if type(value) is int and value >= 0 else value
    require(isinstance(value, _TYPES[kind]), _MISFIT)
    require(not isinstance(value, float) or math.isfinite(value), "a threshold is not a number")
    return value


def checked_scope(test: lang.Conjunction, outer: _Scope) -> _Scope:
    """Return the variables bound after a test, with their tables, if it uses only bound ones."""
    scope = dict(outer)
    for each in test:
        if isinstance(each, lang.Link):
            require(each.old in scope and each.new not in scope, _MISFIT)
            require(scope[each.old] == (each.parent if each.down else each.child), _MISFIT)
            scope[each.new] = each.table
        elif isinstance(each, lang.Attribute):
            require(scope.get(each.row) == each.table and each.kind in KINDS, _MISFIT)
            ops = ("=", "missing") if isinstance(each.value, str) else (">", "=<")
            require(each.op in ops, _MISFIT)
        elif isinstance(each, lang.Aggregate):
            inner = checked_scope(each.goal, {lang.EXAMPLE: scope[lang.EXAMPLE]})
            require(inner.get(each.row) == each.table and each.kind in KINDS, _MISFIT)
            require(each.function in FUNCTIONS and each.op in (">", "=<"), _MISFIT)
        elif isinstance(each, lang.Measured):
            require(each.op in (">", "=<"), _MISFIT)
        elif isinstance(each, lang.Atom):
            scope |= dict.fromkeys(lang.variables([each]))
        elif isinstance(each, lang.Compare):
            free = set(lang.variables([each])) - scope.keys()
            require(each.op in lang.COMPARISONS and len(each.args) == 2, _MISFIT)
            require(each.can_be_solved(free), _MISFIT)
            scope |= dict.fromkeys(free)
    return scope
