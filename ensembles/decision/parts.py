"""What a blend asks of each of its parts."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ensembles.decision.gains import Gains
from trees.typing import State


class Part(Protocol):
    """A fitted model of the classes' logits. Its methods take encoded rows."""

    def logits(self, values: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Return a column for each class. A constant may be added to each row."""

    @property
    def columns(self) -> np.ndarray:
        """The columns that it reads."""

    def switched_logits(
        self, values: np.ndarray, others: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """Return logits by switch, row and class, as ``LogOdds.switched`` describes."""

    def attributes(self, names: Sequence[str]) -> list[str]:
        """Return its constructed attributes in words, the most useful first."""

    def to_state(self) -> State:
        """Return what a model file holds of it."""


class FittedPart(NamedTuple):
    """A part, its columns' gains, and its held-out logits on the inner splits' scored rows.

    An ensemble of voters also gives the logits of half of each row's ``n_voters``.
    """

    part: Part
    gains: Gains
    logits: np.ndarray
    half_logits: np.ndarray | None = None
    n_voters: int = 1
    n_members: int = 1


def as_logits(outputs: np.ndarray) -> np.ndarray:
    """Return one output, or one for each class, as logits whose first is 0."""
    if outputs.shape[1] == 1:
        return np.hstack([np.zeros(outputs.shape), outputs])
    return np.asarray(outputs - outputs[:, :1])
