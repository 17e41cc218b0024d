"""Cutting a tree back, by its likelihood, its estimated errors or its held-out AUROC."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from trees.data.ranking import mean_auroc
from trees.engine.splitting.criteria import alpha_gain, estimated_errors
from trees.logic.learn.tree import LogicalTree

N_STRENGTHS_TRIED = 48
TEST_PRICE = 2.0  # Akaike's price in log-likelihood for two parameters: a cut and a class share


class PruningFold(NamedTuple):
    """A tree grown without some examples, and the leaves, labels and weights of those."""

    tree: LogicalTree
    leaves: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def prune_by_likelihood(tree: LogicalTree) -> LogicalTree:
    """Replace, from the bottom up, each subtree whose tests gain less than their price."""
    profits = gains(tree)
    for node in reversed(tree.inner):
        below = profits[node + 1] + profits[tree.right[node]]
        profits[node] = max(0.0, profits[node] - TEST_PRICE + below)
    return tree.collapse(profits == 0)


def prune_by_errors(tree: LogicalTree, confidence: float) -> LogicalTree:
    """Replace, from the bottom up, each subtree that is not expected to beat a leaf."""
    z = NormalDist().inv_cdf(1 - min(confidence, 0.5))  # an upper limit is never below the estimate
    sizes, right = tree.counts.sum(axis=1).tolist(), tree.counts.max(axis=1).tolist()
    errors = [estimated_errors(n, n - k, confidence, z) for n, k in zip(sizes, right, strict=True)]
    collapsed = np.zeros(len(errors), dtype=bool)
    for node in reversed(tree.inner):
        below = errors[node + 1] + errors[tree.right[node]]
        collapsed[node] = errors[node] <= below + 0.1
        if not collapsed[node]:
            errors[node] = below
    return tree.collapse(collapsed)


def prune_by_auroc(tree: LogicalTree, folds: Sequence[PruningFold]) -> LogicalTree:
    """Drop the subtrees weaker than the level at which the folds rank best; on ties, more."""
    folds = [fold for fold in folds if len(np.unique(fold.labels)) > 1]
    if not folds or not tree.inner:
        return tree
    own = _strengths(tree)
    levels = np.unique(np.quantile(own, np.linspace(0, 1, N_STRENGTHS_TRIED), method="lower"))
    # A level stands for the range up to the next, so it is tried in the middle of that.
    middles = np.sqrt(levels * np.append(levels[1:], np.finfo(np.float32).max))
    scores = np.zeros(len(levels))
    for fold in folds:
        strengths = _strengths(fold.tree)
        # Only the classes that the fold holds are ranked.
        present, labels = np.unique(fold.labels, return_inverse=True)
        shares = fold.tree.probabilities[:, present]
        for i, level in enumerate(middles):
            nodes = fold.tree.collapsed_into(strengths <= level)[fold.leaves]
            scores[i] += mean_auroc(shares[nodes], labels, fold.weights)
    return tree.collapse(own <= levels[scores >= scores.max() - 1e-12][-1])


def gains(tree: LogicalTree) -> np.ndarray:
    """Return the information that each node's test gains, times the node's weight."""
    found = np.zeros(len(tree.tests))
    for node in tree.inner:
        branches, totals = tree.counts[[node + 1, tree.right[node]]], tree.counts[node]
        found[node] = max(0.0, totals.sum() * alpha_gain(branches, 2, totals, 1.0))
    return found


def _strengths(tree: LogicalTree) -> np.ndarray:
    """A weak test is as strong as the best test that it leads to."""
    strengths = gains(tree)
    for node in reversed(tree.inner):
        strengths[node] = strengths[[node, node + 1, tree.right[node]]].max()
    return strengths
