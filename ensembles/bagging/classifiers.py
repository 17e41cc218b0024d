"""BEAT and UBEAT: α-diversified bagging and under-bagging."""

from collections.abc import Sequence
from dataclasses import field
from functools import partial
from typing import ClassVar, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.metaestimators import available_if

from ensembles.aggregates.training import flattened
from ensembles.bagging.bags import Bags
from ensembles.bagging.members import members_for
from ensembles.bagging.members.logical import LogicalTrees
from ensembles.bagging.members.models import IndependentModels
from ensembles.bagging.members.trees import TreeMembers
from ensembles.decision.classifier import RiskClassifier
from ensembles.decision.training import FitArguments, RoleColumn
from trees.data.training import Training
from trees.estimators.parameters import (
    Constraint,
    check_parameters,
    draw_seed,
    whole,
    with_parameters,
)
from trees.estimators.single import CONSTRAINTS
from trees.inspection.explanation import Explanation
from trees.inspection.log_odds import log_odds_of_logits, log_odds_of_shares
from trees.logic import Examples
from trees.logic.schemas import TableSchemas
from trees.typing import ClassWeight, Label, Seed, State, TableLike

_CONSTRAINTS = {
    "estimator": Constraint(
        lambda m: hasattr(m, "__sklearn_tags__") and is_classifier(m), "a classifier"
    ).or_none(),
    "n_estimators": whole(1),
    "alphas": CONSTRAINTS["alphas"],
    "sampler": Constraint(
        lambda s: hasattr(s, "fit_resample"), "an imbalanced-learn sampler"
    ).or_none(),
}


