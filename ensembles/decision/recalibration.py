"""A fitted model whose risks, and threshold, are set anew on another cohort."""

from dataclasses import field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit, softmax
from sklearn.pipeline import Pipeline

from ensembles.decision.logistic import Logistic, fit_logistic
from ensembles.decision.thresholds import decided_classes, exceeded_by
from trees.data.training import conventional_positive
from trees.estimators.base import Classifier
from trees.estimators.parameters import with_parameters
from trees.inspection.explanation import Explanation
from trees.logic import Examples
from trees.model.storage import checked_array, require
from trees.typing import Label, State, TableLike

MIN_FLOOR, MAX_FLOOR = 1e-6, 0.01
MIN_SLOPE, MAX_SLOPE = 0.02, 20.0  # the map keeps the order of the rows
MIN_CASES = 5  # of each class
# What the new risks leave as it was.
_UNCHANGED = (
    *("schemas_", "flattening_", "table_of", "attributes_", "notes_"),
    *("feature_importances_", "importances_"),
)


class Recalibration(NamedTuple):
    """New risks, in proportion to exp(offset) · (risk + floor) ** slope, and how they decide.

    With ``weights`` of None, the model has a rule of its own, which no risk enters and which stays.
    """

    slope: float
    offsets: np.ndarray
    floor: float
    threshold: float | None
    weights: np.ndarray | None

    @classmethod
    def fit(
        cls,
        model: Any,
        risks: np.ndarray,
        decided: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
    ) -> Self:
        """Fit to what ``model`` said of some rows. Classes are given as places in ``classes_``."""
        n_classes, weights = risks.shape[1], weights / weights.mean()
        model, floor = deciding_model(model), _floor(risks)
        prior, scores = Logistic(np.ones(1), np.zeros(n_classes)), np.log(risks.T + floor)[None]
        slopes, offsets = fit_logistic(scores, labels, weights, prior, 1.0, (MIN_SLOPE, MAX_SLOPE))
        mapped = cls(float(slopes[0]), offsets, floor, None, None)
        shares = _decision_weights(model, risks, decided, np.bincount(labels, weights, n_classes))
        if shares is None or n_classes > 2:
            return mapped._replace(weights=shares)
        positive = positive_class(model)
        own, is_positive = mapped.risks(risks)[:, positive], labels == positive
        threshold = float(shares[1 - positive])
        if (rate := getattr(model, "false_alarm_rate", None)) is not None:
            threshold = exceeded_by(own[~is_positive], weights[~is_positive], rate) * (1 + 1e-12)
        elif (recall := getattr(model, "recall", None)) is not None:
            cut = -exceeded_by(-own[is_positive], weights[is_positive], 1 - recall)
            threshold = cut * (1 - 1e-12)  # a risk equal to the cut is no miss
        elif (cost_ratio := getattr(model, "cost_ratio", None)) is not None:
            threshold = 1 / (1 + cost_ratio)
        return mapped._replace(threshold=threshold, weights=shares)

    def risks(self, before: np.ndarray) -> np.ndarray:
        """Return the new risks of rows that had these."""
        return np.asarray(softmax(self.slope * np.log(before + self.floor) + self.offsets, axis=1))


