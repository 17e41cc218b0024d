"""What an example's measures can read: its own cells, and the sources of rows around it.

Everything here comes from the links, and from rows that the given examples can see.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from trees.logic.language import durations
from trees.logic.language.measures import (
    LABEL,
    ROW,
    TIME,
    Cell,
    Condition,
    Match,
    Property,
    Source,
    Step,
    Summary,
)
from trees.logic.query import cells
from trees.logic.query.database import Database
from trees.logic.query.measuring import Measurer

MAX_PATHS = 2000
MAX_LEVELS = 32  # of a column, the commonest, may be a condition
MAX_CLASSES = 4  # of a log's labels
CUT_SHARES = (0.5, 0.9, 0.1, 0.75, 0.25, 0.98, 0.02)  # the quantiles at which a condition may cut
BURST_SHARE = 0.005  # the shortest window holds a row for about so many examples

Path = tuple[Step, ...]


class Vocabulary(NamedTuple):
    """The parts from which summaries of one source are made. The commoner conditions come first."""

    source: Source
    numbers: list[Cell]
    categories: list[Cell]  # text, and links to other tables
    conditions: dict[Cell, list[Condition]]
    labels: list[Condition]  # the commonest class comes last
    windows: list[float]  # rising, and the last is infinite
    usual_wait: float  # the median time since the last row
    unit: str


def properties(measurer: Measurer, depth: int) -> list[Property]:
    """Return the cells of the example and of those above it. With times, a date becomes an age."""
    store, found = measurer.store, []
    for path in _paths_up(store, store.main, depth):
        name = path[-1].parent if path else store.main
        found += [Property("value", cell) for cell in columns(store, path, name)]
        if measurer.times is None:
            continue
        table, dated = store.tables[name], store.dated
        moments = [
            Cell(path, name, k, "date") for k, v in table.columns.items() if v.kind == "date"
        ]
        has_ages = store.tables[store.main].on_calendar
        moments = [cell for cell in moments if has_ages and cell.column != table.time_column]
        if table.time_column is not None:
            moments.append(Cell(path, name, table.time_column, TIME))
        for cell in moments:
            if path or cell.kind != TIME:
                ages = np.nan_to_num(measurer.values(Property("age", cell)))
                found.append(Property("age", cell, durations.unit_for(np.abs(ages).max(), dated)))
            elif dated:
                found += [Property("hour", cell), Property("weekday", cell)]
    return found


def vocabularies(measurer: Measurer, depth: int) -> list[Vocabulary]:
    """Return one for each source that some of the examples have rows in."""
    found = (_vocabulary(measurer, source, depth) for source in _sources(measurer.store, depth))
    return [each for each in found if each is not None]


def _paths_up(store: Database, table: str, most: int) -> list[Path]:
    paths: list[Path] = [()]
    for path in paths:  # grows as it is read
        if len(paths) > MAX_PATHS:
            raise ValueError(f"The links form over {MAX_PATHS} chains; lower the depth.")
        for (child, column), key in store.links.items() if len(path) < most else ():
            if child == (path[-1].parent if path else table):
                timed = store.tables[key.parent].time is not None
                paths.append((*path, Step(child, column, key.parent, timed)))
    return paths


def _sources(store: Database, depth: int) -> Iterator[Source]:
    """Yield each way to go up from the example and then down."""
    main, has_times = store.main, store.tables[store.main].time is not None
    for own in _paths_up(store, main, depth - 1):
        shared = own[-1].parent if own else main
        for name, table in store.tables.items():
            for theirs in _paths_up(store, name, depth - len(own))[1:]:
                # Without times, the other examples are only those that happen to be scored too.
                among_examples = bool(own) and any(step.child == main for step in theirs)
                if theirs[-1].parent == shared and (has_times or not among_examples):
                    match = Match(Cell(own, shared, "", ROW), Cell(theirs, shared, "", ROW))
                    timed = table.time is not None or any(step.timed for step in theirs[:-1])
                    yield Source(name, (match,), timed, timed and name == main)


def columns(store: Database, path: Path, name: str) -> list[Cell]:
    """Return a table's columns. Where examples have times, no absolute time is among them."""
    table, has_times = store.tables[name], store.tables[store.main].time is not None
    return [
        Cell(path, name, label, column.kind)
        for label, column in table.columns.items()
        if not (has_times and (column.kind == "date" or label == table.time_column))
    ]


