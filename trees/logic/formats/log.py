"""A log: one table of timed rows, whose entities have a history."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TypeAlias

import numpy as np

Entity: TypeAlias = str | Sequence[str]
"""A column, or several that name an entity together."""

Duration: TypeAlias = str | float | timedelta | np.timedelta64


def entity_names(entities: str | Sequence[Entity] | None) -> tuple[str, ...]:
    """Return a name for each entity. One of several columns is called ``bank+account``."""
    given = [entities] if isinstance(entities, str) else () if entities is None else entities
    names = ("+".join(map(str, each)) if np.ndim(each) else str(each) for each in given)
    return tuple(dict.fromkeys(names))
