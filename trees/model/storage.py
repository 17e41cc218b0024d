"""A forest as a model file holds it. Kernels check no index, so all are checked here."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from trees.engine.predicting.constructed import MAX_CONSTRUCTED
from trees.engine.tree import (
    CUT,
    LEAF,
    MULTIWAY,
    NO_COUNTS,
    NODE,
    STARTS,
    SUBSET,
    TERM,
    FlatTree,
    Forest,
)
from trees.model.forest import trees_of
from trees.typing import State

MAX_LOGIT = 100.0  # of one tree

# These are the file format. The engine's records may change, but these only with its version.
STORED_NODE = np.dtype(
    [(name, "<i4") for name in ("kind", "column", "first_child", "n_children")]
    + [(name, "<i4") for name in ("levels_start", "levels_stop")]
    + [(name, "<f8") for name in ("threshold", "band", "share")]
)
STORED_TERM = np.dtype(
    [(name, "<i4") for name in ("attribute", "column", "scores_start", "absolute")]
    + [(name, "<f8") for name in ("centre", "scale", "factor")]
)


def require(condition: ArrayLike, fault: str) -> None:
    """Raise a ValueError that names the fault unless ``condition`` holds everywhere."""
    if not np.all(condition):
        raise ValueError(fault)


def checked_array(stored: Any, dtype: DTypeLike, *shape: int | None) -> np.ndarray:
    """Return a stored array if it has this type and shape; None stands for any length."""
    require(
        isinstance(stored, np.ndarray)
        and stored.dtype == dtype
        and stored.ndim == len(shape)
        and all(wanted in (None, n) for wanted, n in zip(shape, stored.shape, strict=True)),
        "an array has the wrong type or shape",
    )
    return np.require(stored, requirements=["C", "W", "A"])


def checked_shares(stored: Any, n_columns: int) -> np.ndarray:
    """Return a stored figure for each column if all lie between 0 and 1."""
    shares = checked_array(stored, np.float64, n_columns)
    require((shares >= 0) & (shares <= 1 + 1e-9), "a column's share is not in [0, 1]")
    return shares


def dump_labels(classes: np.ndarray) -> np.ndarray | list[object]:
    """Return class labels in a form that can be stored."""
    return classes.tolist() if classes.dtype == object else classes


def restore_labels(stored: Any) -> np.ndarray:
    """Undo ``dump_labels``."""
    classes = stored if isinstance(stored, np.ndarray) else np.array(stored, dtype=object)
    require(classes.ndim == 1 and len(classes) >= 2, "it lists fewer than two classes")
    return classes


def dump_forest(forest: Forest) -> State:
    """Return a forest's arrays in their stored form."""
    return forest._asdict() | {
        "nodes": _by_field(forest.nodes, STORED_NODE),
        "terms": _by_field(forest.terms, STORED_TERM),
        "starts": forest.starts.view(np.int64).reshape(-1, 4),
    }


def _by_field(records: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return records[list(dtype.names or ())].astype(dtype, copy=False)


def restore_forest(
    stored: State, n_levels: np.ndarray, n_classes: int, shares: bool = True
) -> Forest:
    """Return stored trees, once it is certain that a kernel can follow them.

    Their columns have ``n_levels`` levels. Their values are class ``shares``, or else logits.
    """
    nodes = _by_field(checked_array(stored["nodes"], STORED_NODE, None), NODE)
    starts = checked_array(stored["starts"], np.int64, None, 4)
    forest = Forest(
        nodes=nodes,
        values=checked_array(stored["values"], np.float64, len(nodes), n_classes),
        weights=checked_array(stored["weights"], np.float64, len(nodes)),
        levels=checked_array(stored["levels"], np.int32, None),
        terms=_by_field(checked_array(stored["terms"], STORED_TERM, None), TERM),
        scores=checked_array(stored["scores"], np.float64, None),
        counts=checked_array(stored.get("counts", NO_COUNTS), np.float32, None, None),
        starts=starts.ravel().view(STARTS),
    )
    sizes = [len(part) for part in (nodes, forest.levels, forest.terms, forest.scores)]
    require(len(starts) > 1 and not starts[0].any() and starts[-1].tolist() == sizes, "no trees")
    require((starts[1:] >= starts[:-1]) & (starts[1:, :1] > starts[:-1, :1]), "its trees overlap")
    low, high = (0, 1 + 1e-9) if shares else (-MAX_LOGIT, MAX_LOGIT)
    require((forest.values >= low) & (forest.values <= high), "a node's value is out of range")
    require(np.isfinite(forest.weights) & (forest.weights >= 0), "a node's weight is not a weight")
    require(forest.counts.shape in (NO_COUNTS.shape, forest.values.shape), "its counts misfit")
    require(np.isfinite(forest.counts) & (forest.counts >= 0), "a node's count is not a count")
    require(np.isfinite(forest.scores), "a level's score is not a number")
    for tree in trees_of(forest):
        _check_terms(tree, n_levels)
        _check_nodes(tree, n_levels)
    return forest


def _check_terms(tree: FlatTree, n_levels: np.ndarray) -> None:
    terms, fault = tree.terms, "a constructed attribute is out of range"
    require((terms["column"] >= 0) & (terms["column"] < len(n_levels)), fault)
    require((terms["attribute"] >= 0) & (terms["attribute"] < MAX_CONSTRUCTED), fault)
    n, start = n_levels[terms["column"]], terms["scores_start"].astype(np.int64)
    require(np.where(n > 0, (start >= 0) & (start + n <= len(tree.scores)), start == -1), fault)
    for field in ("centre", "scale", "factor"):
        require(np.isfinite(terms[field]), fault)


def _check_nodes(tree: FlatTree, n_levels: np.ndarray) -> None:
    nodes = tree.nodes
    kind, column, n_children = nodes["kind"], nodes["column"], nodes["n_children"]
    require((kind >= LEAF) & (kind <= MULTIWAY), "a node is of an unknown kind")
    constructed = np.isin(column, len(n_levels) + tree.terms["attribute"])
    require((column >= 0) & ((column < len(n_levels)) | constructed), "a node tests no column")
    levels = np.append(n_levels, np.zeros(MAX_CONSTRUCTED, dtype=np.int32))[column]
    require(np.where(kind == CUT, levels == 0, (kind < SUBSET) | (levels > 0)), "a test misfits")
    wanted = np.select([kind == LEAF, kind == MULTIWAY], [0, levels], 2)
    require(n_children == wanted, "a node has the wrong number of children")
    require((kind != LEAF) | (nodes["first_child"] == 0), "a leaf has a child")
    # The runs of children must tile the nodes after the root, each run after its parent.
    tests = np.flatnonzero(kind != LEAF)
    tests = tests[np.argsort(nodes["first_child"][tests])]
    edges = np.cumsum([1, *n_children[tests].tolist()])
    first = nodes["first_child"][tests]
    require(edges[-1] == len(nodes), "its nodes do not form a tree")
    require((first == edges[:-1]) & (first > tests), "its nodes do not form a tree")
    start, stop = nodes["levels_start"], nodes["levels_stop"]
    require((start >= 0) & (start <= stop) & (stop <= len(tree.levels)), "a subset is out of range")
    require((start == stop) | (kind == SUBSET), "a subset is out of range")
    require((tree.levels >= 0) & (tree.levels < n_levels.max()), "a level is out of range")
    require((nodes["share"] >= 0) & (nodes["share"] <= 1 + 1e-9), "a share is not in [0, 1]")
    require(~np.isnan(nodes["threshold"]) & (nodes["band"] >= 0), "a threshold is not a number")
