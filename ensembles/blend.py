"""The blend: bagged, boosted and additive parts, weighted by their held-out predictions."""

from collections.abc import Sequence

import numpy as np

from ensembles.additive.fitting import fit_additive
from ensembles.additive.terms import AdditiveTerms
from ensembles.bagging.classifiers import UBEATClassifier
from ensembles.bagging.part import BaggedTrees, fit_bagged
from ensembles.boosted import BoostedClassifier
from ensembles.boosting.trees import BoostedTrees
from ensembles.decision.parts import FittedPart, Part
from ensembles.decision.splits import InnerSplits, n_rare
from ensembles.logit_classifier import LogitClassifier
from trees import sizes
from trees.data.training import Training
from trees.estimators.parameters import FLAG, Constraint, check_parameters, with_parameters
from trees.typing import State

_PRIOR_SHARES = {"bagged": 0.25, "boosted": 0.45, "additive": 0.3}  # where rare rows are many
PARTS = tuple(_PRIOR_SHARES)


@with_parameters
class BlendClassifier(LogitClassifier):
    """Bagged, boosted and additive models on the same inner folds, weighted by held-out loss.

    With few rare rows the weights lean to the bagged part, UBEAT, and with a handful, or with over
    100 classes, it is the only one that is fitted. With ``monotonic_cst`` it is left out, as it
    cannot keep a constraint. With over 50 classes, the boosted part is left out.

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
    parts : sequence of {"bagged", "boosted", "additive"} or None, default=None
        The parts to fit. None chooses them as above.
    construct_attributes : bool, default=True
        Whether to search for ratios, differences, products, norms, crosses and parts of dates.

    Attributes
    ----------
    weights_ : dict
        The share of "bagged", "boosted" and "additive".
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
    >>> import keel
    >>> from ensembles import BlendClassifier
    >>> X, y = keel.load("yeast3")
    >>> model = BlendClassifier(false_alarm_rate=0.05, random_state=0).fit(X, y)
    >>> list(model.weights_), model.oob_score_ > 0.95
    (['bagged', 'boosted', 'additive'], True)
    """

    parts: Sequence[str] | None = None
    construct_attributes: bool = True

    @property
    def weights_(self) -> dict[str, float]:
        """Each part's share. A part that was not fitted has 0."""
        self._check_fitted()
        slopes = self.combination_.slopes
        return dict.fromkeys(PARTS, 0.0) | dict(
            zip(self.parts_, (slopes / slopes.sum()).tolist(), strict=True)
        )

    def _check_parameters(self) -> None:
        some = Constraint(
            lambda v: np.ndim(v) == 1 and len(v) > 0 and {*v} <= {*PARTS}, f"some of {PARTS}"
        )
        check_parameters(self, {"parts": some.or_none(), "construct_attributes": FLAG})

    def _chosen_parts(self, training: Training, monotonic: np.ndarray) -> Sequence[str]:
        if self.parts is not None:
            if monotonic.any() and "bagged" in self.parts:
                raise ValueError(
                    "The bagged part cannot keep monotonic_cst; leave it out of parts."
                )
            return self.parts
        if monotonic.any():
            return ["boosted", "additive"]
        n_classes = len(training.classes)
        if n_classes > sizes.MOST_BOOSTED_CLASSES or n_rare(training) < sizes.FEW_RARE_ROWS:
            return ["bagged"]
        return ["bagged", "additive"] if n_classes > sizes.SLOW_BOOSTING_CLASSES else PARTS

    def _fit_parts(
        self,
        training: Training,
        inner: InnerSplits,
        monotonic: np.ndarray,
        rng: np.random.Generator,
    ) -> dict[str, FittedPart]:
        names, fitted = self._chosen_parts(training, monotonic), {}
        # A generator each, so that no part depends on which others are fitted.
        bagging, boosting, adding = rng.spawn(3)
        if "bagged" in names:
            is_minor = len(names) > 1 and n_rare(training) >= sizes.AMPLE_RARE_ROWS
            n_trees = 40 if is_minor else UBEATClassifier.n_estimators
            fitted["bagged"] = fit_bagged(training, inner, n_trees, bagging, self.n_jobs)
        if "boosted" in names:
            boosted = BoostedClassifier(
                construct_attributes=self.construct_attributes, n_jobs=self.n_jobs
            )
            fitted |= boosted._fit_parts(training, inner, monotonic, boosting)
        if "additive" in names:
            fitted["additive"] = fit_additive(training, inner, monotonic, adding)
        return fitted

    def _prior_slopes(self, names: list[str], training: Training) -> np.ndarray:
        lean = 1 / (1 + (n_rare(training) / sizes.HALF_LEAN_ROWS) ** 2)
        slopes = np.array(
            [(1 - lean) * _PRIOR_SHARES[name] + lean * (name == "bagged") for name in names]
        )
        return np.asarray(slopes / slopes.sum())

    def _restore_part(self, name: str, stored: State) -> Part:
        restorers = BaggedTrees.restore, BoostedTrees.restore, AdditiveTerms.restore
        return restorers[PARTS.index(name)](stored, self._table_schema, len(self.classes_))
