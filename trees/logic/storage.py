"""A tree as plain lists, and back. Nothing that is read is trusted."""

import math
from dataclasses import fields
from typing import Any

import numpy as np

from trees.data.schema import KINDS
from trees.logic.literals import (
    COMPARISONS,
    EXAMPLE,
    FUNCTIONS,
    Absent,
    Aggregate,
    Atom,
    Attribute,
    Compare,
    Conjunction,
    Link,
    Literal,
    Var,
    variables,
)
from trees.logic.tree import Tree
from trees.model.storage import checked_array, require

_LITERALS = {kind.__name__: kind for kind in (Link, Attribute, Aggregate, Atom, Absent, Compare)}
_TYPES: dict[str, Any] = {"str": str, "bool": bool, "float": float, "Var": Var}
_TYPES |= {"Constant": str | float}
_MISFIT = "a test is malformed"


def dump_tree(tree: Tree) -> dict[str, Any]:
    """Return the tests as lists. An integer in them is a variable; numbers are floats."""
    return {"tests": [_dump(test) for test in tree.tests], "counts": tree.counts}


def _dump(value: Any) -> Any:
    if isinstance(value, Var):
        return value.number
    if isinstance(value, tuple):
        return [_dump(item) for item in value]
    if isinstance(value, Literal):
        return [type(value).__name__, *(_dump(getattr(value, f.name)) for f in fields(value))]
    return value


def restore_tree(stored: dict[str, Any], n_classes: int, main: str | None) -> Tree:
    """Undo ``dump_tree``; ``main`` is the examples' table, or None for a knowledge base."""
    allowed = (Atom, Absent, Compare) if main is None else (Link, Attribute, Aggregate)
    tests = [_conjunction(test, allowed) for test in stored["tests"]]
    counts = checked_array(stored["counts"], np.float64, len(tests), n_classes)
    require((counts >= 0) & (counts < 1e300), "a class weight is not a weight")
    require(counts.sum(axis=1) > 0, "a node has no weight")
    scopes: list[dict[Var, Any]] = [{EXAMPLE: main}]
    for test in tests:
        require(bool(scopes), "its nodes do not form a tree")
        scope = scopes.pop()
        scopes += [scope, _checked_scope(test, scope)] if test else []
    require(not scopes, "its nodes do not form a tree")
    return Tree(tests, counts)


def _conjunction(stored: Any, allowed: tuple[type, ...]) -> Conjunction:
    require(isinstance(stored, list), _MISFIT)
    literals = []
    for name, *values in stored:
        require(_LITERALS.get(name) in allowed, _MISFIT)
        pairs = zip(fields(_LITERALS[name]), values, strict=True)
        literals.append(_LITERALS[name](*(_field(f.name, f.type, value) for f, value in pairs)))
    return tuple(literals)


def _field(name: str, kind: Any, value: Any) -> Any:
    if name == "goal":
        return _conjunction(value, (Link, Attribute))
    if name == "args":
        require(isinstance(value, list), _MISFIT)
        return tuple(_field("", "Var" if type(a) is int else "Constant", a) for a in value)
    value = Var(value) if type(value) is int and value >= 0 else value
    require(isinstance(value, _TYPES[kind]), _MISFIT)
    require(not isinstance(value, float) or math.isfinite(value), "a threshold is not a number")
    return value


def _checked_scope(test: Conjunction, outer: dict[Var, Any]) -> dict[Var, Any]:
    """Return the variables bound after a test, with their tables, if it uses only bound ones."""
    scope = dict(outer)
    for each in test:
        if isinstance(each, Link):
            require(each.old in scope and each.new not in scope, _MISFIT)
            require(scope[each.old] == (each.parent if each.down else each.child), _MISFIT)
            scope[each.new] = each.table
        elif isinstance(each, Attribute):
            require(scope.get(each.row) == each.table and each.kind in KINDS, _MISFIT)
            ops = ("=", "missing") if isinstance(each.value, str) else (">", "=<")
            require(each.op in ops, _MISFIT)
        elif isinstance(each, Aggregate):
            inner = _checked_scope(each.goal, {EXAMPLE: scope[EXAMPLE]})
            require(inner.get(each.row) == each.table and each.kind in KINDS, _MISFIT)
            require(each.function in FUNCTIONS and each.op in (">", "=<"), _MISFIT)
        elif isinstance(each, Atom):
            scope |= dict.fromkeys(variables([each]))
        elif isinstance(each, Compare):
            free = [arg for arg in each.args if isinstance(arg, Var) and arg not in scope]
            require(each.op in COMPARISONS and len(each.args) == 2, _MISFIT)
            require(len(free) <= (each.op == "="), _MISFIT)
            scope |= dict.fromkeys(free)
    return scope
