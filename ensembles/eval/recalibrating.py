"""Judging a recalibration on rows that did not fit it."""

from typing import Any

import numpy as np

from ensembles.decision.recalibration import Recalibration, positive_class
from ensembles.decision.thresholds import decided_classes
from ensembles.eval.metrics.predictions import Prediction
from trees.data.folds import deal_folds

N_FOLDS = 5  # on which a recalibration is judged


def recalibrated_apart(
    model: Any,
    before: Prediction,
    codes: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray | None,
    seed: int,
) -> Prediction:
    """Return each row's risk and decision by a recalibration on the other folds' rows."""
    for code in range(before.scores.shape[1]):
        if groups is not None and len(np.unique(groups[codes == code])) < 2:
            groups = None  # no fold could then both learn from the class and test it
    folds = deal_folds(codes, groups, N_FOLDS, np.random.default_rng(seed))
    risks, decided = before.scores.copy(), before.decided.copy()
    for test in (folds == fold for fold in np.unique(folds)):
        known = (each[~test] for each in (before.scores, before.decided, codes, weights))
        fitted = Recalibration.fit(model, *known)
        risks[test] = fitted.risks(before.scores[test])
        if fitted.weights is not None:
            rule = positive_class(model), fitted.threshold, fitted.weights
            decided[test] = decided_classes(risks[test], *rule)
    return Prediction(risks, decided, True)
