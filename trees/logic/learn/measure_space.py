"""The measures that some examples could have: those to start from, and how a search varies them.

No example's own label is read here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, product
from typing import TypeVar

import numpy as np
from scipy.stats import rankdata

from trees.logic.language.measures import (
    MAX_MATCHES,
    OF_NUMBERS,
    OF_ROWS,
    Cell,
    Match,
    Measure,
    Property,
    Summary,
)
from trees.logic.learn.sources import Vocabulary, properties, vocabularies
from trees.logic.query.database import Database
from trees.logic.query.measuring import Measurer

N_WINDOWS = 4  # of a source's, to start from
N_USUAL_LEVELS = 8
MAX_CONDITIONS = 2
MAX_PAIRED, N_PAIRED_LEVELS = 30, 5  # columns, and conditions on each
CLOCK_CORRELATION = 0.5  # with the time, above which a summary is not used
FEWEST_CORRELATED, N_CORRELATED = 50, 1000  # examples

T = TypeVar("T")


class MeasureSpace:
    """The measures of the examples in some rows of a database, over at most ``depth`` links."""

    def __init__(self, store: Database, rows: np.ndarray, depth: int) -> None:
        self.measurer, self.depth = Measurer(store, rows), depth
        self.delay = (store.log and store.log.delay) or 0.0
        self.vocabularies = {
            each.source.matches[0]: each for each in vocabularies(self.measurer, depth)
        }

    def values(self, measure: Measure) -> np.ndarray:
        """Return a measure of each example. One that mostly tells the time is NaN throughout.

        A count since the log began does so, and would carry forward no better than a date.
        """
        values, times = self.measurer.values(measure), self.measurer.times
        if times is not None and _may_accumulate(measure) and _follows(values, times):
            return np.full(len(values), np.nan)
        return values

    def properties(self) -> list[Property]:
        """Return the example's own cells and those above it, which every model gets."""
        return properties(self.measurer, self.depth)

    @cached_property
    def summaries(self) -> list[Summary]:
        """The simple summaries, those that most often matter first."""
        ranked = [each for own in self.vocabularies.values() for each in _Ranking(own, self).all()]
        ranked.sort(key=lambda each: each[0])
        return list(dict.fromkeys(summary for _, summary in ranked))

    def pairs(self, n: int, rng: np.random.Generator) -> list[Summary]:
        """Return up to ``n`` counts under two usual conditions, which may matter only together."""
        pairs = [
            (own, pair)
            for own in self.vocabularies.values()
            for one, other in combinations(list(own.conditions.values())[:MAX_PAIRED], 2)
            for pair in product(one[:N_PAIRED_LEVELS], other[:N_PAIRED_LEVELS])
        ]
        drawn = (pairs[i] for i in np.sort(rng.permutation(len(pairs))[:n]))
        counts = (
            Summary(own.source, "count", None, pair, _usual_window(own)) for own, pair in drawn
        )
        return list(filter(None, map(self.mended, counts)))

    def child(self, mother: Summary, father: Summary, rng: np.random.Generator) -> Summary | None:
        """Return the mother with another path, condition, window or function, if that is sound.

        The new part is the father's or a random one.
        """
        own, chance = self.vocabularies[mother.source.matches[0]], rng.random()
        donor = father if rng.random() < 0.3 else self.random(rng, own)
        if chance < 0.25:
            step = own.windows.index(mother.window) + _one_of([-2, -1, 1, 2], rng)
            child = replace(mother, window=own.windows[np.clip(step, 0, len(own.windows) - 1)])
        elif chance < 0.35:
            child = replace(mother, source=(father if donor is father else self.random(rng)).source)
        elif chance < 0.7:
            kept = mother.conditions[rng.integers(2) :]
            child = replace(mother, conditions=(*kept, *donor.conditions[-1:]))
        else:
            child = replace(mother, function=donor.function, cell=donor.cell, against=donor.against)
        return self.mended(child)

    def random(self, rng: np.random.Generator, own: Vocabulary | None = None) -> Summary:
        """Return any summary, or any of one source."""
        own = own or _one_of(list(self.vocabularies.values()), rng)
        while True:
            function = _one_of([*OF_NUMBERS, *OF_ROWS, "count", "share", "distinct"], rng)
            readable = own.categories if function == "distinct" else own.numbers
            needs_cell = function in (*OF_NUMBERS, "distinct")
            choices = [each for each in (*own.conditions.values(), own.labels, own.labels) if each]
            n_conditions = _one_of([0, 1, 1, 1, 2], rng) if choices else 0
            summary = Summary(
                own.source,
                function,
                _one_of(readable, rng) if needs_cell and readable else None,
                tuple(_one_of(_one_of(choices, rng), rng) for _ in range(n_conditions)),
                _one_of(own.windows, rng),
                against=_one_of(["", "/", "-"], rng),
            )
            if own.source.own_table and own.categories and rng.random() < 0.15:
                summary = _sharing(summary, _one_of(own.categories, rng))
            if mended := self.mended(summary):
                return mended

    def mended(self, summary: Summary) -> Summary | None:
        """Return a summary with what follows from its parts, or None if they do not fit."""
        source, function, cell = summary.source, summary.function, summary.cell
        own = self.vocabularies[source.matches[0]]
        conditions = tuple(dict.fromkeys(summary.conditions))[-MAX_CONDITIONS:]
        shared = [match.theirs for match in source.matches]
        used = [each.cell for each in conditions]
        needs_times = function in ("last", "since last", "since first")
        fits = (
            (cell in own.categories if function == "distinct" else True)
            and (cell in own.numbers if function in OF_NUMBERS else True)
            and all(
                each in (*own.conditions.get(each.cell, ()), *own.labels) for each in conditions
            )
            and len({(each.cell, each.op) for each in conditions}) == len(conditions)
            and not {cell, *used} & {*shared}
            and (source.timed or not needs_times)
            and (function != "share" or bool(conditions))
            and (function != "sum" or (cell is not None and cell.kind != "date"))
        )
        if not fits:
            return None
        can_compare = source.own_table and function in OF_NUMBERS and function != "sum"
        window = summary.window if summary.window in own.windows else np.inf
        return replace(
            summary,
            conditions=conditions,
            window=np.inf if function in ("last", "since last") else window,
            delay=self.delay if set(conditions) & set(own.labels) else 0.0,
            against=summary.against if can_compare else "",
            unit=own.unit,
        )


