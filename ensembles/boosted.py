"""Gradient-boosted trees, as a classifier of their own."""

import numpy as np

from ensembles.boosting.fitting import Booster
from ensembles.boosting.part import fit_boosted
from ensembles.boosting.trees import BoostedTrees
from ensembles.decision.parts import FittedPart, Part
from ensembles.decision.splits import InnerSplits, n_rare
from ensembles.logit_classifier import LogitClassifier
from trees import sizes
from trees.data.training import Training
from trees.engine.boosting.records import BoostingSettings
from trees.estimators.parameters import (
    FLAG,
    Constraint,
    between,
    check_parameters,
    whole,
    with_parameters,
)
from trees.typing import State

MIN_HESSIAN = 1e-3  # of a leaf: the penalty, not a count of rows, holds small leaves back
_SHARE = Constraint(lambda v: between(0, 1).allows(v) and v > 0, "a number in (0, 1]")
_CONSTRAINTS = {
    "learning_rate": _SHARE,
    "max_rounds": whole(1),
    "max_leaf_nodes": Constraint(lambda n: whole(2).allows(n) and n <= 128, "2 to 128").or_none(),
    "l2_regularization": between(1e-6, np.inf),
    "max_features": _SHARE,
    "subsample": _SHARE,
    "construct_attributes": FLAG,
}


@with_parameters
class BoostedClassifier(LogitClassifier):
    """Gradient-boosted trees, which stop by held-out loss and construct attributes.

    A chain of trees is grown for each inner fold, and the model is their mean.

    Parameters
    ----------
    false_alarm_rate : float or None, default=None
        Set the threshold to alert on this share of the negative rows.
    recall : float or None, default=None
        Or set it to catch this share of the positive rows.
    cost_ratio : float or None, default=None
        Or set it for a miss that costs this many false alarms. 1 gives the likelier class.
    pos_label : class label or None, default=None
        The class to alert on; by default 1, true or yes, and otherwise the rarest.
    class_weight : dict, "balanced" or None, default=None
        A factor on each class's risk in ``predict``; the risks themselves stay real. None is
        "balanced" where one class has over 80% of the rows, and otherwise the likeliest class.
    monotonic_cst : dict, array-like or None, default=None
        1 for a column with which the risk of ``classes_[1]`` may only rise, -1 for one with which
        it may only fall, and 0 for no constraint. It holds exactly, and needs two classes.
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
    learning_rate : float, default=0.07
        A factor on each tree's step.
    max_rounds : int, default=1000
        The most trees in a chain.
    max_leaf_nodes : int or None, default=None
        The most leaves in a tree, up to 128. None is 12, rising to 32 at 10,000 rare rows.
    l2_regularization : float, default=2.0
        The penalty on a leaf's value.
    max_features : float, default=0.5
        The share of the columns that each tree may test.
    subsample : float, default=0.8
        The chance that a tree draws a row with a large residual. Other rows are drawn less often,
        and weigh more. At 1, every tree uses every row.
    construct_attributes : bool, default=True
        Whether to search for ratios, differences, products, norms, crosses and parts of dates.

    Attributes
    ----------
    attributes_ : list of str
        The constructed attributes in words, the most useful first.
    notes_ : tuple of str
        What screening left out, kept together or suspects.
    oob_score_ : float
        The AUROC of the inner folds' held-out predictions.
    threshold_ : float or None
        With two classes, the risk of ``pos_label_`` above which ``predict`` alerts.
    decision_weights_ : ndarray of shape (n_classes,)
        With more classes, ``predict`` takes the greatest risk times this weight.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class to alert on.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the gain on held-out rows.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from ensembles import BoostedClassifier
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.lognormal(size=(3000, 2)), columns=["paid", "due"])
    >>> y = (X["paid"] / X["due"]).between(0.9, 1.1)
    >>> BoostedClassifier(random_state=0).fit(X, y).attributes_[0]
    'paid / due'
    """

    learning_rate: float = 0.07
    max_rounds: int = 1000
    max_leaf_nodes: int | None = None
    l2_regularization: float = 2.0
    max_features: float = 0.5
    subsample: float = 0.8
    construct_attributes: bool = True

    def _check_parameters(self) -> None:
        check_parameters(self, _CONSTRAINTS)

    def _fit_parts(
        self,
        training: Training,
        inner: InnerSplits,
        monotonic: np.ndarray,
        rng: np.random.Generator,
    ) -> dict[str, FittedPart]:
        if len(training.classes) > sizes.MOST_BOOSTED_CLASSES:
            raise ValueError(
                f"Boosting takes up to {sizes.MOST_BOOSTED_CLASSES} classes, but y has "
                f"{len(training.classes):,}. UBEAT takes more, and so does the default blend."
            )
        affordable = n_rare(training) // sizes.RARE_ROWS_PER_LEAF
        n_leaves = self.max_leaf_nodes or np.clip(
            affordable, sizes.FEWEST_LEAVES, sizes.MOST_LEAVES
        )
        settings = BoostingSettings(
            learning_rate=float(self.learning_rate),
            max_leaves=int(n_leaves),
            l2=float(self.l2_regularization),
            min_hessian=MIN_HESSIAN,
            column_share=float(self.max_features),
            row_share=float(self.subsample),
            min_draws=float(sizes.MIN_ROWS_PER_TREE),
        )
        booster = Booster(training, inner, settings, self.max_rounds, monotonic, rng, self.n_jobs)
        return {"boosted": fit_boosted(booster, self.construct_attributes, rng)}

    def _restore_part(self, name: str, stored: State) -> Part:
        return BoostedTrees.restore(stored, self._table_schema, len(self.classes_))
