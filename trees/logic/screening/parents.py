"""Telling a parent that is a subject, such as a patient, from a list of wards or districts."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trees.logic.query.lineage import Ancestor

MANY_PARENTS = 100  # more than a list of wards or districts holds
FEW_PARENTS = 10  # fewer cannot be dealt into folds
FEW_EACH = 5
ALIKE = 0.3  # the correlation of labels within a parent at which a model would learn it by heart


class Subject(NamedTuple):
    """A link upwards, and the group that it gives each example."""

    link: Ancestor
    groups: np.ndarray

    @property
    def n_groups(self) -> int:
        """The number of groups."""
        return int(self.groups.max()) + 1


def find_subject(links: list[Ancestor], main: str, classes: np.ndarray) -> Subject | None:
    """Return the parent whose examples belong on one side of every split, if there is one."""
    n_examples, chosen = len(classes), None
    candidates = [Subject(link, _groups(link.rows)) for link in links]
    recurring = [each for each in candidates if FEW_PARENTS <= each.n_groups < n_examples]
    for each in sorted(recurring, key=lambda each: -each.n_groups):
        alike, many = _labels_are_alike(each.groups, classes), each.n_groups >= MANY_PARENTS
        if chosen is None:
            few_each = each.link.child == main and n_examples <= FEW_EACH * each.n_groups
            is_better = alike or many or few_each
        elif _contains(each.groups, chosen.groups):  # as a patient does the stays
            is_better = alike or (many and chosen.n_groups <= FEW_EACH * each.n_groups)
        else:
            is_better = alike and not _labels_are_alike(chosen.groups, classes)
        chosen = each if is_better else chosen
    return chosen


def _groups(rows: np.ndarray) -> np.ndarray:
    """Number the parents. An example without one is a group of its own."""
    return pd.factorize(np.where(rows < 0, -1 - np.arange(len(rows)), rows))[0]


def _contains(coarse: np.ndarray, fine: np.ndarray) -> bool:
    return bool(pd.Series(coarse).groupby(fine).nunique().max() == 1)


def _labels_are_alike(groups: np.ndarray, classes: np.ndarray) -> bool:
    """Tell whether two examples of one parent disagree far more seldom than any two do."""
    sizes = np.bincount(groups)
    squares = sum(np.bincount(groups, classes == code) ** 2 for code in np.unique(classes))
    within = (sizes - squares / sizes).sum() / (len(groups) - len(sizes))
    overall = 1 - ((np.bincount(classes) / len(classes)) ** 2).sum()
    return bool(within < (1 - ALIKE) * overall)
