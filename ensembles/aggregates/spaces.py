"""The attributes that some examples could have, whether they lie in tables or in facts."""

from typing import Protocol, TypeVar, cast

import numpy as np

from trees.logic import Examples
from trees.logic.attributes.queries import QuerySpace
from trees.logic.flattening import Attribute
from trees.logic.language.measures import Measure, Summary
from trees.logic.learn.link_bias import LinkBias
from trees.logic.learn.measure_space import MeasureSpace
from trees.logic.learn.mode_bias import ModeBias
from trees.logic.query.database import Database

N_FOUNDERS = 300  # of the next simple summaries, of later ones and of pairs; half as many at random

A = TypeVar("A")


class Space(Protocol[A]):
    """Attributes of some examples. No method reads an example's own label."""

    def starting(self) -> list[A]:
        """Return those that every model gets."""

    def founders(self, rng: np.random.Generator) -> list[A]:
        """Return more, for a search to start from."""

    def child(self, mother: A, father: A, rng: np.random.Generator) -> A | None:
        """Return a mutation or a crossing, or None if it came out unsound."""

    def values(self, attribute: A, /) -> np.ndarray:
        """Return a number for each example, or NaN."""


def space_of(X: Examples, n_starting: int) -> Space[Attribute]:
    """Return the attributes of examples whose tables are encoded already."""
    if isinstance(X.store, Database):
        return cast(Space[Attribute], _Measures(X, n_starting))
    return cast(Space[Attribute], QuerySpace(X.store, X.codes, cast(ModeBias, X.bias)))


class _Measures:
    def __init__(self, X: Examples, n_starting: int) -> None:
        depth = cast(LinkBias, X.bias).depth
        self.space = MeasureSpace(cast(Database, X.store), X.codes, depth)
        self.values, self.n_starting = self.space.values, n_starting

    def starting(self) -> list[Measure]:
        """Return every property, and the first summaries that vary, each in a way of its own."""
        summaries: dict[bytes, Summary] = {}
        for summary in self.space.summaries[: 4 * self.n_starting]:
            values = np.nan_to_num(self.values(summary), nan=np.inf)
            if (values != values[0]).any():
                summaries.setdefault(values.tobytes(), summary)
            if len(summaries) == self.n_starting:
                break
        return [*self.space.properties(), *summaries.values()]

    def founders(self, rng: np.random.Generator) -> list[Summary]:
        simple = self.space.summaries
        if not simple:
            return []
        later = simple[self.n_starting + N_FOUNDERS :]
        drawn = [later[i] for i in np.sort(rng.permutation(len(later))[:N_FOUNDERS])]
        random = [self.space.random(rng) for _ in range(N_FOUNDERS // 2)]
        return [
            *simple[: self.n_starting + N_FOUNDERS],
            *drawn,
            *random,
            *self.space.pairs(N_FOUNDERS, rng),
        ]

    def child(self, mother: Summary, father: Summary, rng: np.random.Generator) -> Summary | None:
        return self.space.child(mother, father, rng)
