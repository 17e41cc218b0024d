"""C4.5, the alpha tree, and the three trees that the GA+RGDT paper compares them with."""

import heapq
from typing import Any

import numpy as np

from trees.data.training import Training
from trees.engine.growing.grower import Grower, Sample, finish, make_leaves
from trees.engine.records import GAIN, GINI, N_NODES, Growth
from trees.estimators.single import PlainTree, TreeClassifier
from trees.model.forest import FlatTree


class C45Classifier(PlainTree):
    """C4.5, as Weka's J48 computes it.

    Parameters
    ----------
    prune : whether to prune by the pessimistic error estimate, with subtree raising.
    confidence : the estimate's confidence factor; a lower one prunes more.
    min_leaf_weight : the least weight in two of a split's branches.
    max_depth : the most tests on a path, or None.
    class_weight : a factor on each class's rows: a dict, "balanced" or None.
    """

    def __init__(
        self,
        *,
        prune: bool = True,
        confidence: float = 0.25,
        min_leaf_weight: float = 2,
        max_depth: int | None = None,
        class_weight: Any = None,
    ) -> None:
        super().__init__(
            prune=prune,
            confidence=confidence,
            min_leaf_weight=min_leaf_weight,
            max_depth=max_depth,
            class_weight=class_weight,
        )


class CARTClassifier(PlainTree):
    """Binary splits by Gini impurity; a text column's levels are split into two subsets.

    The parameters are those of ``C45Classifier``, whose pruning is off by default.
    """

    def _growth(self, training: Training, **settings: Any) -> Growth:
        return super()._growth(training, criterion=GINI, multiway=False)


class BFTClassifier(CARTClassifier):
    """The best-first tree: CART's splits, made in order of their fall in impurity.

    The order matters only once ``max_leaves`` stops the growth; without it this is CART's tree.
    """

    def __init__(
        self,
        *,
        max_leaves: int | None = None,
        prune: bool = False,
        confidence: float = 0.25,
        min_leaf_weight: float = 2,
        class_weight: Any = None,
    ) -> None:
        self.max_leaves = max_leaves
        self.prune = prune
        self.confidence = confidence
        self.min_leaf_weight = min_leaf_weight
        self.class_weight = class_weight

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


class AlphaTreeClassifier(TreeClassifier):
    """Binary splits that maximise the α-divergence between P(x, y) and P(x)·P(y).

    Parameters
    ----------
    alpha : 1 is information gain; 2 picks Gini's split when there are two classes.

    The others are those of ``C45Classifier``. Whether a value is missing is offered as a test.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        prune: bool = False,
        confidence: float = 0.25,
        min_leaf_weight: float = 2,
        max_depth: int | None = None,
        class_weight: Any = None,
    ) -> None:
        self.alpha = alpha
        self.prune = prune
        self.confidence = confidence
        self.min_leaf_weight = min_leaf_weight
        self.max_depth = max_depth
        self.class_weight = class_weight

    def _growth(self, training: Training, **settings: Any) -> Growth:
        return super()._growth(training, criterion=GAIN, multiway=False, split_on_missing=True)


class REPTreeClassifier(TreeClassifier):
    """Information gain with a branch for each level, and reduced-error pruning.

    With ``prune``, the tree is grown on two thirds of the rows and pruned on the other third, whose
    rows are then added to its leaves.
    """

    def __init__(
        self,
        *,
        prune: bool = False,
        min_leaf_weight: float = 2,
        max_depth: int | None = None,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.prune = prune
        self.min_leaf_weight = min_leaf_weight
        self.max_depth = max_depth
        self.class_weight = class_weight
        self.random_state = random_state

    def plant(
        self, training: Training, rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> FlatTree:
        table = training.table
        grower = Grower(table, len(training.classes), self._growth(training, criterion=GAIN))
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
