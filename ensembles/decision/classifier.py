"""The base of every ensemble that gives risks and alerts above a threshold."""

from abc import ABCMeta, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import pandas as pd

from ensembles.decision.held_out import HeldOut, ScoredRows
from ensembles.decision.risks import RiskMap, fit_risk_map, for_whole_ensemble
from ensembles.decision.thresholds import decided_classes, vote_cut
from ensembles.decision.training import FitArguments, FlatTraining, screened_training
from trees.data.ranking import mean_auroc
from trees.data.schema import Schema, allow_unfamiliar
from trees.data.screening import Overrules
from trees.data.training import Training
from trees.estimators.base import Classifier
from trees.estimators.parameters import FLAG, between, check_parameters
from trees.logic import Examples
from trees.logic.flattening import Flattening
from trees.logic.schemas import TableSchemas
from trees.model.storage import checked_array, require
from trees.typing import ClassWeight, Label, State, TableLike

_SHARE = between(0, 1, closed=False).or_none()
MIN_EVIDENCE = 5  # rare rows or groups: one for each inner fold
_THRESHOLDS = {
    "false_alarm_rate": _SHARE,
    "recall": _SHARE,
    "cost_ratio": between(0, np.inf, closed=False).or_none(),
}


class RiskClassifier(Classifier, metaclass=ABCMeta):
    """A subclass gives scores, and its ``fit`` runs from ``_begin_fit`` to ``_end_fit``."""

    calibrate: bool  # False where the scores are to be taken as they are
    false_alarm_rate: float | None
    recall: float | None
    cost_ratio: float | None
    pos_label: Label
    screen: bool
    drop: Sequence[str]
    keep: Sequence[str]
    categorical: Sequence[str]
    no_group: bool
    drop_unlabelled: bool

    notes_: tuple[str, ...]
    oob_score_: float
    risk_map_: RiskMap | None
    decision_weights_: np.ndarray
    threshold_: float | None
    flattening_: Flattening | None  # how relational examples become the table that it was fitted on

    @abstractmethod
    def predict_score(self, X: TableLike | Examples) -> np.ndarray:
        """Return each row's score for each class, before calibration."""

    def predict_proba(self, X: TableLike | Examples) -> np.ndarray:
        """Return each row's risk of each class, or with ``calibrate=False`` its score."""
        return self._risks(self.predict_score(X))

    def predict(self, X: TableLike | Examples) -> np.ndarray:
        """Return ``pos_label_`` where its risk is above ``threshold_``, and else the other class.

        With more classes, return the one whose risk times its ``decision_weights_`` is greatest.
        """
        return self.decide(self.predict_proba(X))

    def decide(self, risks: np.ndarray) -> np.ndarray:
        """Return what ``predict`` does for rows with these risks."""
        rule = self._class_index(), self.threshold_, self.decision_weights_
        return self.classes_[decided_classes(risks, *rule)]

    def table_of(self, X: Examples) -> pd.DataFrame:
        """Return the table that the model makes of relational examples, and can score as well."""
        return self._flattening().table(X)

    @property
    def attributes_(self) -> list[str]:
        """The constructed attributes in words, the most useful first."""
        self._check_fitted()
        if self.flattening_ is None:
            return self._constructed()
        shares = self.importances_[self.importances_.index.isin(self.flattening_.constructed)]
        return [*shares.index[shares > 0], *self._constructed()]

    @property
    def importances_(self) -> pd.Series:
        """``feature_importances_`` by name, the greatest first."""
        shares = pd.Series(self.feature_importances_, cast(Schema, self.schema_).given_names)
        return shares.sort_values(ascending=False, kind="stable")

    @property
    def schemas_(self) -> TableSchemas:
        """The columns of each linked table, after a fit on ``Examples``."""
        self._check_fitted()
        if self.flattening_ is None:
            raise AttributeError("The model was fitted on a plain table; see schema_.")
        return self.flattening_.schemas

    def _constructed(self) -> list[str]:
        """Return in words the attributes that were made from the table's columns."""
        return []

    def _flattening(self) -> Flattening:
        self._check_fitted()
        if self.flattening_ is None:
            raise ValueError("The model was fitted on a plain table, and needs one to predict.")
        return self.flattening_

    @contextmanager
    def _as_table(self, X: TableLike | Examples) -> Iterator[TableLike]:
        """Give the rows in the form that the model was fitted on.

        The tables of relational examples are judged as they are encoded, and so aggregates are not.
        """
        self._check_fitted()
        if self.flattening_ is None and (self.schema_ is None or not isinstance(X, Examples)):
            yield X
            return
        if isinstance(X, Examples):
            X = self.table_of(X)
        elif isinstance(X, pd.DataFrame | dict) and {*X}.isdisjoint(self._flattening().constructed):
            raise ValueError(
                "The model was fitted on Examples, and needs Examples to predict: it looks at the "
                "rows around each one. Make them as in training, with any earlier rows too."
            )
        with allow_unfamiliar():
            yield X

    def _risks(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.risk_map_ is None else self.risk_map_(scores)

    def _begin_fit(self, given: FitArguments, class_weight: ClassWeight) -> Training:
        """Forget any earlier fit, check what is asked, and return the screened rows."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        flags = dict.fromkeys(["calibrate", "screen", "no_group", "drop_unlabelled"], FLAG)
        check_parameters(self, flags | _THRESHOLDS)
        drop, keep, categorical = map(_names, (self.drop, self.keep, self.categorical))
        overrules = Overrules(drop, keep, categorical, self.no_group)
        training = screened_training(
            given, class_weight, overrules, screen=self.screen, drop_unlabelled=self.drop_unlabelled
        )
        training.positive(self.pos_label)
        self._check_request(training)
        return training

    def _check_request(self, training: Training) -> None:
        asked = [name for name in _THRESHOLDS if getattr(self, name) is not None]
        if len(asked) > 1:
            raise ValueError(f"Each of {asked} would set the threshold; give only one.")
        if asked and len(training.classes) > 2:
            raise ValueError(f"{asked[0]} needs two classes, but y has {len(training.classes)}.")

    @abstractmethod
    def _decision_weights(self, training: Training) -> np.ndarray:
        """Return how much each class's risk counts in ``predict``."""

    def _end_fit(self, held_out: HeldOut, training: Training) -> None:
        """Set the risks and the threshold, and last what makes the model count as fitted."""
        full = held_out.full.scored_rows(training)
        half = full if held_out.half is None else held_out.half.scored_rows(training)
        priors, self.risk_map_ = training.priors, None
        if self.calibrate:
            self.risk_map_ = for_whole_ensemble(fit_risk_map(full, priors), held_out, training)
        weights = self._decision_weights(training)
        self.decision_weights_ = weights / weights.sum()
        self.threshold_ = None
        if len(priors) == 2:
            positive = training.positive(self.pos_label)
            self.threshold_ = self._threshold(full, half, positive, held_out.n_members)
        self.oob_score_ = mean_auroc(full.votes, full.labels, full.weights)
        self.notes_ = (*training.screening.notes, *_thin_evidence(training))
        self.flattening_ = training.flattening if isinstance(training, FlatTraining) else None
        self._remember(training, self.pos_label)

    def _threshold(
        self, full: ScoredRows, half: ScoredRows, positive: int, n_members: int
    ) -> float:
        if self.cost_ratio is not None:
            return 1 / (1 + self.cost_ratio)
        share = self.false_alarm_rate if self.recall is None else 1 - self.recall
        if share is None:
            return float(self.decision_weights_[1 - positive])
        cut = vote_cut(full, half, positive, share, self.recall is not None, n_members)
        scores = np.where(np.arange(2) == positive, cut, 1 - cut)
        return float(self._risks(scores[None])[0, positive])

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {
            "oob_score": np.array(self.oob_score_),
            "risk_map": self.risk_map_ and self.risk_map_._asdict(),
            "decision_weights": self.decision_weights_,
            "threshold": self.threshold_,
            "notes": list(self.notes_),
            "flattening": self.flattening_ and self.flattening_.to_state(),
        }

    def _restore(self, stored: State) -> None:
        super()._restore(stored)
        n_classes, risk_map = len(self.classes_), stored["risk_map"]
        self.oob_score_ = float(stored["oob_score"])
        self.decision_weights_ = checked_array(stored["decision_weights"], np.float64, n_classes)
        self.threshold_ = float(stored["threshold"]) if n_classes == 2 else None
        # A cut lies a hair beyond the votes that it must not count.
        require(abs((self.threshold_ or 0) - 0.5) < 0.501, "its threshold is not a risk")
        require((self.decision_weights_ >= 0) & (self.decision_weights_ <= 1), "bad class weights")
        self.notes_ = tuple(map(str, stored.get("notes", ())))
        flattening = stored.get("flattening")
        self.flattening_ = None if flattening is None else Flattening.from_state(flattening)
        if self.flattening_ is not None:
            names = self.schema_ and list(self.schema_.names)
            require(names == self.flattening_.names, "its aggregates are not its columns")
        self.risk_map_ = None if risk_map is None else RiskMap.restore(risk_map, n_classes)


def as_scored(model: Any, X: pd.DataFrame | Examples) -> pd.DataFrame | Examples:
    """Return examples as a model's table, if it makes one, so that several calls can share it."""
    if isinstance(X, Examples) and getattr(model, "flattening_", None) is not None:
        return model.table_of(X)
    return X


def decisions(model: Any, X: TableLike | Examples, risks: np.ndarray) -> np.ndarray:
    """Return any model's ``predict``; from the rows' risks, where that saves scoring again."""
    if isinstance(model, RiskClassifier) and type(model).predict is RiskClassifier.predict:
        return model.decide(risks)
    return np.asarray(model.predict(X))


def _names(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    return (
        (columns,)
        if isinstance(columns, str)
        else tuple(map(str, () if columns is None else columns))
    )


def _thin_evidence(training: Training) -> list[str]:
    """Return a note if all but a few rows, or groups, are of one class."""
    is_rare = training.labels != training.class_counts.argmax()
    groups = training.groups
    n = int(is_rare.sum()) if groups is None else len(np.unique(groups[is_rare]))
    if n >= MIN_EVIDENCE:
        return []
    return [
        f"Only {n} of the {'rows' if groups is None else 'groups'} can show a rarer class, so the "
        "held-out score, the risks and the threshold mean little."
    ]
