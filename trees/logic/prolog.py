"""Trees and facts as Prolog. Users' names and text are always data, never code."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trees.logic.literals import (
    EXAMPLE,
    ORDERINGS,
    Absent,
    Aggregate,
    Argument,
    Atom,
    Attribute,
    Conjunction,
    Link,
    Literal,
    Var,
)
from trees.logic.stores import Database, FactBase
from trees.logic.tree import Tree

TABLE_SUPPORT = """\
:- dynamic cell/4, link/4, row_time/3.

visible(Main, Example, Table, Row) :-
    row_time(Main, Example, Limit), row_time(Table, Row, Time), Time =< Limit.

summary(Function, Pair, Goal, Result) :-
    findall(Pair, Goal, Found), sort(Found, Distinct), pairs_values(Distinct, Values),
    summarised(Function, Values, Result).

summarised(count, Values, N) :- length(Values, N).
summarised(min, [V|Vs], Min) :- min_list([V|Vs], Min).
summarised(max, [V|Vs], Max) :- max_list([V|Vs], Max).
summarised(sum, [V|Vs], Sum) :- sum_list([V|Vs], Sum).
summarised(mean, [V|Vs], Mean) :- sum_list([V|Vs], Sum), length([V|Vs], N), Mean is Sum / N.
"""
_PREAMBLE = ":- style_check(-singleton).\n"


def plain(value: Any) -> Any:
    """Return a whole float as an integer, as a knowledge base writes it."""
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
    return int(value) if whole else value


def name_of(var: Var) -> str:
    """Return A, B, ... Z, A1, ..."""
    lap, letter = divmod(var.number, 26)
    return f"{chr(ord('A') + letter)}{lap or ''}"


def constant(value: Any) -> str:
    """Return a number exactly, and anything else as a quoted atom in plain ASCII."""
    if isinstance(value, float):
        digits, e, exponent = repr(float(value)).partition("e")
        return f"{digits if '.' in digits else digits + '.0'}{e}{exponent}"
    if type(value) is int:
        return str(value)
    return "'" + re.sub(r"[^ -&(-\[\]-~]", lambda c: f"\\x{ord(c[0]):x}\\", str(value)) + "'"


def term(name: str, args: Sequence[Argument]) -> str:
    """Return a term of a knowledge base."""
    return _call(name, [argument(arg) for arg in args])


def _call(name: str, args: list[str]) -> str:
    return _symbol(name) + (f"({', '.join(args)})" if args else "")


def argument(arg: Argument, prefix: str = "") -> str:
    """Return a variable or a constant of a knowledge base."""
    if isinstance(arg, Var):
        return name_of(arg) if arg == EXAMPLE else prefix + name_of(arg)
    return _symbol(arg) if isinstance(arg, str) else constant(plain(arg))


def _symbol(text: str) -> str:
    return text if re.fullmatch(r"[a-z][A-Za-z0-9_]*", text) else constant(text)


def program(tree: Tree, main: str | None, classes: np.ndarray) -> str:
    """Return ``predicted/2``: a clause a leaf, with its path's successful tests and a cut.

    ``main`` is the examples' table, or None for a knowledge base.
    """
    lines = [_PREAMBLE, _declarations(tree) if main is None else TABLE_SUPPORT]
    labels = classes.tolist()
    for leaf in tree.leaves():
        passed = tuple(literal for test, held in tree.steps(leaf) if held for literal in test)
        goals = list(_Clause(main).goals(passed, ""))
        # The class is bound after the cut, so that asking about a wrong class fails.
        goals += ["!", f"Class = {constant(labels[tree.verdicts[leaf]])}"]
        lines.append("predicted(A, Class) :-\n    " + ",\n    ".join(goals) + ".")
    return "\n".join(lines) + "\n"


def query(test: Conjunction, main: str | None) -> str:
    """Return a conjunction as a goal about the example ``A``."""
    return ", ".join(_Clause(main).goals(test, ""))


def _declarations(tree: Tree) -> str:
    atoms = [each for test in tree.tests for each in test if isinstance(each, Atom | Absent)]
    used = dict.fromkeys((atom.name, len(atom.args)) for atom in atoms)
    return "".join(f":- dynamic(({constant(name)})/{arity}).\n" for name, arity in used)


class _Clause:
    def __init__(self, main: str | None) -> None:
        self.main, self.serial = main, itertools.count(1)

    def goals(self, literals: Conjunction, prefix: str) -> Iterator[str]:
        """Yield goals; ``prefix`` keeps an aggregate's variables apart from the path's."""
        return (self._goal(literal, prefix) for literal in literals)

    def _goal(self, literal: Literal, prefix: str) -> str:
        if isinstance(literal, Link):
            return self._link(literal, prefix)
        if isinstance(literal, Attribute):
            row = argument(literal.row, prefix)
            if literal.op == "missing":
                return "\\+ " + _cell(literal, row, "_")
            if literal.op == "=":
                return _cell(literal, row, constant(literal.value))
            value = f"Value{next(self.serial)}"
            return f"{_cell(literal, row, value)}, {value} {literal.op} {constant(literal.value)}"
        if isinstance(literal, Aggregate):
            return self._aggregate(literal)
        if isinstance(literal, Atom | Absent):
            return self._atom(literal)
        left, right = (
            f"({argument(a)})" if isinstance(a, str) else argument(a) for a in literal.args
        )
        for this, that in ((left, literal.args[1]), (right, literal.args[0])):
            if literal.op not in ORDERINGS and (both := _spellings(that)):
                return "\\+ " * (literal.op != "=") + f"member({this}, {both})"
        guards = f"number({left}), number({right}), " if literal.op in ORDERINGS else ""
        return f"{guards}{left} {literal.op} {right}"

    def _atom(self, atom: Atom | Absent) -> str:
        goals, args = [], [argument(arg) for arg in atom.args]
        for i, arg in enumerate(atom.args):
            if both := _spellings(arg):
                args[i] = f"Value{next(self.serial)}"
                goals.append(f"member({args[i]}, {both})")
        goal = ", ".join([*goals, _call(atom.name, args)])
        return f"\\+ ({goal})" if isinstance(atom, Absent) else goal

    def _link(self, link: Link, prefix: str) -> str:
        old, new = argument(link.old, prefix), argument(link.new, prefix)
        rows = f"{new}, {old}" if link.down else f"{old}, {new}"
        goal = f"link({constant(link.child)}, {constant(link.column)}, {rows})"
        if link.timed:
            goal += f", visible({constant(self.main)}, A, {constant(link.table)}, {new})"
        return goal

    def _aggregate(self, test: Aggregate) -> str:
        n = next(self.serial)
        row, goals = argument(test.row, f"In{n}"), list(self.goals(test.goal, f"In{n}"))
        value = "1" if test.function == "count" else f"Value{n}"
        if test.function != "count":
            goals.append(_cell(test, row, value))
        found = f"summary({test.function}, {row}-{value}, ({', '.join(goals)}), Result{n})"
        return f"{found}, Result{n} {test.op} {constant(test.value)}"


def _spellings(arg: Argument) -> str:
    """Return ``[1, 1.0]`` for a whole number: to us they are one constant, but to Prolog two."""
    return f"[{plain(arg)}, {constant(arg)}]" if isinstance(plain(arg), int) else ""


def _cell(test: Attribute | Aggregate, row: str, value: str) -> str:
    return f"cell({constant(test.table)}, {constant(test.column)}, {row}, {value})"


def facts(store: Database | FactBase, examples: np.ndarray) -> str:
    """Return a store as facts. A table's rows are numbered from 0; a missing cell has no fact."""
    if isinstance(store, Database):
        lines = [":- dynamic cell/4, link/4, row_time/3.", *_table_facts(store)]
        lines += [f"example({row})." for row in examples.tolist()]
    else:
        lines = []
        for (name, arity), rows in store.relations.items():
            lines.append(f":- dynamic(({constant(name)})/{arity}).")
            lines += [term(name, [store.constants[c] for c in row]) + "." for row in rows.tolist()]
        lines += [term("example", [store.constants[code]]) + "." for code in examples]
    return "\n".join(lines) + "\n"


def _table_facts(store: Database) -> Iterator[str]:
    for name, table in store.tables.items():
        for column, (kind, levels, values) in table.columns.items():
            start = f"cell({constant(name)}, {constant(column)}"
            for row, value in _known(values):
                cell = levels[int(value)] if kind == "text" else value
                yield f"{start}, {row}, {constant(cell)})."
    for (child, column), key in store.links.items():
        start = f"link({constant(child)}, {constant(column)}"
        yield from (f"{start}, {r}, {p})." for r, p in enumerate(key.parents.tolist()) if p >= 0)
    for name, table in store.tables.items():
        for row, time in _known(table.time) if table.time is not None else ():
            yield f"row_time({constant(name)}, {row}, {constant(time)})."


def _known(values: np.ndarray) -> Iterator[tuple[int, float]]:
    rows = np.flatnonzero(~np.isnan(values))
    return zip(rows.tolist(), values[rows].tolist(), strict=True)
