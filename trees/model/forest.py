"""Putting fitted trees together, and taking them apart."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from trees.engine.tree import NODE, STARTS, TERM, FlatTree, Forest


def join(trees: Sequence[FlatTree]) -> Forest:
    """Lay trees end to end."""
    sizes = [(len(t.nodes), len(t.levels), len(t.terms), len(t.scores)) for t in trees]
    nodes, values, weights, levels, terms, scores = zip(*trees, strict=True)
    return Forest(
        _join_records(nodes, NODE),
        np.concatenate(values),
        np.concatenate(weights),
        np.concatenate(levels),
        _join_records(terms, TERM),
        np.concatenate(scores),
        np.cumsum([(0, 0, 0, 0), *sizes], axis=0).ravel().view(STARTS),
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
        )
