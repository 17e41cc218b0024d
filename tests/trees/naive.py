"""Slow, obvious versions of the kernels, written from the definitions."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy.stats import entropy

from trees.engine.tree import LEAF, MULTIWAY, SUBSET

EPS = 1e-6


@st.composite
def tables(draw, text=True, gaps=True, max_classes=3):
    """A small DataFrame with ties, and labels that depend on it."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, n_classes = draw(st.integers(8, 90)), draw(st.integers(2, max_classes))
    gap_share = draw(st.sampled_from([0, 0, 0.2])) if gaps else 0
    y = np.append(np.arange(n_classes), rng.integers(n_classes, size=n - n_classes))
    X = pd.DataFrame(index=range(n))
    for j in range(draw(st.integers(1, 4))):
        values = y * rng.uniform(0, 2) + rng.normal(size=n)
        if text and draw(st.booleans()):
            column = pd.cut(values, draw(st.integers(2, 5))).rename_categories(str).as_unordered()
        else:
            column = values.round(draw(st.integers(0, 2)))
        X[f"c{j}"] = pd.Series(column).mask(rng.random(n) < gap_share)
    return X, y


def information_gain(counts):
    sizes = counts.sum(axis=1)
    after = sum(size * entropy(row) for size, row in zip(sizes, counts, strict=True) if size)
    return entropy(counts.sum(axis=0)) - after / sizes.sum()


def alpha_divergence(counts, alpha):
    sizes, prior = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    overlap = ((counts / sizes[:, None]) ** alpha * prior ** (1 - alpha)).sum(axis=1)
    return (1 - overlap @ sizes / sizes.sum()) / (alpha * (1 - alpha))


def estimated_errors(counts, cf=0.25):
    def extra(n, e):
        if e < 1:
            base = n * (1 - cf ** (1 / n))
            return base + e * (extra(n, 1) - base)
        if e + 0.5 >= n:
            return max(n - e, 0)
        f, z = (e + 0.5) / n, NormalDist().inv_cdf(1 - cf)
        root = math.sqrt(f * (1 - f) / n + z * z / (4 * n * n))
        return n * (f + z * z / (2 * n) + z * root) / (1 + z * z / n) - e

    n, e = counts.sum(), counts.sum() - counts.max()
    return e + extra(n, e) if n > EPS else 0.0


@dataclass
class Node:
    counts: np.ndarray
    column: int = -1
    threshold: float | None = None
    children: list = field(default_factory=list)

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


