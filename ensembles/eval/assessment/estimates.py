"""One model's figures on some rows, with intervals, and its differences from another's."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from ensembles.eval.assessment import figures
from ensembles.eval.assessment.bootstrap import Bootstrap
from ensembles.eval.assessment.figures import Figure, Figures, Key, Request
from ensembles.eval.assessment.tally import Scored, Tally
from ensembles.eval.metrics.names import LEVEL

FEW = 50  # with fewer rows of a class, resampling them shows too little of what might have been
_THINNED = 2  # negative rows that weigh this many times more than the positive ones are a sample
_RANGES = {
    "calibration_slope": (-np.inf, np.inf),
    "calibration_intercept": (-np.inf, np.inf),
    "net_benefit": (-np.inf, 1),
    "observed_expected": (0, np.inf),
    "threshold": (-np.inf, np.inf),
    "money": (0, np.inf),
}


class Estimates(NamedTuple):
    """``table`` has the value, low and high of each ``Key``; ``draws`` has a column for each."""

    table: pd.DataFrame
    draws: pd.DataFrame
    tally: Tally  # in bins, with a row for each draw
    steps: pd.Series  # how far one row would move each figure that is a count; else 0

    def without_ranking(self) -> Self:
        """Leave out the figures that depend on the order of the rows alone."""
        figure, rule = (self.table.index.get_level_values(name) for name in Key._fields[:2])
        kept = rule.isin(["", figures.RISK, figures.OWN]) & ~figure.isin(figures.OF_RANKING)
        return self._replace(table=self.table[kept], draws=self.draws.loc[:, kept])


class _Worth(NamedTuple):
    """How many rows a unit of weight counts as, by Kish's rule: in each class, and in both."""

    negative: float
    positive: float
    overall: float

    @classmethod
    def of(cls, scored: Scored) -> Self:
        parts = (~scored.happened, scored.happened, 1)
        weights = [np.bincount(scored.rows, scored.weights * part) for part in parts]
        filled = [each if each.any() else weights[-1] for each in weights]
        return cls(*(float(each.sum() / (each @ each)) for each in filled))

    def in_mixture(self, positive_share: float) -> float:
        """Return the worth that gives the positive rows' share of some rows its true variance."""
        return 1 / ((1 - positive_share) / self.positive + positive_share / self.negative)

    def in_figure(self, key: Key, figure: Figure) -> float:
        """Return the worth of the rows among which a figure counts."""
        value = float(figure.values[0])
        if key.figure in ("ppv", "npv"):
            return self.in_mixture(value if key.figure == "ppv" else 1 - value)
        own = {"sensitivity": self.positive, "specificity": self.negative, "net_benefit": 1.0}
        return own.get(key.figure, self.overall)


def point_estimates(scored: Scored, is_risk: bool, request: Request) -> dict[Key, float]:
    """Return the figures without intervals."""
    found = _figures(list(map(Tally.exact, _orders(scored, is_risk))), is_risk, request)
    return {key: float(each.values[0]) for key, each in found.items()}


def estimate(scored: Scored, is_risk: bool, request: Request, bootstrap: Bootstrap) -> Estimates:
    """Return the figures of the exact scores, with intervals from resamples of binned ones."""
    orders = _orders(scored, is_risk)
    tallies = list(map(Tally.exact, orders))
    binned = [
        Tally.resampled(each, tally.bin_edges(np.array(request.risks)), *bootstrap[:2])
        for each, tally in zip(orders, tallies, strict=True)
    ]
    exact, rough = (_figures(each, is_risk, request) for each in (tallies, binned))
    keys = pd.MultiIndex.from_tuples(exact, names=Key._fields)
    values = np.array([each.values[0] for each in exact.values()])
    draws = np.column_stack([rough[key].values for key in exact])
    draws += values - draws[0]
    low, high = bootstrap.interval(draws)
    table = pd.DataFrame({"value": values, "low": low, "high": high}, keys)
    least, most = np.array([_RANGES.get(key.figure, (0, 1)) for key in exact]).T
    worth = _Worth.of(scored)
    sizes = np.array([each.out_of * worth.in_figure(key, each) for key, each in exact.items()])
    floor_low, floor_high = _small_sample_ends(exact, sizes, scored, worth).T
    table["low"] = np.maximum(np.fmin(low, floor_low), np.minimum(least, values))
    table["high"] = np.minimum(np.fmax(high, floor_high), np.maximum(most, values))
    steps = pd.Series([1 / size if size > 0 else 0.0 for size in sizes], keys)
    return Estimates(table, pd.DataFrame(draws, columns=keys), binned[0], steps)


