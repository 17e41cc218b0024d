"""LEAT: the leaves of several alpha trees that lift a rare class, as a table of rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ensembles.alpha.eat import AlphaForest
from trees.data.training import Training
from trees.engine.grower import cut_below
from trees.engine.tree import LEAF, FlatTree
from trees.estimators.parameters import between, check_parameters, with_parameters
from trees.inspection.rules import leaf_conditions
from trees.model.forest import join, trees_of
from trees.model.predictor import Predictor
from trees.typing import TableLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Z = 1.96


@with_parameters
class LEATClassifier(AlphaForest):
    """The lift-boosting ensemble of alpha trees.

    Each class but the commonest has a target share: ``lift`` times its prior, and at most halfway
    from the prior to 1. A node stops growing once its share is above the target with 95%
    confidence, and the leaves above it become rules. A row gets the class shares of the strongest
    rule that covers it, or else those of the leaves that are no rules.

    Parameters
    ----------
    alphas : sequence of float, default=(0, 0.5, 1, 2)
        A tree is grown for each α.
    lift : float, default=2.0
        The lift that a rule must exceed.
    min_leaf_weight : float, default=5
        The least weight of rows in two of a split's branches.
    max_depth : int or None, default=None
        The most tests on a path.

    Attributes
    ----------
    rules_ : DataFrame
        The distinct rules, strongest first, with their figures on the training rows.
    estimators_ : list of AlphaTreeClassifier
        The fitted trees.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class that the shell reports on: 1, true or yes, or else the rarest.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the fall in Gini impurity on the training rows.

    Examples
    --------
    >>> import keel
    >>> from ensembles import LEATClassifier
    >>> X, y = keel.load("iris0")
    >>> model = LEATClassifier().fit(X, y)
    >>> model.rules_["rule"].tolist()
    ['PetalLength <= 2.45']
    """

    alphas: Sequence[float] = field(default=(0, 0.5, 1, 2), kw_only=False)
    lift: float = 2.0
    min_leaf_weight: float = 5
    max_depth: int | None = None

    def _grow_trees(self, training: Training) -> list[FlatTree]:
        check_parameters(self, {"lift": between(1, np.inf)})
        trees = []
        for tree in super()._grow_trees(training):
            shares, sizes = tree.values, np.maximum(tree.weights, 1e-9)[:, None]
            least = shares - Z * np.sqrt(np.abs(shares * (1 - shares)) / sizes)
            trees.append(cut_below(tree, (least > self._targets(shares[0])).any(axis=1)))
        return trees

    def _targets(self, priors: np.ndarray) -> np.ndarray:
        targets = np.minimum(self.lift * priors, (1 + priors) / 2) + 1e-9
        targets[np.argmax(priors.round(12))] = np.inf
        return targets

    @property
    def rules_(self) -> pd.DataFrame:
        """The distinct rules, strongest first, with their figures on the training rows."""
        forest = self.forest_
        found: dict[Any, tuple[Any, ...]] = {}
        priors = forest.values[0]
        for tree in trees_of(forest):
            for leaf, conditions in leaf_conditions(tree, self.schema_):
                shares, weight = tree.values[leaf], tree.weights[leaf]
                for c in np.flatnonzero(shares > self._targets(priors)):
                    figures = weight, weight / tree.weights[0], shares[c], shares[c] / priors[c]
                    row = " AND ".join(conditions), self.classes_[c], *figures
                    found.setdefault((frozenset(conditions), c), row)
        columns = ["rule", "label", "support", "coverage", "precision", "lift"]
        table = pd.DataFrame(list(found.values()), columns=columns)
        return table.sort_values(["lift", "support"], ascending=False, ignore_index=True)

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Return the class shares of each row's strongest rule."""
        forest, matrix = self.forest_, self._predictor.encode(X)
        priors = forest.values[0]
        is_rule = (forest.values > self._targets(priors)).any(axis=1) & (forest.weights > 0)
        others = (forest.nodes["kind"] == LEAF) & ~is_rule
        rest = forest.weights[others] @ forest.values[others] + 1e-9 * priors
        forest = forest._replace(
            values=np.where(is_rule[:, None], forest.values, rest / rest.sum())
        )
        rows, commonest = np.arange(matrix.n_rows), np.argmax(self._targets(priors))
        predictors = (Predictor(join([tree]), self.schema_) for tree in trees_of(forest))
        votes = np.array([predictor.summed_votes(matrix, rows) for predictor in predictors])
        return np.asarray(votes[votes[:, commonest].argmin(axis=0), :, rows])

    def predict(self, X: TableLike) -> np.ndarray:
        """Return the class of each row's strongest rule, or the commonest class."""
        shares = self.predict_proba(X)
        targets = self._targets(self.forest_.values[0])
        fired = shares > targets
        chosen = np.where(fired.any(axis=1), np.argmax(shares * fired, axis=1), np.argmax(targets))
        return np.asarray(self.classes_[chosen])

    def plot_lift(self, X: TableLike, y: ArrayLike) -> Figure:
        """Draw lift against coverage as rules are added, strongest first. Pass held-out rows."""
        from matplotlib.figure import Figure

        c, priors = self._class_index(), self.forest_.values[0]
        if self._targets(priors)[c] == np.inf:  # the commonest class has no rules
            c = int(np.argmin(self._targets(priors)))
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
