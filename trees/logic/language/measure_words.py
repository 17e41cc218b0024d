"""Measures in words, which are also the names of their columns."""

import math

from trees.data.schema import Schema
from trees.logic.language.durations import in_words
from trees.logic.language.measures import ROW, Cell, Condition, Measure, Property, Source, Summary


def words(measure: Measure) -> str:
    """Return, say, "amount / mean amount of this card's rows in the last 30 days"."""
    return _property(measure) if isinstance(measure, Property) else _summary(measure)


def limit(kind: str, op: str, value: float) -> str:
    """Return a comparison with a value of a column of this kind."""
    shown = Schema(("",), (kind,), (None,), named=False).show(0, value)
    return f"{'>' if op == '>' else '<='} {shown}"


def _property(own: Property) -> str:
    name = _cell(own.cell)
    if own.function == "age":
        return f"{own.unit or 'time'} since {name}"
    return name if own.function == "value" else f"{own.function} of {name}"


def _summary(summary: Summary) -> str:
    function, conditions = summary.function, list(map(_condition, summary.conditions))
    what = "" if summary.cell is None else _cell(summary.cell)
    if function == "share":
        start = f"share with {conditions.pop()} of"
    elif function.startswith("since"):
        start = f"{summary.unit or 'time'} since the {function.split()[1]} of"
    else:
        start = f"{function} {what} of" if what else f"{function} of"
    own = f"{what} {summary.against} " if summary.against else ""
    met = f" with {' and '.join(conditions)}" if conditions else ""
    return f"{own}{start} {_rows(summary.source)}{met}{_period(summary)}"


def _rows(source: Source) -> str:
    (own, theirs), *others = source.matches
    rows = "earlier rows" if source.own_table else source.table
    if own.path:
        rows = f"this {_cell(own)}'s {rows}"
    route = [step.column for step in theirs.path]
    if route != [step.column for step in own.path[-1:]] and own.path != theirs.path:
        rows += f" (by {', '.join(route)})"
    return rows + "".join(f" with this {_cell(match.own)}" for match in others)


def _period(summary: Summary) -> str:
    dated = bool(summary.unit)
    ago = in_words(summary.delay, dated)
    if math.isinf(summary.window):
        return f", up to {ago} ago" if summary.delay else ""
    length = in_words(summary.window, dated)
    if summary.delay:
        return f" in the {length} up to {ago} ago"
    return f" in the last {length.removeprefix('1 ')}"


def _cell(cell: Cell) -> str:
    """Name a cell by the links that lead to it, as ``account_id.district_id.population``."""
    own = [] if cell.kind == ROW else [cell.column]
    return ".".join([*(step.column for step in cell.path), *own])


def _condition(condition: Condition) -> str:
    cell, op, value = condition
    if isinstance(value, str):
        return f"{_cell(cell)} = {value}"
    if cell.kind == "flag":
        return f"{_cell(cell)} = {op == '>'}"
    return f"{_cell(cell)} {limit(cell.kind, op, value)}"
