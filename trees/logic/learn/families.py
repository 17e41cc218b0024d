"""Candidate tests, in families that one pass over the solutions answers together.

Each test of a family is a cut on a number per example. "Some payment is above t" is "the largest
payment is above t", so one sorted sweep covers every t, and no threshold is a query of its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from trees.logic.language.literals import Conjunction, Var
from trees.logic.learn.tree import DEFAULT_SMOOTHING, Smoothing
from trees.logic.query.paths import SolvedPath

MAX_CONSTANTS = 64
# Which side of a cut may be the successful one: only this one, or this one for preference.
ABOVE, BELOW, ABOVE_OR_BELOW, BELOW_OR_ABOVE = 1, -1, 2, -2


class Feature(NamedTuple):
    """A number per example (NaN fails every cut), and the test for a cut above or below it."""

    values: np.ndarray
    sides: int
    test: Callable[[bool, float], Conjunction]


class FeatureBlock:
    """A family's features for ``examples``. Unknown values are infinite, which sorts faster."""

    def __init__(self, features: Sequence[Feature], examples: np.ndarray) -> None:
        values = np.array([f.values for f in features], dtype=np.float64)
        values = values.reshape(len(features), len(examples))
        values[~np.isfinite(values)] = np.inf
        varied = np.flatnonzero((values != values[:, :1]).any(axis=1)).tolist()
        self.examples, self.values = examples, values[varied]
        self.sides = [features[i].sides for i in varied]
        self.tests = [features[i].test for i in varied]


@dataclass(frozen=True)
class PathContext:
    """What a bias must know of a path: its variables' types, and the modes that it has used."""

    path: SolvedPath
    types: dict[Var, Hashable]
    modes: tuple[int, ...] = ()


@dataclass(eq=False)
class Family:
    """Tests with one body. ``types`` are those of the variables that it would introduce."""

    answer: Callable[[np.ndarray], FeatureBlock]
    types: dict[Var, Hashable] = field(default_factory=dict)
    mode: int = -1


@dataclass(frozen=True, kw_only=True)
class Bias(ABC):
    """A language of tests, with the settings that go with it unless the user gives others."""

    head: str  # what the examples are
    root_type: Hashable  # the type of the example's variable
    criterion: str = "gain"
    min_leaf_weight: float = 2.0
    prune: bool | str = "likelihood"
    confidence: float = 0.25  # of pruning by estimated errors
    enough_accuracy: float = 1.0  # a node is a leaf once one class has this share of it
    smoothing: Smoothing = DEFAULT_SMOOTHING

    @abstractmethod
    def families(self, context: PathContext) -> list[Family]:
        """Return the candidates below a path."""


def once(
    features: Callable[[], list[Feature]], examples: np.ndarray
) -> Callable[[np.ndarray], FeatureBlock]:
    """Answer a family when it is first asked for, for every node that shares its part."""
    block = cache(lambda: FeatureBlock(features(), examples))
    return lambda _: block()


def holds(flags: np.ndarray, test: Conjunction) -> Feature:
    """Return the feature of a test that has no threshold."""
    return Feature(flags > 0, ABOVE, lambda above, threshold: test)


def counts_by_constant(
    owner: np.ndarray, codes: np.ndarray, n: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the commonest codes, each with how often each of ``n`` owners has it.

    Ties go to the code seen first, so neither names nor other examples' facts play a part.
    """
    if not len(codes):
        return
    totals = np.bincount(codes)
    first = np.full(len(totals), len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    seen = np.flatnonzero(totals)
    common = seen[np.lexsort((first[seen], -totals[seen]))][:MAX_CONSTANTS]
    rank = np.full(len(totals), len(common))
    rank[common] = np.arange(len(common))
    counts = np.bincount(rank[codes] * n + owner, minlength=(len(common) + 1) * n)
    yield from zip(common.tolist(), counts.reshape(-1, n), strict=False)
