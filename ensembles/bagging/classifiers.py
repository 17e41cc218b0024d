"""BEAT and UBEAT: α-diversified bagging and under-bagging."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone, is_classifier

from ensembles.alpha.eat import ALPHAS
from ensembles.bagging.bags import Design
from ensembles.bagging.members import (
    Batch,
    Nursery,
    held_out_votes,
    is_budgeted,
    model_votes,
    takes_any_column,
)
from ensembles.decision.risks import (
    HeldOut,
    RiskMap,
    auroc,
    fit_risk_map,
    sharpened_risk_map,
    vote_cut,
)
from trees.data.numeric import NumericEncoder
from trees.data.schema import as_table
from trees.data.training import Training
from trees.engine.records import Forest
from trees.estimators.budgeted import BudgetedGARGDTClassifier
from trees.estimators.forest_base import ForestClassifier
from trees.estimators.parameters import (
    FLAG,
    Constraint,
    between,
    check_parameters,
    draw_seed,
    whole,
)
from trees.estimators.single import TreeClassifier
from trees.logic import Examples
from trees.model.forest import join, members
from trees.model.storage import checked_array, require

MAX_LINEAGES = 10  # populations of default members, each of which holds out its share of the rows
# Rows. The large trees of a large table vote noisily, which would leave risks a quarter too low. On
# a small table the error is under a tenth, and the correction would be felt in the time.
SHARPENED_FROM = 10_000
BATCH_SIZE = 10  # independent members to a task; fixed, so that n_jobs changes no result
_SHARE = between(0, 1, closed=False).or_none()
_CONSTRAINTS = {
    "estimator": Constraint(
        lambda m: hasattr(m, "__sklearn_tags__") and is_classifier(m), "a classifier"
    ).or_none(),
    "n_estimators": whole(1),
    "alphas": ALPHAS,
    "sampler": Constraint(
        lambda s: hasattr(s, "fit_resample"), "an imbalanced-learn sampler"
    ).or_none(),
    "calibrate": FLAG,
    "false_alarm_rate": _SHARE,
    "recall": _SHARE,
    "cost_ratio": between(0, np.inf, closed=False).or_none(),
}


class _Bagging(ForestClassifier):
    """The one bagging implementation; see ``BEATClassifier``."""

    _balanced: ClassVar[bool]

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 100,
        *,
        alphas: Sequence[float] = (0.5, 1, 2),
        sampler: Any = None,
        calibrate: bool = True,
        false_alarm_rate: float | None = None,
        recall: float | None = None,
        cost_ratio: float | None = None,
        pos_label: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.alphas = alphas
        self.sampler = sampler
        self.calibrate = calibrate
        self.false_alarm_rate = false_alarm_rate
        self.recall = recall
        self.cost_ratio = cost_ratio
        self.pos_label = pos_label
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the members, then fit the risks and the threshold on rows that they never saw.

        ``groups`` keeps a patient's or an account's rows on one side of every split made here.
        """
        check_parameters(self, _CONSTRAINTS)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        relational = isinstance(X, Examples)
        X = X if relational else as_table(X)
        training = Training.of(X, y, sample_weight, self.class_weight, groups)
        self._check_request(len(training.classes))
        rng = np.random.default_rng(draw_seed(self.random_state))
        nursery = self._nursery(training, relational, rng)
        batches = Parallel(self.n_jobs, prefer="threads")(self._tasks(nursery, rng))
        self._note_classes(training)
        if not relational:
            self.schema_ = training.schema
        self._keep(batches, nursery)
        self._fit_decision(batches, nursery)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's risk of each class, or with ``calibrate=False`` the mean vote."""
        votes = self.predict_score(X)
        return votes if self.risk_map_ is None else self.risk_map_(votes)

    def predict_score(self, X: Any) -> np.ndarray:
        """Return the members' mean vote for each class: the score that ``explain`` splits up."""
        self._check_fitted()
        if hasattr(self, "forest_"):
            return self._votes(X)
        if self.view_ is not None:
            X = self.view_.expand(self.schema_.encode(X))
        elif hasattr(self, "schema_"):
            X = self.schema_.align(X)
        votes = Parallel(self.n_jobs, prefer="threads", return_as="generator")(
            delayed(model_votes)(model, X, len(self.classes_)) for model in self.models_
        )
        return np.asarray(sum(votes) / len(self.models_))

    def predict(self, X: Any) -> np.ndarray:
        """Return ``pos_label_`` where its risk is above ``threshold_``, and else the other class.

        With more classes, return the one whose risk times its ``decision_weights_`` is greatest.
        """
        risks = self.predict_proba(X)
        if self.threshold_ is None:
            return self.classes_[np.argmax(risks * self.decision_weights_, axis=1)]
        positive = self._class_index(self.pos_label_)
        return self.classes_[np.where(risks[:, positive] > self.threshold_, positive, 1 - positive)]

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members."""
        self._check_fitted()
        if not hasattr(self, "forest_"):
            return self.models_
        fitted = [clone(self._member())._adopt(join([t]), self) for t in members(self.forest_)]
        for member, alpha in zip(fitted, np.resize(self.alphas, len(fitted)), strict=True):
            if "alpha" in vars(member):
                member.alpha = float(alpha)
        for member, support in zip(fitted, self.supports_, strict=False):
            member.support_, member.fitness_history_ = support, np.empty(0)
        return fitted

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the members' fall in impurity."""
        if getattr(self, "models_", None) and self.view_ is None:
            return np.asarray(np.mean([m.feature_importances_ for m in self.models_], axis=0))
        return super().feature_importances_

    @property
    def selection_frequencies_(self) -> np.ndarray:
        """For each column, the share of members whose evolved subset holds it."""
        if not len(self.supports_):
            raise AttributeError("These members did not select their columns by a genetic search.")
        return np.asarray(self.supports_.mean(axis=0))

    def _flat_trees(self) -> Forest:
        if hasattr(self, "models_"):
            raise AttributeError("Only attribute-value trees can say what each column contributes.")
        return super()._flat_trees()

    def _member(self) -> Any:
        return BudgetedGARGDTClassifier() if self.estimator is None else self.estimator

    def _check_request(self, n_classes: int) -> None:
        asked = [
            n for n in ("false_alarm_rate", "recall", "cost_ratio") if vars(self)[n] is not None
        ]
        if len(asked) > 1:
            raise ValueError(f"Each of {asked} would set the threshold; give only one.")
        if asked and n_classes > 2:
            raise ValueError(f"{asked[0]} needs two classes, but y has {n_classes}.")
        if self.cost_ratio is not None and not self.calibrate:
            raise ValueError("cost_ratio needs real risks, so calibrate must be True.")

    def _nursery(self, training: Training, relational: bool, rng: np.random.Generator) -> Nursery:
        member = self._member()
        ours = isinstance(member, TreeClassifier)
        if relational and (ours or self.sampler is not None or not takes_any_column(member)):
            raise ValueError("Examples need estimator=LogicalTreeClassifier(), and no sampler.")
        if ours:
            member.check_parameters()
            if getattr(member, "class_weight", None) is not None:
                raise ValueError("Give class_weight to the ensemble, not to its estimator.")
            _ = training.matrix if is_budgeted(member) else training.table  # once, for all threads
        if not relational:
            _ = training.values  # a faulty cell is named by its row in X, not in a bag
        design = Design.of(self._balanced, self.sampler is not None, is_budgeted(member))
        order = training.in_class_order(rng.permutation(len(training.labels)))
        needs_numbers = self.sampler is not None or not takes_any_column(member)
        view = (
            NumericEncoder.learn(training.values, training.schema.n_levels > 0)
            if needs_numbers
            else None
        )
        halved = self.false_alarm_rate or self.recall or len(order) > SHARPENED_FROM
        n_panels = 2 if halved else 1
        return Nursery(training, order, member, design, self.sampler, view, n_panels)

    def _tasks(self, nursery: Nursery, rng: np.random.Generator) -> list[Any]:
        alphas = np.resize(np.asarray(self.alphas, dtype=float), self.n_estimators)
        if not is_budgeted(nursery.member):
            runs = np.array_split(alphas, -(-len(alphas) // BATCH_SIZE))
            return [
                delayed(nursery.independents)(run.tolist(), int(rng.integers(2**62)))
                for run in runs
            ]
        n = min(max(self.n_estimators // 4, 4), MAX_LINEAGES)
        folds = nursery.training.folds(slice(None), n, rng)
        return [
            delayed(nursery.lineage)(folds == i, run.tolist(), int(rng.integers(2**62)))
            for i, run in enumerate(np.array_split(alphas, n))
            if len(run)
        ]

    def _keep(self, batches: list[Batch], nursery: Nursery) -> None:
        self.supports_ = np.array([s for batch in batches for s in batch.supports], dtype=bool)
        if batches[0].trees:
            self.forest_ = join([tree for batch in batches for tree in batch.trees])
        else:
            self.models_ = [model for batch in batches for model in batch.models]
            self.view_ = None if takes_any_column(nursery.member) else nursery.view

    def _fit_decision(self, batches: list[Batch], nursery: Nursery) -> None:
        training, design = nursery.training, nursery.design
        held_out = held_out_votes(batches, training, slice(None))
        priors = training.class_weights / training.class_weights.sum()
        self.oob_score_ = auroc(held_out)
        panels = held_out, held_out
        if nursery.n_panels == 2:
            panels = held_out, held_out_votes(batches, training, slice(1))
        self.risk_map_: RiskMap | None = None
        if self.calibrate:
            if len(training.labels) > SHARPENED_FROM:
                self.risk_map_ = sharpened_risk_map(panels, priors, self.n_estimators)
            else:
                self.risk_map_ = fit_risk_map(held_out, priors)
            rebalanced = self._balanced or self.sampler is not None
            weights = training.class_factors / (priors if rebalanced else 1.0)
        else:  # the members' own weights have made the decision, but for the tilt
            weights = design.draws(np.bincount(training.labels)) ** -design.tilt
        self.decision_weights_ = weights / weights.sum()
        self.threshold_ = self._threshold(panels) if len(priors) == 2 else None

    def _threshold(self, panels: tuple[HeldOut, HeldOut]) -> float:
        positive = self._class_index(self.pos_label_)
        if self.cost_ratio is not None:
            return 1 / (1 + self.cost_ratio)
        share = self.false_alarm_rate if self.recall is None else 1 - self.recall
        if share is None:
            return float(self.decision_weights_[1 - positive])
        cut = vote_cut(panels, positive, share, self.recall is not None, self.n_estimators)
        if self.risk_map_ is None:
            return cut
        return float(
            self.risk_map_(np.where(np.arange(2) == positive, cut, 1 - cut)[None])[0, positive]
        )

    def _fitted_state(self) -> dict[str, Any]:
        stored = super()._fitted_state() | {
            "supports": self.supports_,
            "oob_score": np.array(self.oob_score_),
            "risk_map": self.risk_map_ and self.risk_map_._asdict(),
            "decision_weights": self.decision_weights_,
            "threshold": self.threshold_,
        }
        return stored | ({"members": self.models_} if hasattr(self, "models_") else {})

    def _restore(self, stored: dict[str, Any]) -> None:
        super()._restore(stored)
        n_classes, risk_map = len(self.classes_), stored["risk_map"]
        if "members" in stored:
            self.models_, self.view_ = list(stored["members"]), None
            require(self.models_ != [], "it has no members")
            for model in self.models_:
                require(np.isin(model.classes_, range(n_classes)), "a member has a foreign class")
        self.supports_ = np.array(stored["supports"], dtype=bool)
        self.oob_score_ = float(stored["oob_score"])
        self.decision_weights_ = checked_array(stored["decision_weights"], np.float64, n_classes)
        self.threshold_ = float(stored["threshold"]) if n_classes == 2 else None
        self.risk_map_ = None
        if risk_map is not None:
            offsets = checked_array(risk_map["offsets"], np.float64, n_classes)
            self.risk_map_ = RiskMap(float(risk_map["slope"]), offsets)
            require(np.isfinite(offsets).all() and 0 < self.risk_map_.slope < 99, "bad risks")


class BEATClassifier(_Bagging):
    """Bagging of α-diversified trees: each member grows on a bootstrap of each class.

    Parameters
    ----------
    estimator : the member, any classifier. None is ``BudgetedGARGDTClassifier()``.
    n_estimators : the number of members.
    alphas : the members take these α in turn, if they are trees of ours that have one.
    sampler : an imbalanced-learn sampler, applied to each bag.
    calibrate : whether ``predict_proba`` gives risks at the training prevalence, or plain votes.
    false_alarm_rate, recall, cost_ratio : at most one. It sets the threshold of ``predict``: to
        alert on this share of the negative rows, to catch this share of the positive ones, or for
        a miss that costs this many false alarms.
    pos_label : the class to alert on; by default the rarer.
    class_weight : a factor on each class, in growth and in ``predict``. Risks stay real.
    n_jobs : threads for fitting and predicting. The result does not depend on it.

    Attributes
    ----------
    oob_score_ : the AUROC on rows that neither grew nor chose the members that scored them.
    threshold_ : with two classes, the risk of ``pos_label_`` above which ``predict`` alerts.
    """

    _balanced = False


class UBEATClassifier(_Bagging):
    """Under-bagging of α-diversified trees, with the parameters of ``BEATClassifier``.

    A bag is a bootstrap of the rarest class and as many rows of each other class, as in the
    original. The default members get up to 20 times as many, weighted nearly to parity. A
    ``sampler`` replaces this under-sampling.

    By default ``predict`` makes the class-balanced decision: it alerts where the risk is above the
    prevalence.
    """

    _balanced = True
