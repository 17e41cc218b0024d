"""The weighted parts of a model, as the function that an explanation splits up."""

from typing import Protocol, runtime_checkable

import numpy as np

from ensembles.decision.parts import Part
from trees.inspection.log_odds import log_odds_of_logits
from trees.inspection.shapley import Contributions


@runtime_checkable
class SumOfColumns(Protocol):
    """A part that knows its own Shapley values."""

    def contributions(self, values: np.ndarray, direction: np.ndarray) -> Contributions:
        """Split ``logits @ direction`` among the columns."""


class PartsLogOdds:
    """The log-odds of class ``c``, less what is ``known`` exactly and so need not be sampled.

    Only with two classes are the log-odds a sum over the parts, from which one can be set apart.
    """

    first_rounds = 1

    def __init__(self, weighted: list[tuple[float, Part]], offsets: np.ndarray, c: int) -> None:
        self.offsets, self.c = offsets, c
        self.sampled: list[tuple[float, Part]] = []
        self.exact: list[tuple[float, SumOfColumns]] = []
        for slope, part in weighted:
            if len(offsets) == 2 and isinstance(part, SumOfColumns):
                self.exact.append((slope, part))
            elif slope:
                self.sampled.append((slope, part))
        read = [part.columns for _, part in self.sampled]
        self.columns = np.unique(np.concatenate([np.empty(0, dtype=np.int64), *read]))

    def known(self, rows: np.ndarray) -> Contributions:
        """Return the contributions of the parts that ``at`` and ``switched`` leave out."""
        baseline, credit = 0.0, np.zeros(rows.shape)
        for slope, part in self.exact:
            own = part.contributions(rows, np.where(np.arange(2) == self.c, slope, -slope))
            baseline += own.baseline
            credit += own.credit
        return Contributions(baseline, credit)

    def at(self, rows: np.ndarray) -> np.ndarray:
        logits = np.tile(self.offsets, (len(rows), 1))
        for slope, part in self.sampled:
            logits += slope * part.logits(rows, 1)
        return log_odds_of_logits(logits, self.c)

    def switched(self, values: np.ndarray, others: np.ndarray, columns: np.ndarray) -> np.ndarray:
        logits = np.broadcast_to(
            self.offsets, (1 + len(columns), values.shape[1], len(self.offsets))
        )
        for slope, part in self.sampled:
            logits = logits + slope * part.switched_logits(values, others, columns)
        return log_odds_of_logits(logits, self.c)
