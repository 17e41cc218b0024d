"""Money as a report gives it: rounded, as the gap between two exact sums may be one row's."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ensembles.eval.assessment.assessment import Assessment
from ensembles.eval.metrics.privacy import MIN_CELL

FIGURES = ("money", "money_share")


class Money(NamedTuple):
    """The positive rows' ``total``, and a round ``step`` of at least their mean amount.

    Both are NaN if too few of these rows have an amount for any sum to be shown.
    """

    total: float
    step: float

    @classmethod
    def of(cls, assessment: Assessment) -> Self:
        """Measure the tested rows."""
        scored = assessment.scored(assessment.models[0])
        lost = scored.only(scored.happened & (scored.amounts > 0))
        if len(np.unique(lost.rows)) < MIN_CELL:
            return cls(np.nan, np.nan)
        total = float(lost.weights @ lost.amounts)
        mean = total / len(np.unique(lost.rows))
        steps = 10 ** np.floor(np.log10(mean)) * np.array([1, 2, 5, 10, 20])
        return cls(total, float(steps[steps >= mean][0]))

    @property
    def rounded_total(self) -> float:
        """The total in whole steps."""
        return float(np.round(self.total / self.step) * self.step)

    def rounded(self, figures: pd.DataFrame) -> pd.DataFrame:
        """Return a table of figures with its money in whole steps; intervals only widen."""
        is_money, is_share = figures["figure"].isin(FIGURES), figures["figure"] == "money_share"
        if np.isnan(self.step) or not is_money.any():
            return figures[~is_money]
        columns = {}
        for name, whole in (("value", np.round), ("low", np.floor), ("high", np.ceil)):
            steps = whole(figures[name] * np.where(is_share, self.total, 1) / self.step)
            money = steps * self.step + 0.0
            shown = money.mask(is_share, (money / self.rounded_total).clip(-1, 1))
            columns[name] = figures[name].mask(is_money, shown)
        return figures.assign(**columns)


def shown_figures(assessment: Assessment) -> pd.DataFrame:
    """Return the models' figures with the money rounded."""
    return Money.of(assessment).rounded(assessment.figures)
