"""C4.5's collapsing, and its pruning with subtree raising. No kernel here recurses."""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.growing.growth import WORK_PER_CALL, make_leaf
from trees.engine.inputs import TrainingTable
from trees.engine.routing import copy_rows, has_capacity, learn_shares, push, push_children, route
from trees.engine.splitting.criteria import TOLERANCE, estimated_errors
from trees.engine.sums import total
from trees.engine.tree import LEAF, MISSING, N_NODES, GrowingTree
from trees.engine.workspace import DONE, FULL, PAUSED, RowStack, Span

ON_THE_WAY_UP = -1  # a task's depth, once its children have been queued


class PruningSpace(NamedTuple):
    """Settings and space for pruning.

    Rows that reach a leaf are set aside in ``rows`` and ``weights``. A subtree's rows then lie side
    by side there, between its ``starts`` and ``stops``, ready to be sent down again.
    """

    confidence: float
    z: float
    has_unknowns: bool
    rows: np.ndarray
    weights: np.ndarray
    n_rows: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    estimates: np.ndarray  # of each finished subtree
    tally: np.ndarray


@routine
def _errors(counts: np.ndarray) -> float:
    most = 0.0
    for c in range(len(counts)):
        most = max(most, counts[c])
    return total(counts) - most


@kernel
def collapse(tree: GrowingTree, errors: np.ndarray) -> None:
    """Make a leaf of every subtree that has no fewer training errors than its root."""
    for i in range(tree.size[N_NODES] - 1, -1, -1):
        node = tree.nodes[i]
        errors[i] = as_leaf = _errors(tree.counts[i])
        if node["kind"] != LEAF:
            errors[i] = total(
                errors[node["first_child"] : node["first_child"] + node["n_children"]]
            )
            if errors[i] >= as_leaf - 1e-3:
                make_leaf(node)


@routine
def _estimate(counts: np.ndarray, pruning: PruningSpace) -> float:
    return estimated_errors(total(counts), _errors(counts), pruning.confidence, pruning.z)


@routine
def _count(labels: np.ndarray, stack: RowStack, span: Span, counts: np.ndarray) -> None:
    for c in range(len(counts)):
        counts[c] = 0.0
    for i in range(span.start, span.stop):
        counts[labels[stack.rows[i]]] += stack.weights[i]


@kernel
def prune(
    table: TrainingTable, tree: GrowingTree, stack: RowStack, trial: RowStack, pruning: PruningSpace
) -> int:
    """Prune bottom-up, with the training rows loaded on ``stack``. ``trial`` is as large."""
    work = 0
    while stack.n_tasks[0] and work < WORK_PER_CALL:
        task = stack.tasks[stack.n_tasks[0] - 1]
        node, span = task["node"], Span(task["start"], task["stop"])
        test = tree.nodes[node]
        if task["depth"] == ON_THE_WAY_UP:
            work += 10 * (pruning.n_rows[0] - pruning.starts[node])
            if not _decide(table, tree, node, stack, trial, pruning):
                return FULL
            continue
        _count(table.labels, stack, span, tree.counts[node])
        aside = pruning.starts[node] = pruning.n_rows[0]
        if test["kind"] == LEAF:
            if aside + span.stop - span.start > len(pruning.rows):
                return FULL
            rows, weights = stack.rows[span.start : span.stop], stack.weights[span.start :]
            copy_rows(rows, weights, pruning.rows[aside:], pruning.weights[aside:])
            pruning.stops[node] = pruning.n_rows[0] = aside + len(rows)
            pruning.estimates[node] = _estimate(tree.counts[node], pruning)
            stack.n_tasks[0] -= 1
        elif _descend(table, tree, node, stack, span, True):
            task["depth"] = ON_THE_WAY_UP
        else:
            return FULL
    return PAUSED if stack.n_tasks[0] else DONE


@routine
def _descend(
    table: TrainingTable, tree: GrowingTree, node: int, stack: RowStack, span: Span, relearn: bool
) -> bool:
    """Queue a node's children with their rows; return False if there is no space."""
    test = tree.nodes[node]
    x = table.values[test["column"]]
    if not has_capacity(stack, x, span, test["n_children"]):
        return False
    if relearn:
        learn_shares(tree.nodes, tree.levels, node, x, stack, span)
    route(tree.nodes, tree.levels, node, x, stack, span, False)
    push_children(stack, test, 0, np.uint64(0))
    return True


