"""The values of measures, for some examples at once."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from trees.data.values.calendar import CALENDAR
from trees.logic.language.durations import UNITS
from trees.logic.language.measures import Measure, Property, Source, Summary
from trees.logic.query import cells, windows
from trees.logic.query.database import Database
from trees.logic.query.history import Histories, Series

N_SAMPLED = 5000
RANGES_KEPT = 10_000_000  # in all of the cached windows, at 8 bytes each


class _Owners(NamedTuple):
    """The examples in a history's order, each with its time and the range of its owner's rows."""

    order: np.ndarray
    times: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    unknown: np.ndarray  # the examples that lack what the rows would share


class Measurer:
    """Measures the examples in some rows of a database's main table."""

    def __init__(self, store: Database, rows: np.ndarray) -> None:
        own = store.tables[store.main].time
        self.store, self.rows, self.times = store, rows, None if own is None else own[rows]
        self._histories, n_kept = Histories.of(store), max(RANGES_KEPT // max(len(rows), 1), 8)
        self._owners = lru_cache(n_kept // 4)(partial(_owners, self._histories, rows))
        self._window = lru_cache(n_kept)(partial(_window, self._histories, self._owners))

    def values(self, measure: Measure) -> np.ndarray:
        """Return a number for each example, or NaN. A level is given as its code."""
        with np.errstate(all="ignore"):
            if isinstance(measure, Property):
                found = self._property(measure)
            else:
                found = self._summary(measure)
        return np.where(np.isinf(found), np.nan, found)

    def witnesses(self, summary: Summary, example: int) -> np.ndarray:
        """Return the rows that a summary is made from, for the example at this position."""
        series, starts, stops = self.ranges(summary)
        place = int(np.argmax(self._owners(summary.source).order == example))
        return series.history.rows[starts[place] : stops[place]]

    def sample(self, source: Source) -> tuple[np.ndarray, np.ndarray]:
        """Return a few thousand of the rows that the examples can see, and their times."""
        series, starts, stops = self.ranges(Summary(source, "count"))
        places = np.argsort(
            self._owners(source).order
        )  # of each example, so that keys play no part
        ends = np.cumsum((stops - starts)[places], dtype=np.int64)
        drawn = np.linspace(0, ends[-1], min(ends[-1], N_SAMPLED), endpoint=False).astype(np.int64)
        examples = ends.searchsorted(drawn, "right")
        found = stops[places[examples]] - (ends[examples] - drawn)
        return series.history.rows[found], series.history.times[found]

    def ranges(self, summary: Summary) -> tuple[Series, np.ndarray, np.ndarray]:
        """Return the rows that count, and each example's range of them, in the rows' order."""
        if summary.reads_labels:
            self.store.check_labels_are_known(summary.delay, self.rows)
        series = self._histories.series(summary.source, summary.conditions, summary.cell)
        starts, stops = self._window(summary.source, summary.window, summary.delay)
        return series, series.ranks[starts], series.ranks[stops]

    def _property(self, own: Property) -> np.ndarray:
        values = cells.read(self.store, own.cell, self.rows, self.times)
        if own.function == "age":
            return np.asarray(
                (self.store.time(self.store.main)[self.rows] - values) / UNITS[own.unit]
            )
        return values if own.function == "value" else CALENDAR[own.function](values)

    def _summary(self, summary: Summary) -> np.ndarray:
        owners, found = self._owners(summary.source), np.empty(len(self.rows))
        if summary.function == "share":
            *others, last = summary.conditions
            known = self._histories.series(summary.source, tuple(others), last.cell).ranks
            starts, stops = self._window(summary.source, summary.window, summary.delay)
            _, first, after = self.ranges(summary)
            found[owners.order] = (after - first) / (known[stops] - known[starts])
        elif summary.function.startswith("since"):
            series, starts, stops = self.ranges(summary)
            rows = np.where(
                stops == starts, -1, stops - 1 if "last" in summary.function else starts
            )
            ages = owners.times - cells.at(series.history.times, rows)
            found[owners.order] = ages / UNITS[summary.unit]
        else:
            found[owners.order] = _summarised(summary.function, *self.ranges(summary))
        found[owners.unknown] = np.nan
        if summary.against and summary.cell is not None:
            own = cells.read(self.store, summary.cell, self.rows, self.times)
            return np.asarray(own / found if summary.against == "/" else own - found)
        return found


def _owners(histories: Histories, rows: np.ndarray, source: Source) -> _Owners:
    everyone = histories.examples(source)
    places = everyone.places[rows]
    order = np.argsort(places)
    times, starts, stops = (each[places[order]] for each in everyone[2:])
    return _Owners(order, times, starts, stops, np.flatnonzero(places < everyone.n_unknown))


def _window(
    histories: Histories,
    owners_for: Callable[[Source], _Owners],
    source: Source,
    length: float,
    delay: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each example's range of a history. This is where time hides a row from a measure."""
    owners, times = owners_for(source), histories.history(source).times
    starts, stops = np.empty((2, len(owners.order)), dtype=np.int32)
    ends = owners.times - delay
    windows.count_before(times, owners.starts, owners.stops, ends, not source.own_table, stops)
    windows.count_before(times, owners.starts, stops, ends - length, False, starts)
    return starts, stops


def _summarised(function: str, series: Series, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    found, values, history = np.empty(len(starts)), series.values, series.history
    if function == "count":
        return np.asarray(stops - starts)
    if function == "distinct":
        counts = np.zeros(int(values.max(initial=0)) + 1, dtype=np.int32)
        windows.range_distinct(values, starts, stops, counts, found)
    elif function in ("max", "min"):
        sign, queue = 1.0 if function == "max" else -1.0, np.empty(len(values), dtype=np.int32)
        windows.range_extremes(values, sign, starts, stops, queue, found)
    else:
        if function == "last":  # rows of one moment have no order, so all of those count
            latest, starts = cells.at(history.times, stops - 1), starts.copy()
            windows.count_before(history.times, starts, stops, latest, False, starts)
        windows.range_sums(series.sums, history.owners, starts, stops, found)
        found /= 1 if function == "sum" else stops - starts
    return found
