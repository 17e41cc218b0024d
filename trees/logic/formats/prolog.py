"""Trees and facts as Prolog. Users' names and text are always data, never code."""

import itertools
from collections.abc import Iterator

import numpy as np

from trees.logic.formats.prolog_measures import MEASURE_SUPPORT, term
from trees.logic.language import literals as lang
from trees.logic.language.notation import argument, compound, constant, fact, plain
from trees.logic.learn.tree import LogicalTree
from trees.logic.query.database import Database
from trees.logic.query.paths import Store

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


def program(tree: LogicalTree, main: str | None, classes: np.ndarray) -> str:
    """Return ``predicted/2``: a clause a leaf, with its path's successful tests and a cut.

    ``main`` is the examples' table, or None for a knowledge base.
    """
    lines = [_PREAMBLE, _declarations(tree) if main is None else TABLE_SUPPORT]
    if any(isinstance(each, lang.Measured) for test in tree.tests for each in test):
        lines.append(MEASURE_SUPPORT)
    labels = classes.tolist()
    for leaf in tree.leaves():
        goals = _GoalWriter(main).goals(tree.passed(leaf))
        # The class is bound after the cut, so that asking about a wrong class fails.
        goals += ["!", f"Class = {constant(labels[tree.predictions[leaf]])}"]
        lines.append("predicted(A, Class) :-\n    " + ",\n    ".join(goals) + ".")
    return "\n".join(lines) + "\n"


def query(test: lang.Conjunction, main: str | None) -> str:
    """Return a conjunction as a goal about the example ``A``."""
    return ", ".join(_GoalWriter(main).goals(test))


def _declarations(tree: LogicalTree) -> str:
    used = dict.fromkeys(predicate for test in tree.tests for predicate in lang.calls(test))
    return "".join(f":- dynamic(({constant(name)})/{arity}).\n" for name, arity in used)


class _GoalWriter:
    def __init__(self, main: str | None) -> None:
        self.main, self.serial = main, itertools.count(1)

    def goals(self, literals: lang.Conjunction, prefix: str = "") -> list[str]:
        """Return goals; ``prefix`` keeps an aggregate's variables apart from the path's."""
        return [self._goal(literal, prefix) for literal in literals]

    def _goal(self, literal: lang.Literal, prefix: str) -> str:
        if isinstance(literal, lang.Link):
            return self._link(literal, prefix)
        if isinstance(literal, lang.Attribute):
            row = argument(literal.row, prefix)
            if literal.op == "missing":
                return "\\+ " + _cell(literal, row, "_")
            if literal.op == "=":
                return _cell(literal, row, constant(literal.value))
            value = f"Value{next(self.serial)}"
            return f"{_cell(literal, row, value)}, {value} {literal.op} {constant(literal.value)}"
        if isinstance(literal, lang.Aggregate):
            return self._aggregate(literal)
        if isinstance(literal, lang.Measured):
            value = f"Value{next(self.serial)}"
            found = f"measure({constant(self.main)}, A, {term(literal.measure)}, {value})"
            return f"{found}, {value} {literal.op} {constant(literal.value)}"
        if isinstance(literal, lang.Call):
            return self._atom(literal)
        left, right = (
            f"({argument(a)})" if isinstance(a, str) else argument(a) for a in literal.args
        )
        for this, that in ((left, literal.args[1]), (right, literal.args[0])):
            if literal.op not in lang.ORDERINGS and (both := _spellings(that)):
                return "\\+ " * (literal.op != "=") + f"member({this}, {both})"
        guards = f"number({left}), number({right}), " if literal.op in lang.ORDERINGS else ""
        return f"{guards}{left} {literal.op} {right}"

    def _atom(self, atom: lang.Call) -> str:
        goals, args = [], [argument(arg) for arg in atom.args]
        for i, arg in enumerate(atom.args):
            if both := _spellings(arg):
                args[i] = f"Value{next(self.serial)}"
                goals.append(f"member({args[i]}, {both})")
        goal = ", ".join([*goals, compound(atom.name, args)])
        return f"\\+ ({goal})" if isinstance(atom, lang.Absent) else goal

    def _link(self, link: lang.Link, prefix: str) -> str:
        old, new = argument(link.old, prefix), argument(link.new, prefix)
        rows = f"{new}, {old}" if link.down else f"{old}, {new}"
        goal = f"link({constant(link.child)}, {constant(link.column)}, {rows})"
        if link.timed:
            goal += f", visible({constant(self.main)}, A, {constant(link.table)}, {new})"
        return goal

    def _aggregate(self, test: lang.Aggregate) -> str:
        n = next(self.serial)
        row, goals = argument(test.row, f"In{n}"), self.goals(test.goal, f"In{n}")
        value = "1" if test.function == "count" else f"Value{n}"
        if test.function != "count":
            goals.append(_cell(test, row, value))
        found = f"summary({test.function}, {row}-{value}, ({', '.join(goals)}), Result{n})"
        return f"{found}, Result{n} {test.op} {constant(test.value)}"


