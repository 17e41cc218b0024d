"""Cutting a tree back, by C4.5's estimate of its errors or by its AUROC on held-out examples."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from trees.engine.splitting.criteria import alpha_gain, estimated_errors
from trees.logic.tree import Tree

CONFIDENCE = 0.25
MAX_LEVELS = 48


class Trial(NamedTuple):
    """A tree grown without some examples, and the leaves, labels and weights of those."""

    tree: Tree
    leaves: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def prune_by_errors(tree: Tree) -> Tree:
    """Replace, from the bottom up, each subtree that is not expected to beat a leaf."""
    z = NormalDist().inv_cdf(1 - CONFIDENCE)
    sizes, right = tree.counts.sum(axis=1).tolist(), tree.counts.max(axis=1).tolist()
    errors = [estimated_errors(n, n - k, CONFIDENCE, z) for n, k in zip(sizes, right, strict=True)]
    collapsed = np.zeros(len(errors), dtype=bool)
    for node in reversed(tree.inner):
        below = errors[node + 1] + errors[tree.right[node]]
        collapsed[node] = errors[node] <= below + 0.1
        if not collapsed[node]:
            errors[node] = below
    return tree.cut(collapsed)


def prune_by_auroc(tree: Tree, trials: Sequence[Trial]) -> Tree:
    """Drop the subtrees weaker than the level at which the trials rank best; on ties, more."""
    trials = [trial for trial in trials if len(np.unique(trial.labels)) > 1]
    if not trials or not tree.inner:
        return tree
    own = _strengths(tree)
    levels = np.unique(np.quantile(own, np.linspace(0, 1, MAX_LEVELS), method="lower"))
    # A level stands for the range up to the next, so it is tried in the middle of that.
    middles = np.sqrt(levels * np.append(levels[1:], np.finfo(np.float32).max))
    scores = np.zeros(len(levels))
    for trial in trials:
        strengths = _strengths(trial.tree)
        for i, level in enumerate(middles):
            nodes = trial.tree.stand_ins(strengths <= level)[trial.leaves]
            scores[i] += _auroc(trial, trial.tree.probabilities[nodes])
    return tree.cut(own <= levels[scores >= scores.max() - 1e-12][-1])


def gains(tree: Tree) -> np.ndarray:
    """Return the information that each node's test gains, times the node's weight."""
    found = np.zeros(len(tree.tests))
    for node in tree.inner:
        branches, totals = tree.counts[[node + 1, tree.right[node]]], tree.counts[node]
        found[node] = max(0.0, totals.sum() * alpha_gain(branches, 2, totals, 1.0))
    return found


def _strengths(tree: Tree) -> np.ndarray:
    """A weak test is as strong as the best test that it leads to."""
    strengths = gains(tree)
    for node in reversed(tree.inner):
        strengths[node] = strengths[[node, node + 1, tree.right[node]]].max()
    return strengths


def _auroc(trial: Trial, shares: np.ndarray) -> float:
    present = np.unique(trial.labels)
    areas = [
        roc_auc_score(trial.labels == c, shares[:, c], sample_weight=trial.weights)
        for c in (present[1:] if len(present) == 2 else present)
    ]
    return float(np.mean(areas))
