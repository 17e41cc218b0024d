"""Discrimination, calibration and operating points, for each weighting of a tally."""

from typing import NamedTuple, TypeAlias

import numpy as np

from ensembles.eval.assessment.tally import Tally
from ensembles.eval.metrics import calibration

# The rules by which rows are alerted on.
RISK, FALSE_ALARMS, TOP, TOP_LOSS, OWN = "risk", "false_alarm_rate", "top", "top_by_loss", "own"
OF_RANKING = ("auroc", "average_precision")


class Key(NamedTuple):
    """A figure's name and, for one that needs alerts, their rule and its setting."""

    figure: str
    rule: str = ""
    at: float = 0.0


class Figure(NamedTuple):
    """A value for each weighting and, if it is a count among some rows, the number of those."""

    values: np.ndarray
    out_of: float = np.nan


Figures: TypeAlias = dict[Key, Figure]


class Request(NamedTuple):
    """The settings of each rule at which figures are wanted."""

    risks: tuple[float, ...]
    false_alarm_rates: tuple[float, ...] = ()
    tops: tuple[int, ...] = ()


class Alerts(NamedTuple):
    """The positive rows, the negative rows and the money that are alerted on, by weighting."""

    hits: np.ndarray
    alarms: np.ndarray
    money: np.ndarray


def of_ranking(tally: Tally) -> Figures:
    """Return the AUROC and the average precision; NaN with one class."""
    hits, alarms = tally.positives.cumsum(axis=1), tally.negatives.cumsum(axis=1)
    pairs = hits[:, -1] * alarms[:, -1]
    ordered = (tally.negatives * (hits - tally.positives / 2)).sum(axis=1)
    precisions = (tally.positives * hits / np.maximum(hits + alarms, 1e-300)).sum(axis=1)
    return {
        Key("auroc"): Figure(_ratio(ordered, pairs)),
        Key("average_precision"): Figure(_ratio(precisions, hits[:, -1] * (pairs > 0))),
    }


def of_calibration(tally: Tally) -> Figures:
    """Return the figures that take the scores for risks."""
    risks, logits, positives, negatives, _ = tally
    rows = positives + negatives
    errors = positives @ (1 - risks) ** 2 + negatives @ risks**2
    slopes = calibration.slopes(logits, positives, negatives)
    if _is_separated(positives[0], negatives[0]):
        slopes[:] = np.nan
    return {
        Key("brier"): Figure(_ratio(errors, rows.sum(axis=1))),
        Key("calibration_slope"): Figure(slopes),
        Key("calibration_intercept"): Figure(calibration.intercepts(logits, positives, negatives)),
        Key("observed_expected"): Figure(_ratio(positives.sum(axis=1), rows @ risks)),
    }


def at_risks(tally: Tally, thresholds: tuple[float, ...], rule: str = RISK) -> Figures:
    """Return the figures of alerts on every score of a threshold or more."""
    found: Figures = {}
    sums = _cumulated(tally)
    totals = Alerts(*(each[:, -1] for each in sums))
    for threshold in thresholds:
        n_bins = np.searchsorted(-tally.scores, -threshold, side="right")
        alerts = Alerts(*(each[:, n_bins] for each in sums))
        found |= _of_alerts(alerts, totals, rule, threshold if rule == RISK else 0.0)
        if rule == RISK:
            gain = alerts.hits - alerts.alarms * threshold / (1 - threshold)
            benefit = _ratio(gain, totals.hits + totals.alarms)
            found[Key("net_benefit", rule, threshold)] = Figure(
                benefit, totals.hits[0] + totals.alarms[0]
            )
    return found


def at_false_alarm_rates(tally: Tally, rates: tuple[float, ...]) -> Figures:
    """Return the figures of alerts on the highest scores, up to a share of the negative rows."""
    found: Figures = {}
    sums = _cumulated(tally)
    totals = Alerts(*(each[:, -1] for each in sums))
    for rate in rates if totals.alarms[0] else ():  # without a negative row there is no such rate
        alerts, last = _until(sums, sums.alarms, rate * totals.alarms)
        found |= _of_alerts(alerts, totals, FALSE_ALARMS, rate)
        found[Key("specificity", FALSE_ALARMS, rate)] = Figure(np.full(len(last), 1 - rate))
        found[Key("threshold", FALSE_ALARMS, rate)] = Figure(tally.scores[last])
    return found


def at_tops(tally: Tally, sizes: tuple[int, ...], rule: str = TOP) -> Figures:
    """Return the figures of alerts on the k highest scores; of a resample, on the same share."""
    found: Figures = {}
    sums = _cumulated(tally)
    totals, rows = Alerts(*(each[:, -1] for each in sums)), sums.hits + sums.alarms
    for k in sizes:
        alerts, _ = _until(sums, rows, k * rows[:, -1] / rows[0, -1])
        found |= _of_alerts(alerts, totals, rule, k)
    return found


def _cumulated(tally: Tally) -> Alerts:
    """Return the alerts on no bin, on the first, on the first two, and so on."""
    counts = tally.positives, tally.negatives, tally.money
    return Alerts(*(np.insert(each.cumsum(axis=1), 0, 0, axis=1) for each in counts))


def _until(sums: Alerts, spent: np.ndarray, budgets: np.ndarray) -> tuple[Alerts, np.ndarray]:
    """Return the alerts that use up each budget, and their last bin, whose ties go by lot."""
    last = (spent[:, 1:-1] <= budgets[:, None] * (1 + 1e-9)).sum(axis=1)
    each = np.arange(len(spent))
    before, after = spent[each, last], spent[each, last + 1]
    part = np.nan_to_num(_ratio(budgets - before, after - before), nan=1.0).clip(0, 1)
    return Alerts(*((1 - part) * s[each, last] + part * s[each, last + 1] for s in sums)), last


def _of_alerts(alerts: Alerts, totals: Alerts, rule: str, at: float) -> Figures:
    n_rows, n_alerts = totals.hits + totals.alarms, alerts.hits + alerts.alarms
    cleared = totals.alarms - alerts.alarms
    shares = {
        "sensitivity": (alerts.hits, totals.hits),
        "specificity": (cleared, totals.alarms),
        "ppv": (alerts.hits, n_alerts),
        "npv": (cleared, n_rows - n_alerts),
        "alert_share": (n_alerts, n_rows),
    }
    found = {
        Key(name, rule, at): Figure(_ratio(part, whole), float(whole[0]))
        for name, (part, whole) in shares.items()
    }
    if totals.money[0]:
        found[Key("money", rule, at)] = Figure(_ratio(alerts.money, n_rows) * n_rows[0])
        found[Key("money_share", rule, at)] = Figure(_ratio(alerts.money, totals.money))
    return found


def _is_separated(positives: np.ndarray, negatives: np.ndarray) -> bool:
    """Tell whether a score parts the classes, so that no slope is steep enough."""
    ones, others = np.flatnonzero(positives), np.flatnonzero(negatives)
    return not (len(ones) and len(others)) or ones[-1] <= others[0] or others[-1] <= ones[0]


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=np.abs(whole) > 1e-9)
