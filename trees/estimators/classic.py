"""C4.5, the alpha tree, and the three trees that the GA+RGDT paper compares them with."""

import heapq
from dataclasses import field

import numpy as np

from trees.data.training import Training
from trees.engine.grower import Grower, Sample, finish, make_leaves
from trees.engine.inputs import GAIN, GINI, GrowthSettings
from trees.engine.tree import N_NODES, FlatTree
from trees.estimators.parameters import with_parameters
from trees.estimators.single import ExhaustiveTree, PlainTree
from trees.typing import ClassWeight, Seed

_CART = GrowthSettings(criterion=GINI, multiway=False)


@with_parameters
class C45Classifier(PlainTree):
    """C4.5, as Weka's J48 computes it.

    Parameters
    ----------
    prune : bool, default=True
        Whether to prune by C4.5's pessimistic error estimate, with subtree raising.
    confidence : float, default=0.25
        The confidence factor of the pruning estimate; a lower one prunes more.
    min_leaf_weight : float, default=2
        The least weight of rows in two of a split's branches.
    max_depth : int or None, default=None
        The most tests on a path.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class that ``explain`` and the shell report on: 1, true or yes, or else the rarest.
    n_leaves_ : int
        The number of leaves.
    used_attributes_ : list of str
        The columns that the tree reads.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the fall in Gini impurity on the training rows.

    Examples
    --------
    >>> import keel
    >>> from trees import C45Classifier
    >>> X, y = keel.load("iris0")
    >>> model = C45Classifier().fit(X, y)
    >>> print(model)
    IF PetalWidth <= 0.6 THEN positive (50 of 50 rows)
    IF PetalWidth > 0.6 THEN negative (100 of 100 rows)
    """

    prune: bool = True


class CARTClassifier(PlainTree):
    """Binary splits by Gini impurity; a text column's levels are split into two subsets.

    Parameters
    ----------
    prune : bool, default=False
        Whether to prune by C4.5's pessimistic error estimate, with subtree raising.
    confidence : float, default=0.25
        The confidence factor of the pruning estimate; a lower one prunes more.
    min_leaf_weight : float, default=2
        The least weight of rows in two of a split's branches.
    max_depth : int or None, default=None
        The most tests on a path.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class that ``explain`` and the shell report on: 1, true or yes, or else the rarest.
    n_leaves_ : int
        The number of leaves.
    used_attributes_ : list of str
        The columns that the tree reads.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the fall in Gini impurity on the training rows.

    Examples
    --------
    >>> import keel
    >>> from trees import CARTClassifier
    >>> X, y = keel.load("iris0")
    >>> model = CARTClassifier().fit(X, y)
    >>> model.used_attributes_
    ['PetalLength']
    """

    def _splitting(self) -> GrowthSettings:
        return _CART


@with_parameters
class BFTClassifier(ExhaustiveTree):
    """The best-first tree: CART's splits, made in order of their fall in impurity.

    The order matters only once ``max_leaves`` stops the growth; without it this is CART's tree.

    Parameters
    ----------
    max_leaves : int or None, default=None
        The number of leaves at which growth stops.
    prune : bool, default=False
        Whether to prune by C4.5's pessimistic error estimate, with subtree raising.
    confidence : float, default=0.25
        The confidence factor of the pruning estimate; a lower one prunes more.
    min_leaf_weight : float, default=2
        The least weight of rows in two of a split's branches.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class that ``explain`` and the shell report on: 1, true or yes, or else the rarest.
    n_leaves_ : int
        The number of leaves.
    used_attributes_ : list of str
        The columns that the tree reads.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the fall in Gini impurity on the training rows.

    Examples
    --------
    >>> import keel
    >>> from trees import BFTClassifier
    >>> X, y = keel.load("pima")
    >>> model = BFTClassifier(max_leaves=4).fit(X, y)
    >>> model.n_leaves_
    4
    """

    max_leaves: int | None = None
    prune: bool = False
    confidence: float = 0.25
    min_leaf_weight: float = 2
    class_weight: ClassWeight = None

    def _splitting(self) -> GrowthSettings:
        return _CART

    def _cut_back(self, grower: Grower) -> None:
        """Keep the splits that best-first growth would make. No split depends on a later one."""
        nodes, counts = grower.tree.nodes, grower.tree.counts[: grower.tree.size[N_NODES]]
        weights = counts.sum(axis=1)
        impurity = weights - (counts**2).sum(axis=1) / weights
        frontier: list[tuple[float, int]] = []

        def offer(node: int) -> None:
            if first := int(nodes[node]["first_child"]):
                heapq.heappush(frontier, (impurity[first : first + 2].sum() - impurity[node], node))

        offer(0)
        for _ in range((self.max_leaves or len(counts)) - 1):
            if frontier:
                first = int(nodes[heapq.heappop(frontier)[1]]["first_child"])
                offer(first)
                offer(first + 1)
        make_leaves(grower.tree, [node for _, node in frontier])


