"""A source's rows, sorted by owner and time, so that any window is one range of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from trees.logic.language.measures import ROW, Cell, Condition, Source
from trees.logic.query import cells
from trees.logic.query.database import Database
from trees.logic.query.windows import prefix_sums

ROWS_KEPT = 8_000_000  # in all of a database's cached series, at about 40 bytes each
FEWEST_KEPT, MOST_KEPT = 4, 1000


class History(NamedTuple):
    """The rows that have an owner and a time. Without times, all have the time 0."""

    rows: np.ndarray
    owners: np.ndarray
    times: np.ndarray


class SortedExamples(NamedTuple):
    """All examples in a history's order, each with its time and the range of its owner's rows.

    ``places`` leads from an example to its entry. Those without an owner come first.
    """

    places: np.ndarray
    n_unknown: int
    times: np.ndarray
    starts: np.ndarray
    stops: np.ndarray


@dataclass
class Series:
    """Those rows of a history that meet some conditions and have a value in a cell.

    ``ranks[i]`` counts those among the history's first ``i`` rows.
    """

    history: History
    values: np.ndarray
    ranks: np.ndarray

    @cached_property
    def sums(self) -> np.ndarray:
        """The prefix sums of the values."""
        sums = np.empty((len(self.values), 2))
        prefix_sums(self.values, self.history.owners, sums)
        return sums


class Histories(NamedTuple):
    """A database's histories and series, each made when it is first needed."""

    history: Callable[[Source], History]
    examples: Callable[[Source], SortedExamples]
    series: Callable[[Source, tuple[Condition, ...], Cell | None], Series]

    @classmethod
    def of(cls, store: Database) -> Histories:
        """Return those that are kept with the database, and so are shared by all its subsets."""
        if "histories" not in store.cache:  # threads may race here, to the same result
            n_rows = max(len(table.row_names) for table in store.tables.values())
            n_kept = int(np.clip(ROWS_KEPT // max(n_rows, 1), FEWEST_KEPT, MOST_KEPT))
            own = store.without_cache()  # a cycle would keep all this in memory for long
            history = lru_cache(n_kept)(partial(_history, own))
            examples = lru_cache(n_kept)(partial(_examples, own, history))
            series = lru_cache(n_kept)(partial(_series, own, history))
            store.cache["histories"] = cls(history, examples, series)
        return store.cache["histories"]


def _owners(codes: Iterable[np.ndarray]) -> np.ndarray:
    """Return one key for each row's codes, or −1 where any is missing."""
    first, *others = (np.nan_to_num(each, nan=-1).astype(np.int64) for each in codes)
    for other in others:
        first = np.where((first < 0) | (other < 0), -1, first << 31 | other)
    return first


def _history(store: Database, source: Source) -> History:
    rows = np.arange(len(store.table(source.table).row_names))
    times = _times(store, source, rows)
    # The example's own time hides the row that is shared. Any other parent needs the row's time.
    shared, *others = (each.theirs for each in source.matches)
    codes = [cells.identify(store, shared, rows, None)]
    codes += [cells.identify(store, cell, rows, times if source.timed else None) for cell in others]
    owners = _owners(codes)
    known = np.flatnonzero((owners >= 0) & ~np.isnan(times))
    order = known[np.lexsort((times[known], owners[known]))]
    return History(order.astype(np.int32), owners[order], times[order])


def _examples(
    store: Database, history_of: Callable[[Source], History], source: Source
) -> SortedExamples:
    main = store.tables[store.main]
    rows = np.arange(len(main.row_names))
    owners = _owners(cells.identify(store, each.own, rows, main.time) for each in source.matches)
    times = store.time(store.main) if source.timed else np.zeros(len(rows))
    order, places = np.lexsort((times, owners)), np.empty(len(rows), dtype=np.int32)
    places[order] = rows
    starts, stops = (
        history_of(source).owners.searchsorted(owners[order], side).astype(np.int32)
        for side in ("left", "right")
    )
    return SortedExamples(places, int((owners < 0).sum()), times[order], starts, stops)


def _times(store: Database, source: Source, rows: np.ndarray) -> np.ndarray:
    """Return the latest time on each row's way up to, but without, the row that it shares."""
    own = store.table(source.table).time
    found = [] if own is None else [own]
    for step in source.matches[0].theirs.path[:-1]:
        rows = cells.step_up(store, step, rows)
        if step.timed:
            found.append(cells.at(store.time(step.parent), rows))
    if bool(found) != source.timed:
        store.check_timed(source.table, source.timed)
    return np.max(found, axis=0) if found else np.zeros(len(rows))


def _series(
    store: Database,
    history_of: Callable[[Source], History],
    source: Source,
    conditions: tuple[Condition, ...],
    cell: Cell | None,
) -> Series:
    history = history_of(source)
    rows, times = history.rows, history.times if source.timed else None
    values = history.times
    if cell is not None:
        reader = cells.identify if cell.kind in (ROW, "text") else cells.read
        values = reader(store, cell, rows, times)
    kept = ~np.isnan(values)
    for condition in conditions:
        kept &= cells.meets(store, condition, rows, times)
    ranks = np.zeros(len(kept) + 1, dtype=np.int32)
    np.cumsum(kept, out=ranks[1:])
    if kept.all():
        return Series(history, values, ranks)
    return Series(History(*(each[kept] for each in history)), values[kept], ranks)
