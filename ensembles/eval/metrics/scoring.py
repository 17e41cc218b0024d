"""A fold's scores and curves, from one sort a class.

scikit-learn's functions give the same values, but their input checks take longer than fitting a
small tree. The tests compare the two.
"""

import numpy as np

from ensembles.eval.metrics import calibration
from ensembles.eval.metrics.names import FALSE_ALARM_RATES
from trees.data.ranking import Ranking

# Curves are kept on fixed grids, so that they can be averaged.
GRID = np.union1d(np.arange(101) / 100, [0.001, 0.002, 0.005])
RISK_EDGES = np.array([0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8])
_BINS = len(RISK_EDGES) + 1
# Where each curve lies in the one vector that holds them all.
ROC = slice(0, len(GRID))
PRECISION = slice(ROC.stop, 2 * len(GRID))
CALIBRATION = slice(PRECISION.stop, PRECISION.stop + 3 * _BINS)  # rows, summed risk, positives

_RANKING = ("auroc", "average_precision", *FALSE_ALARM_RATES)
_TINY = np.finfo(float).tiny
_RATES = np.array(list(FALSE_ALARM_RATES.values()))


def score_fold(
    truth: np.ndarray,
    weights: np.ndarray,
    decided: np.ndarray,
    scores: np.ndarray,
    positive: int | None,
    is_risk: bool,
) -> tuple[dict[str, float], np.ndarray]:
    """Return every metric, and the curves. Classes are codes; ``scores`` has a column for each.

    Without a positive class, a metric is the mean over the fold's classes, each against the rest.
    One that is undefined on this fold is NaN.
    """
    judged = np.unique(truth) if positive is None else np.array([positive])
    ranked = np.mean([_of_ranking(truth == c, weights, scores[:, c]) for c in judged], axis=0)
    values = dict(zip(_RANKING, ranked[: len(_RANKING)].tolist(), strict=True))
    values |= _of_decisions(truth, weights, decided, scores.shape[1], judged)
    values["brier"], binned = np.nan, np.full(3 * _BINS, np.nan)
    if is_risk:
        columns = np.arange(scores.shape[1]) if positive is None else judged
        risks, happened = scores[:, columns].ravel(), (truth[:, None] == columns).ravel()
        each = weights.repeat(len(columns)) / weights.mean()
        values["brier"] = float((each * (risks - happened) ** 2).sum() / len(truth))
        bins = np.searchsorted(RISK_EDGES, risks)
        binned = np.concatenate([np.bincount(bins, each * w, _BINS) for w in (1, risks, happened)])
    return values, np.concatenate([ranked[len(_RANKING) :], binned]).astype(np.float32)


def calibration_slope(happened: np.ndarray, weights: np.ndarray, risks: np.ndarray) -> float:
    """Return the slope of a logistic regression on the risks' logits. Above 1 they are too flat."""
    positives, negatives = (weights * happened)[None], (weights * ~happened)[None]
    return float(calibration.slopes(calibration.logits_of(risks), positives, negatives)[0])


def mean_curves(curves: list[np.ndarray]) -> np.ndarray:
    """Return the mean of several folds' curves, each point over the folds that define it."""
    with np.errstate(invalid="ignore"):
        return np.nansum(curves, axis=0) / (~np.isnan(curves)).sum(axis=0)


def _of_ranking(is_positive: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the ranking metrics, then the ROC and the precision-recall curve."""
    if is_positive.all() or not is_positive.any():
        return np.full(len(_RANKING) + 2 * len(GRID), np.nan)
    ranking = Ranking.of_scores(scores, is_positive, weights)
    hits, alarms = ranking.positives[::-1].cumsum(), ranking.negatives[::-1].cumsum()
    precision = hits / (hits + alarms)
    recall, rate = np.append(0, hits / hits[-1]), np.append(0, alarms / alarms[-1])
    return np.concatenate(
        [
            [ranking.auroc(), ranking.average_precision()],
            recall[np.searchsorted(rate, _RATES, side="right") - 1],
            np.interp(GRID, rate, recall),
            precision[np.searchsorted(recall[1:], np.maximum(GRID, _TINY))],
        ]
    )


def _of_decisions(
    truth: np.ndarray, weights: np.ndarray, decided: np.ndarray, n_classes: int, judged: np.ndarray
) -> dict[str, float]:
    actual = np.bincount(truth, weights, n_classes)
    predicted = np.bincount(decided, weights, n_classes)
    correct = np.bincount(truth, weights * (truth == decided), n_classes)
    n = actual.sum()
    spread = np.sqrt((predicted.sum() ** 2 - predicted @ predicted) * (n * n - actual @ actual))
    values = {
        "balanced_accuracy": (correct[actual > 0] / actual[actual > 0]).mean(),
        "precision": (correct / np.maximum(predicted, _TINY))[judged].mean(),
        "recall": (correct / np.maximum(actual, _TINY))[judged].mean(),
        "f1": (2 * correct / np.maximum(actual + predicted, _TINY))[judged].mean(),
        "mcc": (correct.sum() * n - predicted @ actual) / spread if spread else 0.0,
    }
    if np.count_nonzero(actual) < 2 or not actual[judged].all():
        values = dict.fromkeys(values, np.nan)
    return {"accuracy": correct.sum() / n, **values}