def difference(one: Estimates, other: Estimates, bootstrap: Bootstrap) -> pd.DataFrame:
    """Return the first model's figures less the second's, with intervals from the same draws."""
    shared = one.draws.columns.intersection(other.draws.columns, sort=False)
    gaps = one.draws[shared].to_numpy() - other.draws[shared].to_numpy()
    # Two models may differ on too few rows for resampling to show it. As in Agresti and Min's
    # interval for paired shares, the variance of one more such row is added.
    more = stats.norm.isf(LEVEL / 2) * np.maximum(one.steps[shared], other.steps[shared]).to_numpy()
    below, above = np.hypot(bootstrap.interval(gaps) - gaps[0], more)
    low, high = gaps[0] - below, gaps[0] + above
    return pd.DataFrame({"value": gaps[0], "low": low, "high": high}, shared)


def _orders(scored: Scored, is_risk: bool) -> list[Scored]:
    """Return the rows by score, by the model's own decision and, with money, by expected loss."""
    orders = [scored.scores, scored.alerted.astype(float)]
    if is_risk and scored.amounts.any():
        orders.append(scored.scores * scored.amounts)
    return [scored._replace(scores=each) for each in orders]


def _figures(tallies: list[Tally], is_risk: bool, request: Request) -> Figures:
    by_score, by_decision, *by_loss = tallies
    found = figures.of_ranking(by_score)
    if is_risk:
        found |= figures.of_calibration(by_score) | figures.at_risks(by_score, request.risks)
    found |= figures.at_false_alarm_rates(by_score, request.false_alarm_rates)
    found |= figures.at_tops(by_score, request.tops)
    found |= figures.at_risks(by_decision, (0.5,), figures.OWN)
    for tally in by_loss:
        found |= figures.at_tops(tally, request.tops, figures.TOP_LOSS)
    return found


def _small_sample_ends(
    exact: Figures, sizes: np.ndarray, scored: Scored, worth: _Worth
) -> np.ndarray:
    """Return what each interval must at least span. Every resample of 9 hits in 9 gives 100%."""
    totals = np.bincount(scored.happened, scored.weights, 2)
    n_negative, n_positive = totals * (worth.negative, worth.positive)
    n_rare = min(n_negative, n_positive)
    values = np.array([each.values[0] for each in exact.values()])
    ends = _wilson(values, sizes)
    for j, (key, value) in enumerate(zip(exact, values, strict=True)):
        if key.figure == "net_benefit":  # which is no share
            ends[j] = np.nan
        elif key.rule == figures.FALSE_ALARMS and key.figure in ("sensitivity", "ppv"):
            if (1 - key.at) ** n_negative > LEVEL / 2:  # the true cut may lie above all negatives
                ends[j, 0] = value * 0
        elif key.figure == "average_precision" and worth.positive > _THINNED * worth.negative:
            # Resampling cannot show the heavy negative rows that might have ranked first.
            worst = _with_one_more_alarm(scored, 1 / worth.negative)
            ends[j] = _wilson(np.array([worst, value]), np.array([n_positive])).diagonal()
        elif n_rare >= FEW and not (key.figure in figures.OF_RANKING and (1 - value) * n_rare < 1):
            continue  # enough cases, and enough of them ranked wrongly
        elif key.figure == "auroc" and not np.isnan(value):
            ends[j] = _newcombe(value, n_positive, n_negative)
        elif key.figure == "average_precision":
            ends[j] = _wilson(values[[j]], np.array([n_positive]))
        elif key.figure == "observed_expected" and (expected := scored.weights @ scored.scores):
            share = totals[1:] / totals.sum()
            n_rows = totals.sum(keepdims=True) * worth.in_mixture(share[0])
            ends[j] = _wilson(share, n_rows) * totals.sum() / expected
    return ends


def _with_one_more_alarm(scored: Scored, weight: float) -> float:
    """Return the average precision if a negative row of this weight had the highest score."""
    tally = Tally.exact(scored)
    tally.negatives[0, 0] += weight
    return float(figures.of_ranking(tally)[Key("average_precision")].values[0])


def _wilson(shares: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.column_stack(proportion_confint(shares * n_rows, n_rows, LEVEL, "wilson"))


def _newcombe(auroc: float, n_positive: float, n_negative: float) -> tuple[float, float]:
    """Return the areas from which, by Hanley and McNeil's variance, this one might have come."""
    areas = np.append(np.linspace(0, 1, 2001), auroc)
    others = (n_positive + n_negative) / 2 - 1
    factors = 1 + others * ((1 - areas) / (2 - areas) + areas / (1 + areas))
    variances = areas * (1 - areas) * factors / (n_positive * n_negative)
    likely = areas[(areas - auroc) ** 2 <= stats.norm.isf(LEVEL / 2) ** 2 * np.abs(variances)]
    return likely.min(), likely.max()