@with_parameters
class _Bagging(RiskClassifier):
    """The one bagging implementation; see ``BEATClassifier``."""

    _balanced: ClassVar[bool]

    estimator: BaseEstimator | None = field(default=None, kw_only=False)
    n_estimators: int = field(default=100, kw_only=False)
    alphas: Sequence[float] = (0.5, 1, 2)
    sampler: BaseEstimator | None = None
    calibrate: bool = True
    false_alarm_rate: float | None = None
    recall: float | None = None
    cost_ratio: float | None = None
    pos_label: Label = None
    class_weight: ClassWeight = None
    screen: bool = True
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    no_group: bool = False
    drop_unlabelled: bool = False
    n_jobs: int | None = None
    random_state: Seed = None

    def fit(
        self,
        X: TableLike | Examples,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: RoleColumn = None,
        time: RoleColumn = None,
    ) -> Self:
        """Grow the members, then fit the risks and the threshold on rows that they never saw.

        ``groups`` keeps a patient's or an account's rows on one side of every split made here.
        With ``time``, the held-out rows are later than those that score them. Each is a value for
        each row, or the name of a column, which then is no feature.
        """
        check_parameters(self, _CONSTRAINTS)
        if self.cost_ratio is not None and not self.calibrate:
            raise ValueError("cost_ratio needs real risks, so calibrate must be True.")
        members, resampled = members_for(self.estimator), self.sampler is not None
        members.check(self.alphas)
        # These bags are balanced already, and a second time would alert on every row.
        twice = self._rebalances and self.class_weight == "balanced"
        class_weight = None if twice else self.class_weight
        training = self._begin_fit(FitArguments(X, y, sample_weight, groups, time), class_weight)
        rng = np.random.default_rng(draw_seed(self.random_state))
        if not members.takes_examples:
            training = flattened(training, True, rng)
        if training.is_table:
            _ = training.values  # a faulty cell is named by its row in X, not in a bag
        elif resampled:
            raise ValueError("A sampler needs a table, so logical trees on Examples take none.")
        bags = Bags.of(training, members.design(self._balanced, resampled), self.sampler, rng)
        alphas = np.resize(np.asarray(self.alphas, dtype=float), self.n_estimators)
        held_out = members.fit(bags, alphas, rng, self.n_jobs)
        members.summarise(training)
        self.members_ = members
        self._end_fit(held_out, training)
        return self

    def predict_score(self, X: TableLike | Examples) -> np.ndarray:
        """Return the members' mean vote for each class, which ``predict_proba`` maps to a risk."""
        with self._as_table(X) as X:
            return self.members_.scores(X, self.n_jobs)

    @available_if(lambda self: hasattr(members_for(self.estimator), "explain"))
    def explain(self, X: TableLike | Examples, label: Label = None) -> Explanation:
        """Split the log-odds of each row's risk of a class among the columns.

        The class is ``pos_label_`` unless ``label`` names another.
        """
        c, members = self._class_index(label), cast(TreeMembers, self.members_)
        # Calibrated decisions on balanced bags weigh each class by the inverse of its prior.
        priors = 1 / self.decision_weights_ if self._rebalances and self.calibrate else None
        with self._as_table(X) as rows:
            link = partial(self._log_odds, c=c)
            table, schema, votes, parts = members.explain(rows, link, priors, self.n_jobs)
        return Explanation.of(table, schema, self.classes_[c], self._risks(votes)[:, c], parts)

    @property
    def estimators_(self) -> list[BaseEstimator]:
        """The fitted members."""
        self._check_fitted()
        return self.members_.estimators(self, self.alphas)

    @property
    def schemas_(self) -> TableSchemas:
        """The columns of each linked table, after a fit on ``Examples``."""
        self._check_fitted()
        if self.schema_ is not None:
            return super().schemas_
        return cast(IndependentModels, self.members_).schemas

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the gain on held-out rows."""
        self._check_fitted()
        return self._by_given_column(self.members_.importances())

    @property
    def importances_(self) -> pd.Series:
        """``feature_importances_`` by name or, for logical trees on ``Examples``, by subject."""
        self._check_fitted()
        if self.schema_ is not None:
            return super().importances_
        return cast(LogicalTrees, self.members_).named_importances()

    @property
    def selection_frequencies_(self) -> np.ndarray:
        """For each column, the share of members that selected it, if it gains on held-out rows.

        The share is scaled by how far that gain is beyond chance, from 0 to 1.
        """
        self._check_fitted()
        if not len(self.members_.supports):
            raise AttributeError("These members did not select their columns by a genetic search.")
        evidence = 1.0 if self.members_.gains is None else self.members_.gains.evidence
        return self._by_given_column(self.members_.supports.mean(axis=0) * evidence)

    @property
    def _rebalances(self) -> bool:
        return self._balanced or self.sampler is not None

    def _log_odds(self, votes: np.ndarray, c: int) -> np.ndarray:
        """Return the log-odds of a class's risk, from mean votes with the classes last."""
        if self.risk_map_ is None:
            return log_odds_of_shares(votes, c)
        return log_odds_of_logits(self.risk_map_.logits(votes), c)

    def _decision_weights(self, training: Training) -> np.ndarray:
        if self.calibrate:
            return np.asarray(
                training.class_factors / (training.priors if self._rebalances else 1.0)
            )
        # The members' own weights have made the decision, but for the tilt.
        design = self.members_.design(self._balanced, self.sampler is not None)
        return np.asarray(design.draws(training.class_counts) ** -design.tilt)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | self.members_.to_state()

    def _restore(self, stored: State) -> None:
        super()._restore(stored)
        self.members_ = members_for(self.estimator)
        self.members_.restore(stored, self)


class BEATClassifier(_Bagging):
    """Bagging of α-diversified trees: each member grows on a bootstrap of each class.

    By default ``predict`` gives the likeliest class.

    Parameters
    ----------
    estimator : classifier or None, default=None
        The member. None is ``BudgetedGARGDTClassifier()``.
    n_estimators : int, default=100
        The number of members.
    alphas : sequence of float, default=(0.5, 1, 2)
        The members take these α in turn, if they are trees of this package that have one.
    sampler : imbalanced-learn sampler or None, default=None
        Applied to each bag.
    calibrate : bool, default=True
        Whether ``predict_proba`` gives risks at the training prevalence, or plain votes.
    false_alarm_rate : float or None, default=None
        Set the threshold to alert on this share of the negative rows.
    recall : float or None, default=None
        Or set it to catch this share of the positive rows.
    cost_ratio : float or None, default=None
        Or set it for a miss that costs this many false alarms.
    pos_label : class label or None, default=None
        The class to alert on; by default 1, true or yes, and otherwise the rarest.
    class_weight : dict, "balanced" or None, default=None
        A factor on each class, in growth and in ``predict``. Risks stay real. "balanced" changes
        nothing where the bags are balanced already.
    screen : bool, default=True
        Whether to leave out identifiers, and to keep a subject's rows and copied rows together.
    drop, keep, categorical : sequence of str, default=()
        Columns to leave out, to use whatever they look like, and to use as categories.
    no_group : bool, default=False
        Whether screening is to leave the rows ungrouped.
    drop_unlabelled : bool, default=False
        Whether to leave out rows without a label, which are otherwise an error.
    n_jobs : int or None, default=None
        Threads for fitting and predicting. The result does not depend on it.
    random_state : int, RandomState, Generator or None, default=None
        Fixes every random choice.

    Attributes
    ----------
    notes_ : tuple of str
        What screening left out, kept together or suspects.
    oob_score_ : float
        The AUROC on rows that neither grew nor chose the members that scored them.
    threshold_ : float or None
        With two classes, the risk of ``pos_label_`` above which ``predict`` alerts.
    decision_weights_ : ndarray of shape (n_classes,)
        With more classes, ``predict`` takes the greatest risk times this weight.
    estimators_ : list of classifiers
        The fitted members.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class to alert on.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the gain on held-out rows.
    selection_frequencies_ : ndarray of shape (n_columns,)
        For each column, the share of members whose evolved subset holds it, scaled by how far its
        gain on held-out rows is beyond chance.

    Examples
    --------
    >>> import keel
    >>> from ensembles import BEATClassifier
    >>> X, y = keel.load("yeast3")
    >>> model = BEATClassifier(false_alarm_rate=0.05, random_state=0).fit(X, y)
    >>> model.oob_score_ > 0.9
    True
    >>> model.predict_proba(X[:5]).shape
    (5, 2)
    """

    _balanced = False


