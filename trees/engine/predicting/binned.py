"""The record of a forest of small, hard trees, and the method that scores it on bytes.

A block's columns are binned once by the forest's own thresholds. Every row is then put to every
test, dozens of rows with each instruction and no branch. The votes are exactly the traversal's.
"""

from typing import NamedTuple

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.tree import LEAF, SUBSET, Forest

MAX_NODES = 256  # of a tree, so that a byte tells where a row is
MAX_EDGES = 254  # of a row of bins: one byte is for a gap, and one for what lies above them all
TREES_AT_ONCE = 4

BYTE_TEST = np.dtype(
    [("bins", "u4"), ("low", "u1"), ("span", "u1"), ("node", "u1"), ("first_child", "u1")]
)
"""A row at ``node`` goes to the first child if its byte is from ``low`` to ``low + span``."""


class BinnedForest(NamedTuple):
    """The tests by tree, and for each row of bins its column and its edges."""

    tests: np.ndarray
    test_starts: np.ndarray
    roots: np.ndarray
    values: np.ndarray  # by class, without the first, and by node
    columns: np.ndarray
    edges: np.ndarray
    edge_starts: np.ndarray


def binned_forest(forest: Forest) -> BinnedForest | None:
    """Return the record of level-wise trees without constructed attributes, unless one is large."""
    nodes, roots = forest.nodes, forest.starts["nodes"].copy()
    at = np.flatnonzero(nodes["kind"] != LEAF)
    if not len(at) or np.diff(roots).max() > MAX_NODES:
        return None
    own, trees = nodes[at], roots.searchsorted(at, "right") - 1
    by_level, gaps_left = own["kind"] == SUBSET, nodes["share"][roots[trees] + own["first_child"]]
    cuts, listed = own["threshold"].copy(), forest.starts["levels"][trees] + own["levels_start"]
    cuts[by_level] = forest.levels[listed[by_level]]
    tests, columns, edges = np.empty(len(at), BYTE_TEST), list[int](), list[np.ndarray]()
    tests["node"], tests["first_child"] = at - roots[trees], own["first_child"]
    keys = 2 * own["column"] + by_level
    order = np.argsort(keys, kind="stable")
    for some in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        distinct, places = np.unique(cuts[some], return_inverse=True)
        if by_level[some[0]]:  # a level gets an edge below it too, and so a bin of its own
            distinct, places = np.column_stack([distinct - 0.5, distinct]).ravel(), 2 * places + 1
        high = places % MAX_EDGES + 1
        low = high if by_level[some[0]] else 1 - gaps_left[some]
        tests["bins"][some] = len(columns) + places // MAX_EDGES
        tests["low"][some], tests["span"][some] = low, high - low
        edges += np.split(distinct, range(MAX_EDGES, len(distinct), MAX_EDGES))
        columns += [own["column"][some[0]]] * (len(edges) - len(columns))
    return BinnedForest(
        tests=tests,
        test_starts=trees.searchsorted(np.arange(len(roots))),
        roots=roots,
        values=np.array(forest.values.T[1:], order="C"),
        columns=np.array(columns, dtype=np.int64),
        edges=np.concatenate(edges),
        edge_starts=np.cumsum([0, *map(len, edges)]),
    )


@routine
def bin_values(values: np.ndarray, edges: np.ndarray, bins: np.ndarray) -> None:
    """Give a gap the bin 0, and any other value 1 and the number of edges below it.

    Vector instructions make every comparison faster than a search.
    """
    for i in range(len(values)):
        bins[i] = values[i] == values[i]
    for k in range(0, len(edges), 4):
        first = edges[k]
        second = edges[k + 1] if k + 1 < len(edges) else np.inf
        third = edges[k + 2] if k + 2 < len(edges) else np.inf
        fourth = edges[k + 3] if k + 3 < len(edges) else np.inf
        for i in range(len(values)):
            value = values[i]
            bins[i] += (value > first) + (value > second) + (value > third) + (value > fourth)


@kernel
def score_binned(
    forest: BinnedForest,
    columns: np.ndarray,
    bins: np.ndarray,
    places: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Add all trees' votes on a block. ``places`` has a row for each of ``TREES_AT_ONCE``."""
    n_rows, n_trees, starts = votes.shape[1], len(forest.roots) - 1, forest.edge_starts
    for k in range(len(forest.columns)):
        edges = forest.edges[starts[k] : starts[k + 1]]
        bin_values(columns[forest.columns[k], :n_rows], edges, bins[k])
    for first in range(0, n_trees, TREES_AT_ONCE):
        n = min(TREES_AT_ONCE, n_trees - first)
        for t in range(first, first + n):
            tests = forest.tests[forest.test_starts[t] : forest.test_starts[t + 1]]
            _find_leaves(tests, bins, places[t - first, :n_rows])
        for c in range(len(votes)):
            _add_leaves(forest.values[c], forest.roots[first : first + n], places, votes[c])


@routine
def _find_leaves(tests: np.ndarray, bins: np.ndarray, places: np.ndarray) -> None:
    for i in range(len(places)):
        places[i] = 0
    for k in range(len(tests)):
        test = tests[k]
        x, low, span = bins[test["bins"]], test["low"], test["span"]
        node, first_child = test["node"], test["first_child"]
        for i in range(len(places)):
            child = np.uint8(first_child + (np.uint8(x[i] - low) > span))
            places[i] = child if places[i] == node else places[i]


@routine
def _add_leaves(
    values: np.ndarray, roots: np.ndarray, places: np.ndarray, votes: np.ndarray
) -> None:
    """Add the trees' values in their order. Four at once spare most reads and writes of a vote."""
    if len(roots) == TREES_AT_ONCE:
        a, b, c, d = values[roots[0] :], values[roots[1] :], values[roots[2] :], values[roots[3] :]
        in_a, in_b, in_c, in_d = places[0], places[1], places[2], places[3]
        for i in range(len(votes)):
            votes[i] = votes[i] + a[in_a[i]] + b[in_b[i]] + c[in_c[i]] + d[in_d[i]]
        return
    for t in range(len(roots)):
        own, leaves = values[roots[t] :], places[t]
        for i in range(len(votes)):
            votes[i] += own[leaves[i]]
