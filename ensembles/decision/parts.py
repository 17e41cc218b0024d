"""What a blend asks of each of its parts."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from trees.typing import State


class Contributions(NamedTuple):
    """A score is ``baseline`` plus a row's ``credit`` to each column."""

    baseline: float
    credit: np.ndarray


class Part(Protocol):
    """A fitted model of the classes' logits. Its methods take encoded rows."""

    def logits(self, values: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Return a column for each class. A constant may be added to each row."""

    def contributions(self, values: np.ndarray, direction: np.ndarray) -> Contributions:
        """Split ``logits @ direction`` among the columns. ``direction`` sums to 0."""

    def importances(self) -> np.ndarray:
        """Return how much each column moves the logits, on any scale."""

    def attributes(self, names: Sequence[str]) -> list[str]:
        """Return its constructed attributes in words, the most useful first."""

    def to_state(self) -> State:
        """Return what a model file holds of it."""


class FittedPart(NamedTuple):
    """A part, and its held-out logits on the scored rows of the inner splits.

    An ensemble of voters also gives the logits of half of each row's ``n_voters``.
    """

    part: Part
    logits: np.ndarray
    half_logits: np.ndarray | None = None
    n_voters: int = 1
    n_members: int = 1


def as_logits(outputs: np.ndarray) -> np.ndarray:
    """Return one output, or one for each class, as logits whose first is 0."""
    if outputs.shape[1] == 1:
        return np.hstack([np.zeros(outputs.shape), outputs])
    return np.asarray(outputs - outputs[:, :1])
