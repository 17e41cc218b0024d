"""EAT: one alpha tree for each α, on the same rows."""

from collections.abc import Sequence
from dataclasses import field
from itertools import cycle
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from trees import AlphaTreeClassifier
from trees.data.schema import as_table
from trees.data.training import Training
from trees.engine.tree import FlatTree
from trees.estimators.base import AveragingClassifier, ForestClassifier
from trees.estimators.parameters import check_parameters, with_parameters
from trees.estimators.single import CONSTRAINTS
from trees.model.forest import join, trees_of
from trees.typing import ClassWeight, TableLike


class AlphaForest(ForestClassifier):
    """Alpha trees, which take each α in turn. ``prune`` stands for a parameter that LEAT lacks."""

    alphas: Sequence[float]
    min_leaf_weight: float
    max_depth: int | None
    prune: bool = False

    @property
    def estimators_(self) -> list[AlphaTreeClassifier]:
        """The fitted trees."""
        pairs = zip(cycle(self.alphas), trees_of(self.forest_), strict=False)
        return [
            self._member(alpha)._as_member_of(self, join([tree]), self._reference)
            for alpha, tree in pairs
        ]

    def _grow_trees(
        self, training: Training, rows: np.ndarray, factors: np.ndarray
    ) -> list[FlatTree]:
        """Grow a tree for each α on some rows, with each class's weights times its factor."""
        weights = training.weights[rows] * factors[training.labels[rows]]
        return [self._member(a).counted_tree(training, rows, weights, 0) for a in self.alphas]

    def _member(self, alpha: float) -> AlphaTreeClassifier:
        settings = {name: getattr(self, name) for name in ("prune", "min_leaf_weight", "max_depth")}
        return AlphaTreeClassifier(alpha, **settings)


@with_parameters
class EATClassifier(AlphaForest, AveragingClassifier):
    """The ensemble of alpha trees: their class shares, averaged.

    Parameters
    ----------
    alphas : sequence of float, default=(0, 1, 2)
        A tree is grown for each α.
    prune : bool, default=False
        Whether to prune by C4.5's pessimistic error estimate, with subtree raising.
    min_leaf_weight : float, default=2
        The least weight of rows in two of a split's branches.
    max_depth : int or None, default=None
        The most tests on a path.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows.

    Attributes
    ----------
    estimators_ : list of AlphaTreeClassifier
        The fitted trees.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class that ``explain`` and the shell report on: 1, true or yes, or else the rarest.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the fall in Gini impurity on the training rows.

    Examples
    --------
    >>> import keel
    >>> from ensembles import EATClassifier
    >>> X, y = keel.load("iris0")
    >>> model = EATClassifier().fit(X, y)
    >>> [tree.alpha for tree in model.estimators_]
    [0, 1, 2]
    """

    alphas: Sequence[float] = field(default=(0, 1, 2), kw_only=False)
    prune: bool = False
    min_leaf_weight: float = 2
    max_depth: int | None = None
    class_weight: ClassWeight = None

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees."""
        check_parameters(self, CONSTRAINTS)
        training = Training.of(as_table(X), y, sample_weight, self.class_weight)
        trees = self._grow_trees(training, np.arange(len(training.labels)), training.class_factors)
        self._keep_fit(join(trees), training)
        return self