def _spellings(arg: lang.Argument) -> str:
    """Return ``[1, 1.0]`` for a whole number: to us they are one constant, but to Prolog two."""
    whole = not isinstance(arg, lang.Var) and isinstance(number := plain(arg), int)
    return f"[{number}, {constant(arg)}]" if whole else ""


def _cell(test: lang.Attribute | lang.Aggregate, row: str, value: str) -> str:
    return f"cell({constant(test.table)}, {constant(test.column)}, {row}, {value})"


def facts(store: Store, examples: np.ndarray) -> str:
    """Return a store as facts. A table's rows are numbered from 0; a missing cell has no fact."""
    if isinstance(store, Database):
        lines = [
            ":- dynamic cell/4, new_level/4, link/4, row_time/3, timed/1.",
            *_table_facts(store),
        ]
        lines += [f"example({row})." for row in examples.tolist()]
    else:
        lines = []
        for (name, arity), rows in store.relations.items():
            lines.append(f":- dynamic(({constant(name)})/{arity}).")
            lines += [fact(name, [store.constants[c] for c in row]) + "." for row in rows.tolist()]
        lines += [fact("example", [store.constants[code]]) + "." for code in examples]
    return "\n".join(lines) + "\n"


def _table_facts(store: Database) -> Iterator[str]:
    columns = [
        (name, *each) for name, table in store.tables.items() for each in table.columns.items()
    ]
    if store.log and store.log.labels:
        columns += [(store.main, *each) for each in store.log.labels.columns.items()]
    for name, column, (kind, levels, values, _) in columns:
        start = f"cell({constant(name)}, {constant(column)}"
        for row, value in _known(values):
            cell = levels[int(value)] if kind == "text" else value
            yield f"{start}, {row}, {constant(cell)})."
    for name, column, (_, levels, _, identities) in columns:
        start = f"new_level({constant(name)}, {constant(column)}"
        for row, code in _known(identities) if identities is not None else ():
            if code >= len(levels):
                yield f"{start}, {row}, {int(code)})."
    for (child, column), key in store.links.items():
        start = f"link({constant(child)}, {constant(column)}"
        yield from (f"{start}, {r}, {p})." for r, p in enumerate(key.parents.tolist()) if p >= 0)
    yield from (f"timed({constant(k)})." for k, v in store.tables.items() if v.time is not None)
    for name, table in store.tables.items():
        for row, time in _known(table.time) if table.time is not None else ():
            yield f"row_time({constant(name)}, {row}, {constant(time)})."


def _known(values: np.ndarray) -> Iterator[tuple[int, float]]:
    rows = np.flatnonzero(~np.isnan(values))
    return zip(rows.tolist(), values[rows].tolist(), strict=True)
