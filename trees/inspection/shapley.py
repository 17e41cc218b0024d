"""Interventional Shapley values, by Owen's sampling.

A *mixture* takes each column from the explained row with some chance, and otherwise from a
reference row. A column's Shapley value is the mean difference that its own source makes to a
mixture, when that chance is uniform between 0 and 1. The mixtures are the same for every row.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from trees.inspection.log_odds import LogOdds
from trees.model.reference import BLOCK, Reference

STAGE_ENDS = (4, 12, 32)
"""In rounds, each of which has two mixtures for each reference row of one block. A first stage
measures every column, and these go on with those that may still be a row's top reason."""
CLEAR_LEAD = 2.5  # standard errors behind the top reason, at which a column is out of the running
MAX_CONTENDERS = 8
MIXTURES_AT_ONCE = 2048
CELLS_AT_ONCE = 2_000_000


class Contributions(NamedTuple):
    """A row's log-odds are ``baseline`` plus its ``credit`` to each column."""

    baseline: float
    credit: np.ndarray


def shapley_values(
    function: LogOdds,
    reference: Reference,
    rows: np.ndarray,
    known: Contributions | None = None,
    n_jobs: int | None = None,
) -> Contributions:
    """Split each row's log-odds, less their mean on the reference rows, among the columns.

    ``known`` are the contributions of a further term of the log-odds, which are added.
    """
    baseline, credit = known or Contributions(0.0, np.zeros(rows.shape))
    sampler = _Sampler(function, reference.within(function.columns).values, rows.shape[1])
    if len(function.columns):
        affordable = CELLS_AT_ONCE // rows.shape[1]
        step = max(min(MIXTURES_AT_ONCE, affordable) // (2 * BLOCK * function.first_rounds), 1)
        leads = function.at(rows) - sampler.baseline
        runs = (slice(first, first + step) for first in range(0, len(rows), step))
        Parallel(n_jobs, require="sharedmem")(
            delayed(sampler.add_credit)(rows[run], leads[run], credit[run]) for run in runs
        )
    return Contributions(baseline + sampler.baseline, credit)


class _Tally:
    """The differences that each column's value has made to one row's mixtures."""

    def __init__(self, differences: np.ndarray) -> None:
        self.counts, self.sums, self.squares = np.zeros((3, len(differences)))
        self.add(slice(None), differences)

    def add(self, places: np.ndarray | slice, differences: np.ndarray) -> None:
        differences = np.ascontiguousarray(differences)  # so that any batch sums in one order
        self.counts[places] += differences.shape[1]
        self.sums[places] += differences.sum(axis=1)
        self.squares[places] += np.square(differences).sum(axis=1)

    @property
    def variances(self) -> np.ndarray:
        """Those of the mean differences."""
        spreads = self.squares / self.counts - (self.sums / self.counts) ** 2
        return np.asarray(np.maximum(spreads, 0.0) / self.counts)

    def adding_up_to(self, lead: float) -> np.ndarray:
        """Return the means, with what they lack of ``lead`` shared by how uncertain each is."""
        means = self.sums / self.counts
        doubts = self.variances + 1e-12 * means**2
        return np.asarray(means + (lead - means.sum()) * doubts / (doubts.sum() or 1.0))


class _Sampler:
    """The mixtures of one function. ``reference`` has a row for each column that it reads."""

    def __init__(self, function: LogOdds, reference: np.ndarray, n_columns: int) -> None:
        self.function, self.reference, self.n_columns = function, reference, n_columns
        self.at_reference = function.at(self._widened(reference).T)
        self.baseline = float(self.at_reference.mean())
        first = function.first_rounds
        ends = [0, first, *(end for end in STAGE_ENDS if end > first)]
        self.stages = [range(*each) for each in pairwise(ends)]
        rng, n_rounds = np.random.default_rng(0), STAGE_ENDS[-1]
        # Each reference row is mixed twice, with opposite sources, which cancels much of the noise.
        steps = np.concatenate([rng.permutation(BLOCK) for _ in range(n_rounds)])
        chances = (steps + 0.5) / (2 * BLOCK)
        self.from_row = rng.random((len(reference), len(chances)), dtype=np.float32) < chances

    def add_credit(self, rows: np.ndarray, leads: np.ndarray, credit: np.ndarray) -> None:
        """Add to ``credit`` the Shapley values of rows that lie ``leads`` above the baseline."""
        columns = self.function.columns
        own = rows[:, columns].astype(np.float64)
        first = self._differences(own, np.arange(len(columns)), self.stages[0])
        for i, lead in enumerate(leads.tolist()):
            credit[i, columns] += self._refined(own[i], _Tally(first[:, i]), lead, credit[i])

    def _refined(
        self, own: np.ndarray, tally: _Tally, lead: float, known: np.ndarray
    ) -> np.ndarray:
        """Sample on until one row's top reason is clear, and return its estimates."""
        columns = self.function.columns
        for rounds in self.stages[1:]:
            totals, variances = known.copy(), np.zeros(len(known))
            totals[columns] += tally.adding_up_to(lead)
            variances[columns] = tally.variances
            if not len(contenders := _contenders(totals, variances)):
                break
            places = columns.searchsorted(contenders)
            tally.add(places, self._differences(own[None], places, rounds)[:, 0])
        if tally.squares.any() or abs(lead) < 1e-12:
            return tally.adding_up_to(lead)
        return self._one_path(own, lead)

    def _differences(self, own: np.ndarray, places: np.ndarray, rounds: range) -> np.ndarray:
        """Return what some columns' values add, by column, explained row and reference row."""
        pairs = np.arange(BLOCK * rounds.start, BLOCK * rounds.stop)
        theirs = np.tile(self.reference.take(pairs, axis=1, mode="wrap"), 2)[:, None]
        from_row = np.hstack([self.from_row[:, pairs], ~self.from_row[:, pairs]])[:, None]
        given, flat = own.T[..., None], (len(self.reference), -1)
        values = self._widened(np.where(from_row, given, theirs).reshape(flat))
        others = self._widened(np.where(from_row, theirs, given).reshape(flat))
        log_odds = self.function.switched(values, others, self.function.columns[places])
        log_odds = log_odds.reshape(-1, len(own), 2 * len(pairs))
        halves = (log_odds[0] - log_odds[1:]) * np.where(from_row[places], 0.5, -0.5)
        return np.asarray(halves[..., : len(pairs)] + halves[..., len(pairs) :])

    def _one_path(self, own: np.ndarray, lead: float) -> np.ndarray:
        """Share a lead that no mixture showed, as one over a rare reference row can be.

        Go from the row that it leads most to the explained row, a column at a time.
        """
        start = self.reference[:, [np.argmin(np.sign(lead) * self.at_reference)]]
        taken = np.arange(len(own))[:, None] < np.arange(len(own) + 1)
        steps = np.diff(self.function.at(self._widened(np.where(taken, own[:, None], start)).T))
        return np.asarray(steps * lead / steps.sum())

    def _widened(self, values: np.ndarray) -> np.ndarray:
        """Return values with a row of zeros for each column that is not read."""
        if len(values) == self.n_columns:
            return np.ascontiguousarray(values)
        whole = np.zeros((self.n_columns, values.shape[1]))
        whole[self.function.columns] = values
        return whole


def _contenders(estimates: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return the uncertain columns that may be the top reason; none if the top one is clear."""
    top = estimates.argmax()
    is_close = estimates[top] - estimates <= CLEAR_LEAD * np.sqrt(variances[top] + variances)
    close = np.flatnonzero(is_close & (variances > 0) & (is_close.sum() > 1))
    return np.asarray(close[np.argsort(-estimates[close], kind="stable")[:MAX_CONTENDERS]])