def _cells_of(store: Database, source: Source, depth: int) -> Iterator[Cell]:
    """Yield the cells of a source's rows, and of the rows above them that they do not all share."""
    own, theirs = (cell.path for cell in source.matches[0])
    n_spare = depth - len(own) - len(theirs)
    for path in _paths_up(store, source.table, depth):
        on_the_way = path == theirs[: len(path)]
        if path[: len(theirs)] == theirs:
            continue
        if not source.timed and any(step.timed for step in path):  # nothing would hide the later
            continue
        name = path[-1].parent if path else source.table
        if on_the_way or len(path) <= n_spare:
            yield from columns(store, path, name)
        if len(path) == 1 and not on_the_way:
            yield Cell(path, name, "", ROW)


def _vocabulary(measurer: Measurer, source: Source, depth: int) -> Vocabulary | None:
    store, (rows, times) = measurer.store, measurer.sample(source)
    if not len(rows):
        return None
    numbers, categories, conditions = list[Cell](), list[Cell](), {}
    for cell in _cells_of(store, source, depth):
        values = cells.read(store, cell, rows, times if source.timed else None)
        if len(np.unique(known := values[~np.isnan(values)])) > 1:
            (categories if cell.kind in (ROW, "text") else numbers).append(cell)
            if cell.kind not in (ROW, "date"):
                conditions[cell] = _conditions(store, cell, known)
    windows, usual_wait, unit = [], 0.0, ""
    if source.timed:
        waits = measurer.values(Summary(source, "since last"))
        span = float(np.nanquantile(measurer.values(Summary(source, "since first")), 0.95))
        unit = durations.unit_for(span, store.dated)
        if len(waits := waits[waits > 0]):
            shortest, usual_wait = np.quantile(waits, [BURST_SHARE, 0.5]).tolist()
            windows = durations.windows_between(shortest, span, store.dated)
    labels = _labels(measurer) if source.own_table else []
    return Vocabulary(
        source, numbers, categories, conditions, labels, [*windows, np.inf], usual_wait, unit
    )


def _conditions(store: Database, cell: Cell, known: np.ndarray) -> list[Condition]:
    if cell.kind == "text":
        levels = cells.column_of(store, cell).levels
        return [Condition(cell, "=", levels[code]) for code in _commonest(known)[:MAX_LEVELS]]
    cuts = np.quantile(known, CUT_SHARES, method="lower").clip(None, np.unique(known)[-2])
    sides = {cut: ">" if (known > cut).mean() <= 0.5 else "=<" for cut in cuts.tolist()}
    return [Condition(cell, op, cut) for cut, op in sides.items()]


def _labels(measurer: Measurer) -> list[Condition]:
    """Return a condition for each class among the labels that the last example can see."""
    store = measurer.store
    if store.log is None or store.log.delay is None or store.log.target is None:
        return []
    column, times = store.labels(), store.time(store.main)
    known = column.values[times < times[measurer.rows].max() - store.log.delay]
    cell = Cell((), store.main, store.log.target, LABEL)
    codes = _commonest(known[~np.isnan(known)])[:MAX_CLASSES]
    return [Condition(cell, "=", column.levels[code]) for code in (*codes[1:], *codes[:1])]


def _commonest(codes: np.ndarray) -> list[int]:
    """Return the codes by their counts. Ties go to the first seen, so names play no part."""
    places, seen = pd.factorize(codes)
    return list(map(int, seen[np.argsort(-np.bincount(places), kind="stable")]))
