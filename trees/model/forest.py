"""Putting fitted trees together, and taking them apart."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from trees.engine.predicting.constructed import MAX_CONSTRUCTED
from trees.engine.tree import LEAF, NODE, STARTS, TERM, FlatTree, Forest


def join(trees: Sequence[FlatTree]) -> Forest:
    """Lay trees end to end."""
    sizes = [(len(t.nodes), len(t.levels), len(t.terms), len(t.scores)) for t in trees]
    return _joined(trees, np.cumsum([(0, 0, 0, 0), *sizes], axis=0))


def concatenate(forests: Sequence[Forest]) -> Forest:
    """Lay the trees of several forests end to end."""
    if len(forests) == 1:
        return forests[0]
    starts = [np.zeros((1, 4), dtype=np.int64)]
    for forest in forests:
        starts.append(starts[-1][-1] + np.frombuffer(forest.starts, np.int64).reshape(-1, 4)[1:])
    return _joined([FlatTree(*forest[:-1]) for forest in forests], np.concatenate(starts))


def _joined(parts: Sequence[FlatTree], starts: np.ndarray) -> Forest:
    nodes, values, weights, levels, terms, scores, counts = zip(*parts, strict=True)
    return Forest(
        _join_records(nodes, NODE),
        np.concatenate(values),
        np.concatenate(weights),
        np.concatenate(levels),
        _join_records(terms, TERM),
        np.concatenate(scores),
        np.concatenate(counts),
        starts.ravel().view(STARTS),
    )


def _join_records(parts: Sequence[np.ndarray], dtype: np.dtype) -> np.ndarray:
    # As bytes, or numpy would compare the fields of every part, and copy field by field.
    return np.concatenate([np.frombuffer(part, np.uint8) for part in parts]).view(dtype)


def trees_of(forest: Forest) -> Iterator[FlatTree]:
    """Yield views of a forest's trees."""
    for start, stop in pairwise(forest.starts.tolist()):
        nodes, levels, terms, scores = map(slice, start, stop)
        yield FlatTree(
            forest.nodes[nodes],
            forest.values[nodes],
            forest.weights[nodes],
            forest.levels[levels],
            forest.terms[terms],
            forest.scores[scores],
            forest.counts[nodes],
        )


def parents_of(tree: FlatTree) -> np.ndarray:
    """Return each node's parent; 0 for the root."""
    tests = np.flatnonzero(tree.nodes["kind"] != LEAF)
    tests = tests[np.argsort(tree.nodes["first_child"][tests])]
    return np.append(0, np.repeat(tests, tree.nodes["n_children"][tests]))


def columns_read(forest: Forest, n_columns: int) -> np.ndarray:
    """Return the columns that some tree tests, directly or in a constructed attribute."""
    is_read = np.zeros(n_columns + MAX_CONSTRUCTED, dtype=bool)
    is_read[forest.nodes["column"][forest.nodes["kind"] != LEAF]] = True
    is_read[forest.terms["column"]] = True
    return np.flatnonzero(is_read[:n_columns])
