"""Driving the kernels that grow and prune a tree by exhaustive search."""

from collections.abc import Iterable
from statistics import NormalDist

import numpy as np

from trees.engine.growing.growth import estimate_shares, grow, make_leaf
from trees.engine.growing.pruning import PruningSpace, collapse, prune, renumber
from trees.engine.inputs import Attributes, GrowthSettings, TrainingTable
from trees.engine.predicting.counting import count_rows
from trees.engine.predicting.traversal import traverse
from trees.engine.routing import load
from trees.engine.searching.genetics import fitness_of
from trees.engine.tree import N_LEVELS, N_NODES, FlatTree, GrowingTree, TreeView
from trees.engine.workspace import DONE, FULL, enlarged, new_row_stack, new_split_space, new_tree

CACHE_SIZE = 2**18  # splits, 12 MB; an entry is simply overwritten when its place is needed
NO_ROOT = np.empty(0, dtype=np.int64)


class Sample:
    """Weighted rows of a table, in class order. Trees on equal ``key``s share cached splits."""

    def __init__(
        self, table: TrainingTable, rows: np.ndarray, weights: np.ndarray, key: int = 0
    ) -> None:
        order = np.argsort(table.labels[rows], kind="stable")
        self.rows = rows[order].astype(np.uint32)
        self.weights = weights[order]
        self.weight = float(weights.sum())
        self.key = key


class Grower:
    """Grows one tree after another on a table, in the same arrays. The last one is ``tree``."""

    def __init__(
        self, table: TrainingTable, n_classes: int, settings: GrowthSettings, cached: bool = False
    ) -> None:
        self.table, self.settings = table, settings
        self.all_columns = np.arange(len(table.values))
        n_rows, self._max_levels = len(table.labels), int(table.n_levels.max())
        self.tree = new_tree(n_rows // 2 + 8, n_classes, self._max_levels)
        self._stack = new_row_stack(n_rows, self._max_levels)
        self._space = new_split_space(table, n_classes, CACHE_SIZE if cached else 0)
        self._pruning: PruningSpace | None = None
        self._votes = np.zeros((n_classes, n_rows))
        self._ones = np.ones(n_rows)

    def grow(
        self, sample: Sample, columns: np.ndarray, root: np.ndarray = NO_ROOT, extend: bool = False
    ) -> None:
        """Grow a tree on some columns, with ``root``'s one column, if any, forced at the top.

        To ``extend`` is to keep the last tree's tests, and to count its nodes afresh.
        """
        if not extend:
            self.tree.size[:] = 0
        load(self._stack, sample.rows, sample.weights, sample.key)
        attributes = Attributes(columns, root)
        while True:
            arrays = self.tree, self._stack, self._space
            status = grow(self.table, self.settings, attributes, *arrays, None, True)
            if status == DONE:
                return
            if status == FULL:
                self.tree, self._stack = enlarged(self.tree), enlarged(self._stack)

    def collapse(self) -> None:
        """Remove subtrees that do not lower the training error."""
        collapse(self.tree, np.empty(self.tree.size[N_NODES]))

    def prune(self, sample: Sample, confidence: float) -> None:
        """Prune by C4.5's estimate, with subtree raising."""
        if self._pruning is None:
            self._trial = new_row_stack(len(self._ones), self._max_levels)
            self._pruning = self._new_pruning(confidence)
        while len(self._pruning.estimates) < self.tree.size[N_NODES]:
            self._pruning = enlarged(self._pruning)
        self._pruning.n_rows[0] = 0
        load(self._stack, sample.rows, sample.weights, 0)
        while True:
            while len(self._trial.rows) < len(self._stack.rows):
                self._trial = enlarged(self._trial)
            status = prune(self.table, self.tree, self._stack, self._trial, self._pruning)
            if status == DONE:
                return
            if status == FULL:
                self._stack, self._pruning = enlarged(self._stack), enlarged(self._pruning)

    def _new_pruning(self, confidence: float) -> PruningSpace:
        n_rows, (n_nodes, n_classes) = 2 * len(self._ones), self.tree.counts.shape
        return PruningSpace(
            confidence=float(confidence),
            z=NormalDist().inv_cdf(1 - confidence),
            has_unknowns=bool(np.isnan(self.table.values).any()),
            rows=np.empty(n_rows, dtype=np.uint32),
            weights=np.empty(n_rows),
            n_rows=np.zeros(1, dtype=np.int64),
            starts=np.empty(n_nodes, dtype=np.int64),
            stops=np.empty(n_nodes, dtype=np.int64),
            estimates=np.empty(n_nodes),
            tally=np.empty(n_classes),
        )

    def fitness(self, tree: FlatTree, sample: Sample, brier: bool) -> float:
        """Return a tree's summed fitness on a sample."""
        view, votes = TreeView(tree.nodes, tree.levels, tree.values), self._votes
        while True:
            load(self._stack, sample.rows, self._ones, 0)
            if traverse(view, self.table.values, self._stack, votes):
                return fitness_of(votes, self.table.labels, sample.rows, sample.weights, brier)
            self._stack, votes[:] = enlarged(self._stack), 0.0


def make_leaves(tree: GrowingTree, nodes: Iterable[int]) -> None:
    """Cut off the subtrees below some nodes."""
    for node in nodes:
        make_leaf(tree.nodes[node])


def finish(tree: GrowingTree, shrinkage: float = 0.0) -> FlatTree:
    """Return a grown tree in arrays of its own, without the nodes that were cut off."""
    order = np.empty(tree.size[N_NODES], dtype=np.int64)
    order = order[: renumber(tree, order)]
    counts, levels = tree.counts[order], tree.levels[: tree.size[N_LEVELS]].copy()
    flat = FlatTree(tree.nodes.take(order), np.empty(counts.shape), np.empty(len(order)), levels)
    estimate_shares(_with_counts(flat, counts), shrinkage)
    return flat


def _with_counts(tree: FlatTree, counts: np.ndarray) -> GrowingTree:
    size = np.array([len(tree.nodes), len(tree.levels)])
    return GrowingTree(tree.nodes, counts, tree.values, tree.weights, tree.levels, size)


def with_row_counts(tree: FlatTree, table: TrainingTable, rows: np.ndarray) -> FlatTree:
    """Return a tree that knows how many of these rows reach each node."""
    counted = _with_counts(tree, np.empty(tree.values.shape))
    stack = new_row_stack(len(rows), int(table.n_levels.max()))
    while True:
        load(stack, rows.astype(np.uint32), np.ones(len(rows)), 0)
        if count_rows(counted, table.values, table.labels, stack):
            return tree._replace(counts=counted.counts.astype(np.float32))
        stack = enlarged(stack)