class C45:
    """Recursive C4.5 on encoded values. A node's rows are a weight for every training row."""

    def __init__(self, values, n_levels, y, weights, prune):
        self.values, self.n_levels = values, n_levels
        self.classes = np.eye(y.max() + 1)[y]
        self.root = self.grow(weights)
        self.collapse(self.root)
        if prune:
            self.prune(self.root, weights)

    def branches(self, column, threshold, values):
        x = values[..., column]
        if threshold is None:
            return np.array([x == level for level in range(self.n_levels[column])])
        return np.array([x <= threshold, x > threshold])

    def parts(self, node, w):
        known = self.branches(node.column, node.threshold, self.values) * w
        shares = known.sum(axis=1) / known.sum() if known.sum() else [1 / len(known)] * len(known)
        return known + np.outer(shares, w * np.isnan(self.values[:, node.column]))

    def offer(self, column, w):
        """Return a column's threshold, gain and gain ratio, or None."""
        x = self.values[:, column]
        known = w[~np.isnan(x)].sum()
        distinct = np.unique(x[(w > 0) & ~np.isnan(x)])
        least = 2 if self.n_levels[column] else max(2, min(25, 0.1 * known / self.classes.shape[1]))
        best, n_cuts = None, 0
        for cut in [None] if self.n_levels[column] else (distinct[1:] + distinct[:-1]) / 2:
            counts = (self.branches(column, cut, self.values) * w) @ self.classes
            if (counts.sum(axis=1) >= least - EPS).sum() >= 2:
                n_cuts, gain = n_cuts + 1, known / w.sum() * information_gain(counts) / math.log(2)
                if best is None or gain > best[1] + EPS:
                    best = cut, gain, counts
        if best is None:
            return None
        cut, gain, counts = best
        if cut is not None:
            cut, gain = x[x <= cut + 1e-9].max(), gain - math.log2(n_cuts) / w.sum()
            if gain <= EPS:
                return None
        return cut, gain, gain / entropy([*counts.sum(axis=1), max(w.sum() - known, 0)], base=2)

    def grow(self, w):
        node = Node(w @ self.classes)
        if w.sum() < 4 - EPS or w.sum() - node.counts.max() <= EPS:
            return node
        offers = {j: o for j in range(len(self.n_levels)) if (o := self.offer(j, w))}
        many = self.n_levels >= 0.3 * len(w) - EPS
        gains = [gain for j, (_, gain, _) in offers.items() if many.all() or not many[j]]
        best = 0
        for j, (cut, gain, ratio) in offers.items():
            if gains and gain >= np.mean(gains) - 1e-3 and ratio > best + EPS:
                best, node.column, node.threshold = ratio, j, cut
        if best:
            node.children = [self.grow(part) for part in self.parts(node, w)]
        return node

    def collapse(self, node):
        errors = sum(leaf.counts.sum() - leaf.counts.max() for leaf in node.leaves())
        if errors >= node.counts.sum() - node.counts.max() - 1e-3:
            node.children = []
        for child in node.children:
            self.collapse(child)

    def estimate(self, node, w):
        if not node.children:
            return estimated_errors(w @ self.classes)
        return sum(map(self.estimate, node.children, self.parts(node, w)))

    def prune(self, node, w):
        node.counts = w @ self.classes
        if not node.children:
            return
        for child, part in zip(node.children, self.parts(node, w), strict=True):
            self.prune(child, part)
        most = max(child.counts.sum() for child in node.children)
        heaviest = [child for child in node.children if child.counts.sum() >= most - EPS][-1]
        leaf, tree = estimated_errors(node.counts), self.estimate(node, w)
        branch = self.estimate(heaviest, w)
        if leaf <= min(tree, branch) + 0.1 + EPS:
            node.children = []
        elif branch <= tree + 0.1 + EPS:
            vars(node).update(vars(heaviest))
            self.prune(node, w)

    def shares(self, row, node=None, parent=None):
        node = node or self.root
        if not node.children:
            counts = node.counts if node.counts.sum() else parent.counts
            return counts / counts.sum()
        taken = self.branches(node.column, node.threshold, row)
        if not taken.any():
            taken = [child.counts.sum() / node.counts.sum() for child in node.children]
        pairs = zip(taken, node.children, strict=True)
        return sum(part * self.shares(row, child, node) for part, child in pairs if part)


def vote(tree, row):
    """Return a flat tree's class shares for one encoded row."""
    built = np.zeros(16)
    for term in tree.terms:
        value = row[term["column"]]
        if term["scores_start"] >= 0 and not np.isnan(value):
            value = tree.scores[term["scores_start"] + int(value)]
        standard = np.clip(np.nan_to_num((value - term["centre"]) * term["scale"]), -6, 6)
        built[term["attribute"]] += term["factor"] * standard
        if term["absolute"]:
            built[term["attribute"]] = abs(built[term["attribute"]])
    return _descend(tree, np.append(row, built), 0, 1.0)


def _descend(tree, row, node, weight):
    test = tree.nodes[node]
    if test["kind"] == LEAF:
        return weight * tree.values[node]
    value, children = row[test["column"]], test["first_child"] + np.arange(test["n_children"])
    if np.isnan(value):
        parts = tree.nodes["share"][children]
    elif test["kind"] == MULTIWAY:
        parts = np.eye(len(children))[int(value)]
    else:
        left = float(value <= test["threshold"])
        if test["kind"] == SUBSET:
            left = float(value in tree.levels[test["levels_start"] : test["levels_stop"]])
        elif test["band"]:
            soft = 0.5 + (test["threshold"] - value) / (2 * test["band"])
            left = soft if weight * min(soft, 1 - soft) >= 0.04 else left
        parts = [left, 1 - left]
    return sum(
        _descend(tree, row, c, weight * p) for c, p in zip(children, parts, strict=True) if p
    )
