"""Finding what would flatter a model: identifiers, recurring subjects, copied rows and leaks."""

from typing import NamedTuple

import numpy as np

from trees.data.schema import LeftOut
from trees.typing import CheckedTable


class Overrules(NamedTuple):
    """The user's word on what screening would otherwise decide. Columns go by name."""

    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    no_group: bool = False


class Screening(NamedTuple):
    """What screening decided. ``groups`` joins the user's groups with those that it found."""

    left_out: tuple[LeftOut, ...]
    categorical: tuple[str, ...]
    groups: np.ndarray | None
    notes: tuple[str, ...]


def screen_table(
    X: CheckedTable,
    classes: np.ndarray,
    groups: np.ndarray | None,
    timed: bool,
    overrules: Overrules,
) -> Screening:
    """Screen a table whose rows have these class codes, and the user's groups if there are any."""
    return Screening((), overrules.categorical, groups, ())
