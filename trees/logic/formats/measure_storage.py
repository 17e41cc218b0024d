"""Measures as plain lists, and back. Nothing that is read is trusted."""

import math
from typing import Any

from trees.data.schema import KINDS
from trees.logic.language import measures as lang
from trees.logic.language.durations import UNITS
from trees.model.storage import require

_MISFIT = "a measure is malformed"
_NUMERIC = ("number", "flag", "date")


def dump_measure(measure: lang.Measure) -> list[object]:
    """Return a measure as nested lists, in which an endless window is None."""
    if isinstance(measure, lang.Property):
        return ["Property", measure.function, _listed(measure.cell), measure.unit]
    window = None if math.isinf(measure.window) else measure.window
    parts = measure.source, measure.function, measure.cell, measure.conditions, window
    return ["Summary", *map(_listed, parts), measure.delay, measure.against, measure.unit]


def restore_measure(stored: Any, main: str | None) -> lang.Measure:
    """Undo ``dump_measure``, for examples from the table ``main``."""
    kind, *parts, unit = stored
    require(kind in ("Property", "Summary") and unit in UNITS and main is not None, _MISFIT)
    if kind == "Summary":
        return _summary(parts, unit, str(main))
    function, cell = parts[0], _cell(parts[1], str(main))
    kinds = KINDS if function == "value" else ("date", lang.TIME)
    require(function in lang.PROPERTIES and cell.kind in kinds, _MISFIT)
    return lang.Property(function, cell, unit)


def _listed(value: object) -> object:
    return [_listed(item) for item in value] if isinstance(value, tuple) else value


def _summary(parts: list[Any], unit: str, main: str) -> lang.Summary:
    source, function, cell, conditions, window, delay, against = parts
    source = _source(source, main)
    summary = lang.Summary(
        source,
        function,
        None if cell is None else _cell(cell, source.table),
        tuple(_condition(each, source.table) for each in conditions),
        math.inf if window is None else float(window),
        float(delay),
        against,
        unit,
    )
    kinds = _NUMERIC if function in lang.OF_NUMBERS else (None,)
    kind = summary.cell and summary.cell.kind
    require(kind in (("text", lang.ROW) if function == "distinct" else kinds), _MISFIT)
    require(function in lang.SUMMARIES and (function != "share" or bool(conditions)), _MISFIT)
    require(summary.window > 0 and 0 <= summary.delay < math.inf, "a window is not a time")
    require(against == "" or (against in ("/", "-") and source.own_table), _MISFIT)
    require(source.own_table or not summary.reads_labels, _MISFIT)
    return summary


def _source(stored: Any, main: str) -> lang.Source:
    table, pairs, timed, own_table = stored
    matches = tuple(lang.Match(_cell(own, main), _cell(theirs, table)) for own, theirs in pairs)
    require(0 < len(matches) <= lang.MAX_MATCHES, _MISFIT)
    require(all(a[1:] == b[1:] and a.kind in ("text", lang.ROW) for a, b in matches), _MISFIT)
    require(own_table is (bool(timed) and table == main), _MISFIT)
    return lang.Source(str(table), matches, bool(timed), own_table)


def _condition(stored: Any, table: str) -> lang.Condition:
    listed, op, value = stored
    cell = _cell(listed, table)
    if cell.kind in ("text", lang.LABEL):
        require(op == "=" and isinstance(value, str), _MISFIT)
        return lang.Condition(cell, op, value)
    require(cell.kind in _NUMERIC and op in (">", "=<") and math.isfinite(value), _MISFIT)
    return lang.Condition(cell, op, float(value))


def _cell(stored: Any, start: str) -> lang.Cell:
    """Return a cell whose path leads up from the table ``start``."""
    steps, table, column, kind = stored
    path = tuple(lang.Step(str(a), str(b), str(c), bool(timed)) for a, b, c, timed in steps)
    tables = [start, *(step.parent for step in path)]
    require([*(step.child for step in path), table] == tables, _MISFIT)
    require(kind in (*KINDS, lang.ROW, lang.TIME, lang.LABEL), _MISFIT)
    require(kind != lang.LABEL or not path, _MISFIT)
    return lang.Cell(path, table, str(column), kind)
