"""LEAT: a short list of the rules in several alpha trees that lift a rare class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field
from itertools import product
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ensembles.alpha.candidates import candidates_of, lift_targets
from ensembles.alpha.eat import AlphaForest
from ensembles.alpha.leaves import LeafRules
from ensembles.alpha.rule_list import RuleList
from ensembles.alpha.selection import select_rules
from trees import AlphaTreeClassifier
from trees.data.schema import as_table
from trees.data.training import Training
from trees.estimators.parameters import between, check_parameters, draw_seed, whole, with_parameters
from trees.estimators.single import CONSTRAINTS
from trees.model.forest import join
from trees.typing import Seed, State, TableLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

N_FOLDS = 3  # of the rows that make the list: each judges the rules that the others grew
TEST_PARTS = 4  # one in this many rows is set aside for the rules' held-out figures
FEWEST_TO_TEST = 20  # rare rows; with fewer, none can be spared
MAX_DEPTH = 8  # deeper nodes have too many conditions to be read


@with_parameters
class LEATClassifier(AlphaForest):
    """The lift-boosting ensemble of alpha trees, as a short list of rules.

    Each class but the commonest has a target share: ``lift`` times its prior, and at most halfway
    from the prior to 1. The nodes above it are candidates. A rule is kept if it is above the target
    on rows that did not grow it, and catches some that no rule kept before covers. A quarter of the
    rows play no part in this, and give each rule's held-out figures.

    A row gets the class shares of the first rule that covers it, or else those of the other rows.

    Parameters
    ----------
    alphas : sequence of float, default=(0, 0.5, 1, 2)
        A plain and a class-balanced tree are grown for each α, on each of three inner folds.
    lift : float, default=2.0
        The lift that a rule must exceed.
    max_rules : int, default=12
        The most rules in the list.
    min_leaf_weight : float, default=5
        The least weight of rows in two of a split's branches.
    max_depth : int or None, default=None
        The most tests on a path. None is 8.
    random_state : int, RandomState, Generator or None, default=0
        Fixes which rows are held out.

    Attributes
    ----------
    rules_ : DataFrame
        The rules, strongest first, with their figures on the training rows and on held-out rows.
    estimators_ : list of AlphaTreeClassifier
        The trees that the rules come from.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class that the shell reports on: 1, true or yes, or else the rarest.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the rules' gain on rows that did not grow them.

    Examples
    --------
    >>> import keel
    >>> from ensembles import LEATClassifier
    >>> X, y = keel.load("iris0")
    >>> rules = LEATClassifier().fit(X, y).rules_
    >>> len(rules), rules["held_out_precision"].tolist()
    (1, [1.0])
    """

    alphas: Sequence[float] = field(default=(0, 0.5, 1, 2), kw_only=False)
    lift: float = 2.0
    max_rules: int = 12
    min_leaf_weight: float = 5
    max_depth: int | None = None
    random_state: Seed = 0

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Grow the trees and choose the rules. A group's rows are held out together."""
        check_parameters(self, CONSTRAINTS | {"lift": between(1, np.inf), "max_rules": whole(1)})
        training = Training.of(as_table(X), y, sample_weight, None, groups)
        rng, counts = np.random.default_rng(draw_seed(self.random_state)), training.class_counts
        is_test = np.zeros(len(training.labels), dtype=bool)
        if counts.sum() - counts.max() >= FEWEST_TO_TEST:
            is_test = training.folds(slice(None), TEST_PARTS, rng) == 0
        folds = np.full(len(is_test), -1)
        folds[~is_test] = training.folds(np.flatnonzero(~is_test), N_FOLDS, rng)
        targets, trees, candidates = lift_targets(training.priors, self.lift), [], []
        # Plain trees find small, pure pockets, and balanced ones wide rules that catch most rows.
        plain, balanced = np.ones(len(counts)), 1 / (len(counts) * training.priors.clip(1e-12))
        for fold, factors in product(range(N_FOLDS), (plain, balanced)):
            growing = np.flatnonzero(~is_test & (folds != fold))
            if len(growing):
                trees += (grown := self._grow_trees(training, growing, factors))
                candidates += candidates_of(grown, training, growing, factors, targets, fold)
        candidates = list(dict.fromkeys(candidates))
        chosen = select_rules(candidates, training, folds, targets, self.max_rules)
        self._keep_fit(join(trees), training)
        self._rules: RuleList | LeafRules = RuleList.of(chosen, training, folds)
        return self

    @property
    def rules_(self) -> pd.DataFrame:
        """The rules, strongest first, each with its figures on all the rows that it covers."""
        self._check_fitted()
        return self._rules.table(self.schema_, self.classes_)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the rules' gain on rows that did not grow them."""
        self._check_fitted()
        return self._by_given_column(self._rules.importances)

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return the class shares of each row's strongest rule."""
        self._check_fitted()
        return self._rules.shares_of(self._predictor.values_of(X))

    def predict(self, X: TableLike) -> np.ndarray:
        """Return the class of each row's strongest rule, or the commonest class."""
        self._check_fitted()
        return np.asarray(self.classes_[self._rules.classes_of(self._predictor.values_of(X))])

    def _member(self, alpha: float) -> AlphaTreeClassifier:
        return super()._member(alpha).set_params(max_depth=self.max_depth or MAX_DEPTH)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"rules": self._rules.to_state()}

    def _restore(self, stored: State) -> None:
        super()._restore(stored)
        if stored.get("rules") is None:
            self._rules = LeafRules(self._predictor, self.lift)
        else:
            self._rules = RuleList.restore(stored["rules"], self.schema_, len(self.classes_))

    def plot_lift(self, X: TableLike, y: ArrayLike) -> Figure:
        """Draw lift against coverage as rules are added, strongest first. Pass held-out rows."""
        from matplotlib.figure import Figure

        c, targets = self._class_index(), lift_targets(self._rules.priors, self.lift)
        if targets[c] == np.inf:  # the commonest class has no rules
            c = int(np.argmin(targets))
        shares, label = self.predict_proba(X)[:, c], self.classes_[c]
        positive = pd.Series(np.asarray(y) == label)
        if not positive.any():
            raise ValueError(f"y has no row of the class {label!r}.")
        hits, covered = (
            positive.groupby(-shares.round(12)).agg(["sum", "size"]).cumsum().to_numpy().T
        )
        figure = Figure(figsize=(5.5, 3.8), layout="constrained")
        axes = figure.subplots()
        axes.plot(
            covered / len(shares), hits / covered / positive.mean(), "o-", ms=4, label="rules"
        )
        axes.axhline(self.lift, color="0.4", ls="--", lw=1, label="target")
        axes.set(xlabel="coverage: share of all rows", xlim=(0, 1.02), ylim=(0, None))
        axes.set_ylabel(f"lift of {label}", parse_math=False)
        axes.legend(frameon=False)
        return figure