class _Ranking:
    """Lists one source's simple summaries, each with a rank. A wide table's last columns wait."""

    def __init__(self, own: Vocabulary, space: MeasureSpace) -> None:
        self.own, self.space = own, space
        self.spread = _spread(own.windows, N_WINDOWS)
        self.long = _spread([each for each in own.windows if each >= own.usual_wait], N_WINDOWS)

    def all(self) -> Iterator[tuple[float, Summary]]:
        own = self.own
        groups = [self._of_rows(), self._of_labels()]
        groups += [self._of_number(cell, j / 50) for j, cell in enumerate(own.numbers)]
        groups += [self._of_category(cell, j / 50) for j, cell in enumerate(own.categories)]
        for group in groups:
            for rank, summary in group:
                if mended := self.space.mended(summary):
                    yield rank, mended

    def _of_rows(self) -> Iterator[tuple[float, Summary]]:
        source = self.own.source
        for window in self.own.windows:
            yield 0 if window in self.spread else 3, Summary(source, "count", window=window)
        yield 0, Summary(source, "since last")
        yield 1.5, Summary(source, "since first")

    def _of_labels(self) -> Iterator[tuple[float, Summary]]:
        source, labels = self.own.source, self.own.labels
        for label in labels[:-1]:
            for window in self.own.windows:
                rank = 0 if window in self.long else 3
                yield rank, Summary(source, "share", None, (label,), window)
                yield rank + 2, Summary(source, "count", None, (label,), window)
            yield 1.5, Summary(source, "since first", None, (label,))
        for label in labels:
            yield 1, Summary(source, "since last", None, (label,))

    def _of_number(self, cell: Cell, late: float) -> Iterator[tuple[float, Summary]]:
        own, source = self.own, self.own.source
        against = "" if not source.own_table else "/" if self._is_positive(cell) else "-"
        for window in self.own.windows:
            rank = late + (1 if window == np.inf else 2 if window in self.long else 4)
            for function in ("mean", "max", "min", "sum"):
                minor = source.own_table and function in ("min", "sum")
                yield rank + minor, Summary(source, function, cell, window=window)
            if against:
                yield rank - 0.5, Summary(source, "mean", cell, window=window, against=against)
                yield rank + 1, Summary(source, "max", cell, window=window, against=against)
        yield late + 1, Summary(source, "last", cell)
        if against:
            yield late + 2, Summary(source, "last", cell, against=against)
        for k, condition in enumerate(own.conditions.get(cell, ())):
            for window in self.long:
                rank = late + 3 + k / 4 + (window != np.inf)
                yield rank, Summary(source, "count", None, (condition,), window)

    def _of_category(self, cell: Cell, late: float) -> Iterator[tuple[float, Summary]]:
        own, source = self.own, self.own.source
        for window in self.spread:
            rank = late + (1 if window == np.inf else 2.5)
            yield rank, Summary(source, "distinct", cell, window=window)
        if source.own_table:
            yield late + 1, _sharing(Summary(source, "count"), cell)
            yield late + 3, _sharing(Summary(source, "since last"), cell)
        for k, condition in enumerate(own.conditions.get(cell, ())):
            rank, met = late + 1.5 + source.own_table + k / N_USUAL_LEVELS / 2, (condition,)
            for window in self.long:
                yield rank + 1.5 * (window != np.inf), Summary(source, "count", None, met, window)
            yield rank + 1, Summary(source, "share", None, met)
            yield rank + 2, Summary(source, "since last", None, met)
            for number in own.numbers if k < N_USUAL_LEVELS else ():
                for function in ("max", "mean", "min", "sum"):
                    yield rank + 2, Summary(source, function, number, met)

    def _is_positive(self, cell: Cell) -> bool:
        values = self.space.values(Property("value", cell))
        return bool(cell.kind == "number" and not (values < 0).any() and (values == 0).mean() < 0.1)


