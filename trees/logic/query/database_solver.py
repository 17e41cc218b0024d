"""Solving literals on linked tables."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from trees.logic.language import literals as lang
from trees.logic.language.aggregates import summarise
from trees.logic.query.bindings import Bindings
from trees.logic.query.database import Database
from trees.logic.query.measuring import Measurer


def solve_linked(
    store: Database, tables: dict[lang.Var, Bindings], literals: Sequence[lang.Literal]
) -> dict[lang.Var, Bindings]:
    """Solve a conjunction on linked tables without ever multiplying its branches.

    Each variable hangs on one earlier variable, so they form a tree, and each gets a table of its
    rows beside that parent's. After a pass up the tree and one down (Yannakakis's algorithm), a
    row remains just if it is part of a whole solution. ``tables`` starts with the example's.
    """
    tables = dict(tables)
    for literal in literals:
        if isinstance(literal, lang.Link):
            tables[literal.new] = _link(store, tables[literal.old].project([literal.old]), literal)
        else:
            var = literal.row if isinstance(literal, lang.Attribute) else lang.EXAMPLE
            tables[var] = solve_literal(store, tables[var], literal)
    edges = [(list(table.columns)[-2], var) for var, table in tables.items() if var != lang.EXAMPLE]
    for parent, child in reversed(edges):
        tables[parent] = tables[parent].matching(tables[child], parent)
    for parent, child in edges:
        tables[child] = tables[child].matching(tables[parent], parent)
    return tables


def solve_literal(store: Database, bindings: Bindings, literal: lang.Literal) -> Bindings:
    """Return every extension of ``bindings`` that satisfies one literal."""
    if isinstance(literal, lang.Link):
        return _link(store, bindings, literal)
    if isinstance(literal, lang.Attribute):
        return _attribute(store, bindings, literal)
    if isinstance(literal, lang.Measured):
        values = Measurer(store, bindings.columns[lang.EXAMPLE]).values(literal.measure)
        return bindings.take(lang.ORDERINGS[literal.op](values, literal.value))
    return _aggregate(store, bindings, cast(lang.Aggregate, literal))


def _link(store: Database, bindings: Bindings, link: lang.Link) -> Bindings:
    """Follow a foreign key. This is where time hides a row from a variable."""
    key = store.foreign_key(link.child, link.column, link.parent)
    store.check_timed(link.table, link.timed)
    old, time = bindings.columns[link.old], store.table(link.table).time
    if link.down:
        left, rows = key.children.join(old, len(bindings.columns) + 1)
    else:
        left = np.flatnonzero(key.parents[old] >= 0)
        rows = key.parents[old[left]]
    if time is not None and (own := store.tables[store.main].time) is not None:
        visible = time[rows] <= own[bindings.columns[lang.EXAMPLE]][left]
        left, rows = left[visible], rows[visible]
    return bindings.take(left).bind({link.new: rows})


def _attribute(store: Database, bindings: Bindings, test: lang.Attribute) -> Bindings:
    column = store.column(test.table, test.column, test.kind)
    values = column.values[bindings.columns[test.row]]
    if test.op == "missing":
        return bindings.take(np.isnan(values))
    if test.op == "=":
        return bindings.take(values == column.code(str(test.value)))
    return bindings.take(lang.ORDERINGS[test.op](values, test.value))


def aggregated_rows(store: Database, keys: np.ndarray, test: lang.Aggregate) -> Bindings:
    """Return the rows that an aggregate summarises, for the examples with these keys."""
    start = Bindings.start(keys, np.arange(len(keys)))
    return solve_linked(store, {lang.EXAMPLE: start}, test.goal)[test.row].project([test.row])


def _aggregate(store: Database, bindings: Bindings, test: lang.Aggregate) -> Bindings:
    rows = aggregated_rows(store, bindings.columns[lang.EXAMPLE], test)
    if test.function == "count":
        summary = np.bincount(rows.example, minlength=len(bindings))
    else:
        values = store.column(test.table, test.column, test.kind).values[rows.columns[test.row]]
        summary = summarise(test.function, rows.example, values, len(bindings))
    return bindings.take(lang.ORDERINGS[test.op](summary, test.value))
