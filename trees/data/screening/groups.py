"""Joining the groups that splits must respect."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

_ENOUGH_GROUPS = 5


def kept_whole(
    groups: np.ndarray | None,
    more: np.ndarray,
    classes: np.ndarray,
    said: list[str],
    done: str,
    failed: str,
) -> np.ndarray | None:
    """Widen the groups to split none of ``more``; if that is needed, add a note to ``said``."""
    if more.max() + 1 == len(more) or (groups is not None and covers(groups, more)):
        return groups
    wider = joined(groups, more, classes)
    said.append(failed if wider is None else done)
    return groups if wider is None else wider


def joined(groups: np.ndarray | None, more: np.ndarray, classes: np.ndarray) -> np.ndarray | None:
    """Return the finest groups that split none of either kind; None if too few would be left."""
    before = np.arange(len(more)) if groups is None else groups
    after = more if groups is None else _merge(groups, more)
    sizes, old_sizes = np.bincount(after), np.bincount(before)
    if len(sizes) < min(_ENOUGH_GROUPS, int(np.count_nonzero(old_sizes))):
        return None
    if sizes.max() > max(len(after) / 2, 1.1 * old_sizes.max()):
        return None
    if _classes_to_split(after, classes) < min(2, _classes_to_split(before, classes)):
        return None
    return after


def covers(groups: np.ndarray, others: np.ndarray) -> bool:
    """Tell whether each of ``others`` already lies within one of ``groups``."""
    group_of = np.empty(others.max() + 1, dtype=groups.dtype)
    group_of[others] = groups
    return bool((group_of[others] == groups).all())


def _merge(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, offset + second)), shape=(size, size))
    return pd.factorize(connected_components(links, directed=False)[1][first])[0]


def _classes_to_split(groups: np.ndarray, classes: np.ndarray) -> int:
    """Count the classes that lie in two groups or more."""
    some_group = np.empty(classes.max() + 1, dtype=groups.dtype)
    some_group[classes] = groups
    return int(np.count_nonzero(np.bincount(classes, some_group[classes] != groups)))