@with_parameters
class RecalibratedClassifier(Classifier):
    """A fitted classifier, with a logistic regression on the log-odds of its risks.

    The order of the rows stays. The threshold is set again from what the model was asked for: a
    ``false_alarm_rate`` or a ``recall`` on the new rows, a ``cost_ratio`` on the new risks, or a
    balance of the classes at the new prevalence.

    Parameters
    ----------
    estimator : classifier, default=None
        The fitted model, which is not changed. It must have ``predict_proba``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The model's labels.
    recalibration_ : Recalibration
        The slope, and each class's offset.
    threshold_ : float or None
        The risk above which it alerts. None with over two classes, and where the model's own
        decisions are kept, as those of LEAT's rules or of a tree with class weights are.

    Examples
    --------
    >>> import keel
    >>> from ensembles import EATClassifier, RecalibratedClassifier
    >>> X, y = keel.load("pima")
    >>> model = RecalibratedClassifier(EATClassifier().fit(X[:400], y[:400])).fit(X[400:], y[400:])
    >>> risks = model.predict_proba(X[400:])[:, 1]
    >>> bool(abs(risks.mean() - (y[400:] == "positive").mean()) < 0.001)
    True
    """

    estimator: Any = field(default=None, kw_only=False)

    def fit(
        self, X: TableLike | Examples, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the new risks and the threshold on rows that did not train the model."""
        model = original_model(self.estimator)
        if not (hasattr(model, "classes_") and hasattr(model, "predict_proba")):
            raise ValueError("Only a fitted model that gives risks can be recalibrated.")
        classes, risks = pd.Index(model.classes_.tolist()), model.predict_proba(X)
        labels, decided = (classes.get_indexer(np.ravel(each)) for each in (y, model.predict(X)))
        if len(labels) != len(risks) or (labels < 0).any():
            raise ValueError(f"y must hold one of {classes.tolist()} for each row.")
        weights = (
            np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight, float)
        )
        if weights.shape != labels.shape or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("sample_weight must hold a number of 0 or more for each row.")
        rows = [each[weights > 0] for each in (risks, decided, labels, weights)]
        if (counts := np.bincount(rows[2], minlength=len(classes))).min() < MIN_CASES:
            raise ValueError(
                f"Recalibrating needs {MIN_CASES} rows of each class, and "
                f"{classes.tolist()[counts.argmin()]!r} has {counts.min()}."
            )
        recalibration = Recalibration.fit(model, *rows)
        if recalibration.slope < 1.001 * MIN_SLOPE:
            raise ValueError(
                "The model cannot be recalibrated on these rows: their outcome does not rise with "
                "its risks, so every row would get the same risk. Check that the labels and the "
                "columns mean what they did in training, or fit a new model."
            )
        self._adopt(recalibration)
        return self

    def predict_proba(self, X: TableLike | Examples) -> np.ndarray:
        """Return each row's new risk of each class."""
        self._check_fitted()
        return self.recalibration_.risks(original_model(self.estimator).predict_proba(X))

    def predict(self, X: TableLike | Examples) -> np.ndarray:
        """Return ``pos_label_`` where its new risk is above ``threshold_``, as the model would."""
        positive, weights = self._class_index(), self.recalibration_.weights
        if weights is None:
            return np.asarray(original_model(self.estimator).predict(X))
        return self.classes_[
            decided_classes(self.predict_proba(X), positive, self.threshold_, weights)
        ]

    def explain(self, X: TableLike | Examples, label: Label = None) -> Explanation:
        """Return the model's explanation, on the log-odds of the new risk."""
        model, c = original_model(self.estimator), self._class_index(label)
        if not hasattr(model, "explain"):
            raise ValueError(f"A {type(model).__name__} does not split its risks among columns.")
        before, risk = model.explain(X, self.classes_[c]), self.predict_proba(X)[:, c]
        slope, offsets, floor = self.recalibration_[:3]
        odds = (expit(before.baseline) + floor) / (expit(-before.baseline) + floor)
        baseline = float(slope * np.log(odds) + offsets[c] - np.delete(offsets, c).mean())
        score, sizes = logit(risk.clip(1e-15, 1 - 1e-15)), before.contributions.abs() + 1e-12
        # With two classes this is next to nothing, unless a risk is near the floor.
        rest = score - baseline - slope * before.contributions.sum(axis=1)
        parts = slope * before.contributions + sizes.mul(rest / sizes.sum(axis=1), axis=0)
        return replace(before, baseline=baseline, contributions=parts, score=score, risk=risk)

    def __getattr__(self, name: str) -> Any:
        if name not in _UNCHANGED:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.estimator, name)

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.estimator)  # which stays fitted

    def _adopt(self, recalibration: Recalibration) -> None:
        model = original_model(self.estimator)
        self.recalibration_, self.threshold_ = recalibration, recalibration.threshold
        self.classes_, self.pos_label_ = model.classes_, model.classes_[positive_class(model)]
        self._set_schema(model.schema_ if isinstance(model, Classifier) else None)

    def _fitted_state(self) -> State:
        self._check_fitted()
        return self.recalibration_._asdict()

    def _restore(self, stored: State) -> None:
        n_classes = len(original_model(self.estimator).classes_)
        slope, threshold, weights = float(stored["slope"]), None, stored["weights"]
        offsets = checked_array(stored["offsets"], np.float64, n_classes)
        require(np.isfinite(offsets).all() and MIN_SLOPE / 2 < slope < 2 * MAX_SLOPE, "bad risks")
        require(MIN_FLOOR <= (floor := float(stored["floor"])) <= MAX_FLOOR, "bad risks")
        if weights is not None:
            weights = checked_array(weights, np.float64, n_classes)
            threshold = float(stored["threshold"]) if n_classes == 2 else None
            require((weights >= 0) & (abs((threshold or 0) - 0.5) < 0.501), "bad threshold")
        self._adopt(Recalibration(slope, offsets, floor, threshold, weights))


def original_model(model: Any) -> Any:
    """Return the model inside any recalibration, as a new one takes the place of the old."""
    return original_model(model.estimator) if isinstance(model, RecalibratedClassifier) else model


def deciding_model(model: Any) -> Any:
    """Return the fitted classifier inside any pipelines and searches."""
    if isinstance(model, Pipeline):
        return deciding_model(model[-1])
    return deciding_model(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def positive_class(model: Any) -> int:
    """Return the place of the class that a fitted model alerts on: its own, or else the last."""
    classes = model.classes_.tolist()
    if (own := getattr(deciding_model(model), "pos_label_", None)) is not None:
        return int(classes.index(own))
    usual = conventional_positive(classes)
    return len(classes) - 1 if usual is None else usual


def _floor(risks: np.ndarray) -> float:
    """Return what is added to each risk, lest a tree's risks of 0 set the slope alone."""
    if risks.min() > 0:
        return MIN_FLOOR
    return float(np.clip(np.quantile(risks[risks > 0], 0.05) / 2, MIN_FLOOR, MAX_FLOOR))


def _decision_weights(
    model: Any, risks: np.ndarray, decided: np.ndarray, totals: np.ndarray
) -> np.ndarray | None:
    """Return how much each class's new risk counts; None if the model's decisions are to stay."""
    asked, before = getattr(model, "class_weight", None), getattr(model, "decision_weights_", None)
    if before is None:
        takes_likeliest = (risks[np.arange(len(risks)), decided] > risks.max(axis=1) - 1e-9).all()
        # LEAT decides by lift, even where each of its rules happens to name the likeliest class.
        if not takes_likeliest or isinstance(asked, dict) or hasattr(model, "lift"):
            return None
        before = np.ones(len(totals))
    rebalances = asked == "balanced" or getattr(model, "_rebalances", False)
    if isinstance(asked, dict):
        weights = np.array([asked.get(label, 1.0) for label in model.classes_.tolist()], float)
    else:  # a model's own weights are either equal, or balance the classes of its training rows
        weights, rebalances = np.ones(len(totals)), rebalances or np.ptp(before) > 1e-9
    if rebalances:
        weights /= np.maximum(totals, 0.5)
    return np.asarray(weights / weights.sum())
