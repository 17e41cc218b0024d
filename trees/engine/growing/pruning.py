"""C4.5's collapsing, and its pruning with subtree raising. No kernel here recurses."""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.growing.growth import WORK_PER_CALL, make_leaf
from trees.engine.records import DONE, FULL, LEAF, MISSING, N_NODES, PAUSED, Pile, Table, Tree
from trees.engine.routing import copy_rows, has_room, learn_shares, push, push_children, route
from trees.engine.splitting.criteria import TOLERANCE, estimated_errors, total

ON_THE_WAY_UP = -1  # a task's depth, once its children have been queued


class Pruning(NamedTuple):
    """Settings and room for pruning.

    Rows that reach a leaf are set aside in ``rows`` and ``weights``. A subtree's rows then lie side
    by side there, within its ``spans``, ready to be sent down again.
    """

    confidence: float
    z: float
    has_unknowns: bool
    rows: np.ndarray
    weights: np.ndarray
    n_rows: np.ndarray
    spans: np.ndarray
    estimates: np.ndarray  # of each finished subtree
    tally: np.ndarray


@routine
def _errors(counts: np.ndarray) -> float:
    most = 0.0
    for c in range(len(counts)):
        most = max(most, counts[c])
    return total(counts) - most


@kernel
def collapse(tree: Tree, errors: np.ndarray) -> None:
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
def _estimate(counts: np.ndarray, pruning: Pruning) -> float:
    return estimated_errors(total(counts), _errors(counts), pruning.confidence, pruning.z)


@routine
def _count(labels: np.ndarray, pile: Pile, span: tuple, counts: np.ndarray) -> None:
    for c in range(len(counts)):
        counts[c] = 0.0
    for i in range(span[0], span[1]):
        counts[labels[pile.rows[i]]] += pile.weights[i]


@kernel
def prune(table: Table, tree: Tree, pile: Pile, trial: Pile, pruning: Pruning) -> int:
    """Prune bottom-up, with the training rows loaded on ``pile``. ``trial`` is as large."""
    work = 0
    while pile.n_tasks[0] and work < WORK_PER_CALL:
        task = pile.tasks[pile.n_tasks[0] - 1]
        node, span = task["node"], (task["start"], task["stop"])
        test = tree.nodes[node]
        if task["depth"] == ON_THE_WAY_UP:
            work += 10 * (pruning.n_rows[0] - pruning.spans[node, 0])
            if not _decide(table, tree, node, pile, trial, pruning):
                return FULL
            continue
        _count(table.labels, pile, span, tree.counts[node])
        aside = pruning.spans[node, 0] = pruning.n_rows[0]
        if test["kind"] == LEAF:
            if aside + span[1] - span[0] > len(pruning.rows):
                return FULL
            rows, weights = pile.rows[span[0] : span[1]], pile.weights[span[0] :]
            copy_rows(rows, weights, pruning.rows[aside:], pruning.weights[aside:])
            pruning.spans[node, 1] = pruning.n_rows[0] = aside + len(rows)
            pruning.estimates[node] = _estimate(tree.counts[node], pruning)
            pile.n_tasks[0] -= 1
        elif _descend(table, tree, node, pile, span, True):
            task["depth"] = ON_THE_WAY_UP
        else:
            return FULL
    return PAUSED if pile.n_tasks[0] else DONE


@routine
def _descend(table: Table, tree: Tree, node: int, pile: Pile, span: tuple, relearn: bool) -> bool:
    """Queue a node's children with their rows; return False if there is no room."""
    test = tree.nodes[node]
    x = table.values[test["column"]]
    if not has_room(pile, x, span[0], span[1], test["n_children"]):
        return False
    if relearn:
        learn_shares(tree.nodes, tree.levels, node, x, pile, span)
    route(tree.nodes, tree.levels, node, x, pile, span, False)
    push_children(pile, test, 0, np.uint64(0))
    return True


@routine
def _decide(table: Table, tree: Tree, node: int, pile: Pile, trial: Pile, pruning: Pruning) -> bool:
    """Keep a subtree, make it a leaf, or raise its heaviest child; False if there is no room."""
    test, task = tree.nodes[node], pile.tasks[pile.n_tasks[0] - 1]
    first, last = pruning.spans[node, 0], pruning.n_rows[0]
    if task["start"] + last - first >= len(pile.rows):
        return False
    pruning.spans[node, 1] = last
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
            pile.rows[start:],
            pile.weights[start:],
        )
        task["stop"], task["depth"], pruning.n_rows[0] = start + last - first, 0, first
        return True
    pruning.estimates[node] = as_tree
    pile.n_tasks[0] -= 1
    return True


@routine
def _estimate_raised(
    table: Table, tree: Tree, node: int, child: int, trial: Pile, pruning: Pruning
) -> float:
    """Return the estimate of ``child``'s subtree if all of ``node``'s rows went through it.

    Without unknown values the child's own rows stay where they are, so only the others are sent.
    With them every share changes, and all are sent. Returns NaN if there is no room.
    """
    afresh = pruning.has_unknowns
    n = 0
    for i in range(pruning.spans[node, 0], pruning.spans[node, 1]):
        if afresh or not pruning.spans[child, 0] <= i < pruning.spans[child, 1]:
            trial.rows[n], trial.weights[n] = pruning.rows[i], pruning.weights[i]
            n += 1
    trial.n_tasks[0] = 0
    push(trial, child, 0, n, 0, np.uint64(0))
    estimate = 0.0 if afresh else pruning.estimates[child]
    while trial.n_tasks[0]:
        trial.n_tasks[0] -= 1
        task = trial.tasks[trial.n_tasks[0]]
        below, span = task["node"], (task["start"], task["stop"])
        if span[0] == span[1]:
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
def compact(tree: Tree, order: np.ndarray) -> int:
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