@routine
def _decide(
    table: TrainingTable,
    tree: GrowingTree,
    node: int,
    stack: RowStack,
    trial: RowStack,
    pruning: PruningSpace,
) -> bool:
    """Keep a subtree, make it a leaf, or raise its heaviest child; False if there is no space."""
    test, task = tree.nodes[node], stack.tasks[stack.n_tasks[0] - 1]
    first, last = pruning.starts[node], pruning.n_rows[0]
    if task["start"] + last - first >= len(stack.rows):
        return False
    pruning.stops[node] = last
    as_tree, heaviest, most = 0.0, 0, 0.0
    for child in range(test["first_child"], test["first_child"] + test["n_children"]):
        as_tree += pruning.estimates[child]
        if total(tree.counts[child]) >= most - TOLERANCE:
            heaviest, most = child, total(tree.counts[child])
    as_leaf = _estimate(tree.counts[node], pruning)
    as_branch = _estimate_raised(table, tree, node, heaviest, trial, pruning)
    if np.isnan(as_branch):
        return False
    margin = 0.1 + TOLERANCE
    if as_leaf <= as_tree + margin and as_leaf <= as_branch + margin:
        make_leaf(test)
        as_tree = as_leaf
    elif as_branch <= as_tree + margin:
        share = test["share"]
        tree.nodes[node] = tree.nodes[heaviest]
        test["share"] = share
        start = task["start"]
        copy_rows(
            pruning.rows[first:last],
            pruning.weights[first:],
            stack.rows[start:],
            stack.weights[start:],
        )
        task["stop"], task["depth"], pruning.n_rows[0] = start + last - first, 0, first
        return True
    pruning.estimates[node] = as_tree
    stack.n_tasks[0] -= 1
    return True


@routine
def _estimate_raised(
    table: TrainingTable,
    tree: GrowingTree,
    node: int,
    child: int,
    trial: RowStack,
    pruning: PruningSpace,
) -> float:
    """Return the estimate of ``child``'s subtree if all of ``node``'s rows went through it.

    Without unknown values the child's own rows stay where they are, so only the others are sent.
    With them every share changes, and all are sent. Returns NaN if there is no space.
    """
    afresh = pruning.has_unknowns
    n = 0
    for i in range(pruning.starts[node], pruning.stops[node]):
        if afresh or not pruning.starts[child] <= i < pruning.stops[child]:
            trial.rows[n], trial.weights[n] = pruning.rows[i], pruning.weights[i]
            n += 1
    trial.n_tasks[0] = 0
    push(trial, child, 0, n, 0, np.uint64(0))
    estimate = 0.0 if afresh else pruning.estimates[child]
    while trial.n_tasks[0]:
        trial.n_tasks[0] -= 1
        task = trial.tasks[trial.n_tasks[0]]
        below, span = task["node"], Span(task["start"], task["stop"])
        if span.start == span.stop:
            continue
        if tree.nodes[below]["kind"] == LEAF:
            _count(table.labels, trial, span, pruning.tally)
            if not afresh:
                estimate -= _estimate(tree.counts[below], pruning)
                for c in range(len(pruning.tally)):
                    pruning.tally[c] += tree.counts[below, c]
            estimate += _estimate(pruning.tally, pruning)
        elif not _descend(table, tree, below, trial, span, afresh):
            return np.nan
    return estimate


@kernel
def renumber(tree: GrowingTree, order: np.ndarray) -> int:
    """List the reachable nodes in ``order``, breadth first, and point them at their new places.

    Also sets each child's share from the counts, which the trials of pruning leave stale.
    """
    order[0], n, position = 0, 1, 0
    while position < n:
        test, weight = tree.nodes[order[position]], total(tree.counts[order[position]])
        position += 1
        for v in range(test["n_children"]):
            child = order[n + v] = test["first_child"] + v
            if test["kind"] != MISSING:
                tree.nodes[child]["share"] = total(tree.counts[child]) / weight
        if test["kind"] != LEAF:
            test["first_child"] = n
        n += test["n_children"]
    return n