class UBEATClassifier(_Bagging):
    """Under-bagging of α-diversified trees, for rare events.

    A bag is a bootstrap of the rarest class and as many rows of each other class, as in the
    original. The default members get up to 20 times as many, weighted nearly to parity.

    By default ``predict`` makes the class-balanced decision: it alerts where the risk is above the
    prevalence.

    Parameters
    ----------
    estimator : classifier or None, default=None
        The member. None is ``BudgetedGARGDTClassifier()``.
    n_estimators : int, default=100
        The number of members.
    alphas : sequence of float, default=(0.5, 1, 2)
        The members take these α in turn, if they are trees of this package that have one.
    sampler : imbalanced-learn sampler or None, default=None
        Applied to each bag, in place of the under-sampling.
    calibrate : bool, default=True
        Whether ``predict_proba`` gives risks at the training prevalence, or plain votes.
    false_alarm_rate : float or None, default=None
        Set the threshold to alert on this share of the negative rows.
    recall : float or None, default=None
        Or set it to catch this share of the positive rows.
    cost_ratio : float or None, default=None
        Or set it for a miss that costs this many false alarms.
    pos_label : class label or None, default=None
        The class to alert on; by default 1, true or yes, and otherwise the rarest.
    class_weight : dict, "balanced" or None, default=None
        A factor on each class, in growth and in ``predict``. Risks stay real. "balanced" changes
        nothing where the bags are balanced already.
    screen : bool, default=True
        Whether to leave out identifiers, and to keep a subject's rows and copied rows together.
    drop, keep, categorical : sequence of str, default=()
        Columns to leave out, to use whatever they look like, and to use as categories.
    no_group : bool, default=False
        Whether screening is to leave the rows ungrouped.
    drop_unlabelled : bool, default=False
        Whether to leave out rows without a label, which are otherwise an error.
    n_jobs : int or None, default=None
        Threads for fitting and predicting. The result does not depend on it.
    random_state : int, RandomState, Generator or None, default=None
        Fixes every random choice.

    Attributes
    ----------
    notes_ : tuple of str
        What screening left out, kept together or suspects.
    oob_score_ : float
        The AUROC on rows that neither grew nor chose the members that scored them.
    threshold_ : float or None
        With two classes, the risk of ``pos_label_`` above which ``predict`` alerts.
    decision_weights_ : ndarray of shape (n_classes,)
        With more classes, ``predict`` takes the greatest risk times this weight.
    estimators_ : list of classifiers
        The fitted members.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class to alert on.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the gain on held-out rows.
    selection_frequencies_ : ndarray of shape (n_columns,)
        For each column, the share of members whose evolved subset holds it, scaled by how far its
        gain on held-out rows is beyond chance.

    Examples
    --------
    >>> import keel
    >>> from ensembles import UBEATClassifier
    >>> X, y = keel.load("yeast3")
    >>> model = UBEATClassifier(false_alarm_rate=0.05, random_state=0).fit(X, y)
    >>> model.oob_score_ > 0.9
    True
    >>> model.predict_proba(X[:5]).shape
    (5, 2)
    """

    _balanced = True
