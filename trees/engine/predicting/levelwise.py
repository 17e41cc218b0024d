"""The level-wise method, for trees whose every test sends a row one way.

Many rows go down a tree together, or one row down many trees. No step has a branch, and none waits
for another's memory reads.
"""

import numpy as np

from trees.engine.compile import kernel, routine
from trees.engine.predicting.compact import BlockSpace, key_of


@routine
def _child(test: np.void, key: np.uint64) -> np.uint64:
    return np.uint64(test["first_child"]) + np.uint64(key - test["low"] > test["span"])


@routine
def _step(nodes: np.ndarray, node: np.uint64, keys: np.ndarray, row: int | np.uint64) -> np.uint64:
    return _child(nodes[node], keys[nodes[node]["column"], row])


@routine
def score_levelwise(
    nodes: np.ndarray, values: np.ndarray, keys: np.ndarray, space: BlockSpace, votes: np.ndarray
) -> None:
    """Add one tree's votes on a block. Every third level, the rows that are at a leaf drop out."""
    n_rows, rows, places = np.uint64(votes.shape[1]), space.moving_rows, space.places
    for i in range(n_rows):
        rows[i], places[i] = i, _step(nodes, _step(nodes, np.uint64(0), keys, i), keys, i)
    n = n_rows
    while n:
        for i in range(n):
            row = np.uint64(rows[i])
            places[i] = _step(nodes, _step(nodes, np.uint64(places[i]), keys, row), keys, row)
        n_moving = np.uint64(0)
        for i in range(n):
            row = np.uint64(rows[i])
            node = _step(nodes, np.uint64(places[i]), keys, row)
            rows[n_moving], places[n_moving], space.leaves[row] = row, node, node
            n_moving += np.uint64(nodes[node]["first_child"] != node)
        n = n_moving
    for c in range(len(votes)):
        column = np.uint64(values.shape[1] - len(votes) + c)
        for i in range(n_rows):
            votes[c, i] += values[space.leaves[i], column]


@kernel
def score_rows_levelwise(
    nodes: np.ndarray,
    roots: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    space: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Add all trees' votes on a few rows. The trees have no constructed attributes.

    ``space`` has three rows, each with room for a number for every tree and for every column.
    """
    keys, trees, places = space[0], space[1], space[2]
    for row in range(votes.shape[1]):
        for j in range(len(columns)):
            keys[j] = key_of(columns[j, row])
        for t in range(len(roots)):
            trees[t], places[t] = t, roots[t]
        n = np.uint64(len(roots))
        while n:
            n_moving = np.uint64(0)
            for i in range(n):
                t = trees[i]
                test = nodes[places[t]]
                node = _child(test, keys[test["column"]])
                trees[n_moving], places[t] = t, roots[t] + node
                n_moving += np.uint64(nodes[roots[t] + node]["first_child"] != node)
            n = n_moving
        for c in range(len(votes)):
            vote, column = votes[c, row], np.uint64(values.shape[1] - len(votes) + c)
            for t in range(len(roots)):
                vote += values[places[t], column]
            votes[c, row] = vote