@with_parameters
class AlphaTreeClassifier(ExhaustiveTree):
    """Binary splits that maximise the α-divergence between P(x, y) and P(x)·P(y).

    Whether a value is missing is offered as a test.

    Parameters
    ----------
    alpha : float, default=1.0
        The α of the split criterion. 1 is information gain; with two classes, 2 picks Gini's split.
    prune : bool, default=False
        Whether to prune by C4.5's pessimistic error estimate, with subtree raising.
    confidence : float, default=0.25
        The confidence factor of the pruning estimate; a lower one prunes more.
    min_leaf_weight : float, default=2
        The least weight of rows in two of a split's branches.
    max_depth : int or None, default=None
        The most tests on a path.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class that ``explain`` and the shell report on: 1, true or yes, or else the rarest.
    n_leaves_ : int
        The number of leaves.
    used_attributes_ : list of str
        The columns that the tree reads.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the fall in Gini impurity on the training rows.

    Examples
    --------
    >>> import keel
    >>> from trees import AlphaTreeClassifier
    >>> X, y = keel.load("pima")
    >>> model = AlphaTreeClassifier(alpha=2, max_depth=1).fit(X, y)
    >>> model.used_attributes_
    ['Plas']
    """

    alpha: float = field(default=1.0, kw_only=False)
    prune: bool = False
    confidence: float = 0.25
    min_leaf_weight: float = 2
    max_depth: int | None = None
    class_weight: ClassWeight = None

    def _splitting(self) -> GrowthSettings:
        return GrowthSettings(criterion=GAIN, multiway=False, split_on_missing=True)


@with_parameters
class REPTreeClassifier(ExhaustiveTree):
    """Information gain with a branch for each level, and reduced-error pruning.

    Parameters
    ----------
    prune : bool, default=False
        Whether to grow on two thirds of the rows and prune on the other third, whose rows are then
        added to the leaves.
    min_leaf_weight : float, default=2
        The least weight of rows in two of a split's branches.
    max_depth : int or None, default=None
        The most tests on a path.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows.
    random_state : int, RandomState, Generator or None, default=None
        Fixes every random choice.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    pos_label_ : class label
        The class that ``explain`` and the shell report on: 1, true or yes, or else the rarest.
    n_leaves_ : int
        The number of leaves.
    used_attributes_ : list of str
        The columns that the tree reads.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the fall in Gini impurity on the training rows.

    Examples
    --------
    >>> import keel
    >>> from trees import REPTreeClassifier
    >>> X, y = keel.load("iris0")
    >>> model = REPTreeClassifier(prune=True, random_state=0).fit(X, y)
    >>> model.n_leaves_
    2
    """

    prune: bool = False
    min_leaf_weight: float = 2
    max_depth: int | None = None
    class_weight: ClassWeight = None
    random_state: Seed = None

    def _splitting(self) -> GrowthSettings:
        return GrowthSettings(criterion=GAIN)

    def grow_tree(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        table = training.table
        grower = self._grower(training)
        held = np.zeros(len(rows), dtype=bool)
        if self.prune:
            held = training.folds(rows, 3, np.random.default_rng(seed)) == 2
        grower.grow(Sample(table, rows[~held], weights[~held]), grower.all_columns)
        if held.any():
            _prune_on(grower, Sample(table, rows[held], weights[held]))
        return finish(grower.tree)


def _prune_on(grower: Grower, held_out: Sample) -> None:
    """Cut off each subtree that makes no fewer errors on the held-out rows than its root would."""
    n_nodes = grower.tree.size[N_NODES]
    grown = grower.tree.counts[:n_nodes].copy()
    grower.grow(held_out, grower.all_columns[:0], extend=True)  # no columns: it only counts
    nodes, held = grower.tree.nodes, grower.tree.counts[:n_nodes]
    choice = grown.argmax(axis=1)
    runs = [slice(n["first_child"], n["first_child"] + n["n_children"]) for n in nodes[:n_nodes]]
    for node, children in enumerate(runs):
        choice[children][~grown[children].any(axis=1)] = choice[node]
    errors = held.sum(axis=1) - held[np.arange(n_nodes), choice]
    useless = []
    for node in reversed(np.flatnonzero(nodes["n_children"][:n_nodes])):
        if errors[node] <= errors[runs[node]].sum() + 1e-9:
            useless.append(node)
        else:
            errors[node] = errors[runs[node]].sum()
    make_leaves(grower.tree, useless)
    held += grown
