"""LEAT: the leaves of several alpha trees that lift a rare class, as a table of rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ensembles.alpha.eat import EATClassifier
from trees.data.training import Training
from trees.engine.growing.grower import cut_below
from trees.engine.records import LEAF
from trees.estimators.parameters import between, check_parameters
from trees.inspection.rules import leaf_conditions
from trees.model.forest import FlatTree, join, members, vote

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Z = 1.96


class LEATClassifier(EATClassifier):
    """The lift-boosting ensemble of alpha trees.

    Each class but the commonest has a target share: ``lift`` times its prior, and at most halfway
    from the prior to 1. A node stops growing once its share is above the target with 95%
    confidence, and the leaves above it become rules. A row gets the class shares of the strongest
    rule that covers it, or else those of the leaves that are no rules.

    Parameters
    ----------
    alphas, min_leaf_weight, max_depth : as for ``EATClassifier``.
    lift : the lift that a rule must exceed.
    """

    def __init__(
        self,
        alphas: Sequence[float] = (0, 0.5, 1, 2),
        *,
        lift: float = 2.0,
        min_leaf_weight: float = 5,
        max_depth: int | None = None,
    ) -> None:
        self.alphas = alphas
        self.lift = lift
        self.min_leaf_weight = min_leaf_weight
        self.max_depth = max_depth

    def _trees(self, training: Training) -> list[FlatTree]:
        check_parameters(self, {"lift": between(1, np.inf)})
        trees = []
        for tree in super()._trees(training):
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
        forest = self._flat_trees()
        found: dict[Any, tuple[Any, ...]] = {}
        priors = forest.values[0]
        for tree in members(forest):
            for leaf, conditions in leaf_conditions(tree, self.schema_):
                shares, weight = tree.values[leaf], tree.weights[leaf]
                for c in np.flatnonzero(shares > self._targets(priors)):
                    figures = weight, weight / tree.weights[0], shares[c], shares[c] / priors[c]
                    row = " AND ".join(conditions), self.classes_[c], *figures
                    found.setdefault((frozenset(conditions), c), row)
        columns = ["rule", "label", "support", "coverage", "precision", "lift"]
        table = pd.DataFrame(list(found.values()), columns=columns)
        return table.sort_values(["lift", "support"], ascending=False, ignore_index=True)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class shares of each row's strongest rule."""
        matrix, forest = self._matrix(X), self.forest_
        priors = forest.values[0]
        is_rule = (forest.values > self._targets(priors)).any(axis=1) & (forest.weights > 0)
        others = (forest.nodes["kind"] == LEAF) & ~is_rule
        rest = forest.weights[others] @ forest.values[others] + 1e-9 * priors
        forest = forest._replace(
            values=np.where(is_rule[:, None], forest.values, rest / rest.sum())
        )
        rows, commonest = np.arange(matrix.shape[0]), np.argmax(self._targets(priors))
        votes = np.array(
            [vote(join([t]), matrix, rows, self.schema_.max_levels) for t in members(forest)]
        )
        return np.asarray(votes[votes[:, commonest].argmin(axis=0), :, rows])

    def predict(self, X: Any) -> np.ndarray:
        """Return the class of each row's strongest rule, or the commonest class."""
        shares = self.predict_proba(X)
        targets = self._targets(self.forest_.values[0])
        fired = shares > targets
        chosen = np.where(fired.any(axis=1), np.argmax(shares * fired, axis=1), np.argmax(targets))
        return np.asarray(self.classes_[chosen])

    def explain(self, X: Any, label: Any = None) -> Any:
        """Not offered: a rule set is no sum of parts."""
        raise TypeError("LEAT's explanation of a row is the rule that covers it; see rules_.")

    def plot_lift(self, X: Any, y: Any) -> Figure:
        """Draw lift against coverage as rules are added, strongest first. Pass held-out rows."""
        from matplotlib.figure import Figure

        shares = self.predict_proba(X)[:, self._class_index(self.pos_label_)]
        positive = pd.Series(np.asarray(y) == self.pos_label_)
        if not positive.any():
            raise ValueError(f"y has no row of the class {self.pos_label_!r}.")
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
        axes.set_ylabel(f"lift of {self.pos_label_}", parse_math=False)
        axes.legend(frameon=False)
        return figure