def _usual_window(own: Vocabulary) -> float:
    """Return all history or, in a log, where that only grows, the longest window short of it."""
    return own.windows[-2:][0] if own.source.own_table else np.inf


def _may_accumulate(measure: Measure) -> bool:
    if isinstance(measure, Property) or not measure.source.timed or measure.against:
        return False
    if measure.function in ("max", "min"):
        return measure.window == np.inf
    return measure.function in (*OF_ROWS, "sum", "distinct")


def _follows(values: np.ndarray, times: np.ndarray) -> bool:
    """Tell whether some values rise or fall with their times, by their rank correlation."""
    known = np.flatnonzero(~np.isnan(values))
    known = known[:: len(known) // N_CORRELATED + 1]
    ranks = rankdata([values[known], times[known]], axis=1) - (len(known) + 1) / 2
    (own, both), (_, other) = ranks @ ranks.T
    return bool(len(known) >= FEWEST_CORRELATED and both**2 > CLOCK_CORRELATION**2 * own * other)


def _sharing(summary: Summary, cell: Cell) -> Summary:
    """Keep only the rows that have the example's value in one more cell, such as its shop."""
    matches = (*summary.source.matches, Match(cell, cell))[:MAX_MATCHES]
    return replace(summary, source=summary.source._replace(matches=matches))


def _spread(windows: Sequence[float], n: int) -> list[float]:
    """Return about ``n`` of some windows, evenly, with the first and the last."""
    return [windows[i] for i in np.unique(np.linspace(0, len(windows) - 1, n).round().astype(int))]


def _one_of(choices: Sequence[T], rng: np.random.Generator) -> T:
    return choices[int(rng.integers(len(choices)))]
