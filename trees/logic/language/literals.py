"""What a node can test. Literals name tables, columns and constants, and hold no facts.

``Link``, ``Attribute``, ``Aggregate`` and ``Measured`` speak of tables, where a variable is a row.
``Atom``, ``Compare`` and ``Absent`` speak of Prolog facts, where it stands for a value.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from trees.logic.language.measures import Measure

ORDERINGS = {"<": operator.lt, "=<": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARISONS = (*ORDERINGS, "=", "\\=")
PLAIN_TABLE = "row"  # the name that literals give to a table without links


@dataclass(frozen=True)
class Var:
    """A variable. Those that a candidate would introduce are negative until it is chosen."""

    number: int


EXAMPLE = Var(0)
Constant = str | float
Argument = Var | Constant
Predicate = tuple[str, int]  # a name and an arity


@dataclass(frozen=True)
class Link:
    """Row ``new`` is joined to row ``old`` by ``child.column``, a foreign key to ``parent``.

    ``down`` leads from a parent to its children. A ``timed`` link hides rows that are later than
    the example.
    """

    child: str
    column: str
    parent: str
    down: bool
    timed: bool
    old: Var
    new: Var

    @property
    def table(self) -> str:
        """The table of ``new``."""
        return self.child if self.down else self.parent


@dataclass(frozen=True)
class Attribute:
    """A cell of a row is ``>``, ``=<`` or ``=`` a value, or is ``missing``."""

    table: str
    column: str
    kind: str
    row: Var
    op: str
    value: Constant


@dataclass(frozen=True)
class Aggregate:
    """Compares a summary of the distinct values of ``row`` that satisfy ``goal``.

    The goal shares only the example with the rest of the path, and binds nothing outside itself.
    """

    function: str
    table: str
    column: str
    kind: str
    row: Var
    goal: tuple[Literal, ...]
    op: str
    value: float


@dataclass(frozen=True)
class Measured:
    """A measure of the example, such as a count over a window, is ``>`` or ``=<`` a value."""

    measure: Measure
    op: str
    value: float


@dataclass(frozen=True)
class Call:
    """A predicate with its arguments."""

    name: str
    args: tuple[Argument, ...]

    @property
    def predicate(self) -> Predicate:
        """The name and the arity."""
        return self.name, len(self.args)


class Atom(Call):
    """A fact of this predicate matches the arguments."""


class Absent(Call):
    """No fact matches; variables that are not yet bound match anything."""


@dataclass(frozen=True)
class Compare:
    """Two arguments stand in one of the ``COMPARISONS``. Only numbers are ordered."""

    op: str
    args: tuple[Argument, ...]

    def can_be_solved(self, unbound: set[Var]) -> bool:
        """Tell whether enough is known: only ``=`` can bind an argument, and only one."""
        return sum(arg in unbound for arg in self.args) <= (1 if self.op == "=" else 0)


Literal = Link | Attribute | Aggregate | Measured | Atom | Absent | Compare
Conjunction = tuple[Literal, ...]


def variables(literals: Iterable[Literal]) -> list[Var]:
    """Return the variables that the literals can share with a path, in order of appearance."""
    found: list[Var] = []
    for literal in literals:
        if isinstance(literal, Link):
            found += (literal.old, literal.new)
        elif isinstance(literal, Attribute):
            found.append(literal.row)
        elif not isinstance(literal, Aggregate | Measured):
            found += (arg for arg in literal.args if isinstance(arg, Var))
    return list(dict.fromkeys(found))


def substitute(literals: Iterable[Literal], values: Mapping[Var, Argument]) -> Conjunction:
    """Return the literals with some variables replaced."""
    return tuple(_substituted(literal, values) for literal in literals)


def _substituted(literal: Literal, values: Mapping[Any, Any]) -> Literal:
    if isinstance(literal, Link):
        old, new = literal.old, literal.new
        return replace(literal, old=values.get(old, old), new=values.get(new, new))
    if isinstance(literal, Attribute):
        return replace(literal, row=values.get(literal.row, literal.row))
    if isinstance(literal, Aggregate):
        row = values.get(literal.row, literal.row)
        return replace(literal, row=row, goal=substitute(literal.goal, values))
    if isinstance(literal, Measured):
        return literal
    return replace(literal, args=tuple(values.get(arg, arg) for arg in literal.args))


def calls(literals: Conjunction) -> list[Predicate]:
    """Return the predicates that some literals use."""
    return [each.predicate for each in literals if isinstance(each, Call)]


def bound_after(literals: Conjunction, bound: set[Var]) -> set[Var] | None:
    """Return the variables that are bound at the end, or None if one is needed too early."""
    bound, negated = set(bound), set[Var]()
    for literal in literals:
        free = set(variables([literal])) - bound
        if isinstance(literal, Compare) and not literal.can_be_solved(free):
            return None
        if free & negated:
            return None
        (negated if isinstance(literal, Absent) else bound).update(free)
    return bound
