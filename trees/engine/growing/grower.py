"""Driving the kernels that grow and prune a tree by exhaustive search."""

from collections.abc import Iterable
from statistics import NormalDist

import numpy as np

from trees.engine.growing.growth import grow, make_leaf
from trees.engine.growing.pruning import Pruning, collapse, compact, prune
from trees.engine.predicting.traversal import estimate, pour
from trees.engine.records import DONE, FULL, N_LEVELS, N_NODES, Growth, Table, Tree
from trees.engine.routing import load
from trees.engine.searching.genetics import fitness_of
from trees.engine.workspace import enlarged, new_pile, new_scan, new_tree
from trees.model.forest import FlatTree

CACHE_SIZE = 2**18  # splits, 10 MB; an entry is simply overwritten when its place is needed
NO_ROOT = np.empty(0, dtype=np.int64)


class Sample:
    """Weighted rows of a table, in class order. Trees on equal ``key``s share cached splits."""

    def __init__(self, table: Table, rows: np.ndarray, weights: np.ndarray, key: int = 0) -> None:
        order = np.argsort(table.labels[rows], kind="stable")
        self.rows = rows[order].astype(np.uint32)
        self.weights = weights[order]
        self.weight = float(weights.sum())
        self.key = key


class Grower:
    """Grows one tree after another on a table, in the same room. The last one is ``tree``."""

    def __init__(self, table: Table, n_classes: int, growth: Growth, cached: bool = False) -> None:
        self.table, self.growth = table, growth
        self.all_columns = np.arange(len(table.values))
        n_rows, self._max_levels = len(table.labels), int(table.n_levels.max())
        self.tree = new_tree(n_rows // 2 + 8, n_classes, self._max_levels)
        self._pile = new_pile(n_rows, self._max_levels)
        self._scan = new_scan(table, n_classes, CACHE_SIZE if cached else 0)
        self._pruning: Pruning | None = None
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
        load(self._pile, sample.rows, sample.weights, sample.key)
        while (
            status := grow(
                self.table,
                self.growth,
                (columns, root),
                self.tree,
                self._pile,
                self._scan,
                None,
                True,
            )
        ) != DONE:
            if status == FULL:
                self.tree, self._pile = enlarged(self.tree), enlarged(self._pile)

    def collapse(self) -> None:
        """Remove subtrees that do not lower the training error."""
        collapse(self.tree, np.empty(self.tree.size[N_NODES]))

    def prune(self, sample: Sample, confidence: float) -> None:
        """Prune by C4.5's estimate, with subtree raising."""
        if self._pruning is None:
            self._trial = new_pile(len(self._ones), self._max_levels)
            self._pruning = self._new_pruning(confidence)
        while len(self._pruning.estimates) < self.tree.size[N_NODES]:
            self._pruning = enlarged(self._pruning)
        self._pruning.n_rows[0] = 0
        load(self._pile, sample.rows, sample.weights, 0)
        while True:
            while len(self._trial.rows) < len(self._pile.rows):
                self._trial = enlarged(self._trial)
            status = prune(self.table, self.tree, self._pile, self._trial, self._pruning)
            if status == DONE:
                return
            if status == FULL:
                self._pile, self._pruning = enlarged(self._pile), enlarged(self._pruning)

    def _new_pruning(self, confidence: float) -> Pruning:
        n_rows, (n_nodes, n_classes) = 2 * len(self._ones), self.tree.counts.shape
        return Pruning(
            confidence=float(confidence),
            z=NormalDist().inv_cdf(1 - confidence),
            has_unknowns=bool(np.isnan(self.table.values).any()),
            rows=np.empty(n_rows, dtype=np.uint32),
            weights=np.empty(n_rows),
            n_rows=np.zeros(1, dtype=np.int64),
            spans=np.empty((n_nodes, 2), dtype=np.int64),
            estimates=np.empty(n_nodes),
            tally=np.empty(n_classes),
        )

    def judge(self, tree: FlatTree, sample: Sample, brier: bool) -> float:
        """Return a tree's summed fitness on a sample."""
        flat, votes = (tree.nodes, tree.levels, tree.values), self._votes
        while True:
            load(self._pile, sample.rows, self._ones, 0)
            if pour(flat, self.table.values, self._pile, votes, votes[:0], 0):
                return fitness_of(votes, self.table.labels, sample.rows, sample.weights, brier)
            self._pile, votes[:] = enlarged(self._pile), 0.0


def make_leaves(tree: Tree, nodes: Iterable[int]) -> None:
    """Cut off the subtrees below some nodes."""
    for node in nodes:
        make_leaf(tree.nodes[node])


def finish(tree: Tree, shrinkage: float = 0.0) -> FlatTree:
    """Return a grown tree in arrays of its own, without the nodes that were cut off."""
    order = np.empty(tree.size[N_NODES], dtype=np.int64)
    order = order[: compact(tree, order)]
    counts, levels = tree.counts[order], tree.levels[: tree.size[N_LEVELS]].copy()
    flat = FlatTree(tree.nodes.take(order), np.empty(counts.shape), np.empty(len(order)), levels)
    estimate(_with_counts(flat, counts), shrinkage)
    return flat


def _with_counts(tree: FlatTree, counts: np.ndarray) -> Tree:
    size = np.array([len(tree.nodes), len(tree.levels)])
    return Tree(tree.nodes, counts, tree.values, tree.weights, tree.levels, size)


def cut_below(tree: FlatTree, ends: np.ndarray) -> FlatTree:
    """Return an unshrunk tree with a leaf at each node marked in ``ends``."""
    room = _with_counts(tree._replace(nodes=tree.nodes.copy()), tree.values * tree.weights[:, None])
    make_leaves(room, np.flatnonzero(ends))
    return finish(room)
