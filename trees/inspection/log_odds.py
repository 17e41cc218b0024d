"""A model as an explanation sees it: the log-odds of one class, as a function of encoded rows."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np

from trees.engine.inputs import Matrix
from trees.model.predictor import Predictor, column_switches

LEAST_RISK = 1e-6  # a risk of 0 or 1 has no log-odds, so it counts as this near to them
MOST_FIRST_ROUNDS = 16
CELLS_AT_ONCE = 4_000_000


class LogOdds(Protocol):
    """What is explained. Rows need have values only in the ``columns`` that it reads."""

    @property
    def columns(self) -> np.ndarray:
        """The columns that it reads, in order."""

    @property
    def first_rounds(self) -> int:
        """How many rounds of sampling every column is to get."""

    def at(self, rows: np.ndarray) -> np.ndarray:
        """Return the log-odds of each row."""

    def switched(self, values: np.ndarray, others: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the log-odds of some rows, then with each of ``columns`` alone from ``others``.

        ``values`` and ``others`` have a row for each of the table's columns, and so are transposed.
        """


def log_odds_of_shares(shares: np.ndarray, c: int) -> np.ndarray:
    """Return the log-odds of class ``c``, from risks with the classes on their last axis."""
    risk = shares[..., c].clip(LEAST_RISK, 1 - LEAST_RISK)
    return np.asarray(np.log(risk / (1 - risk)))


def log_odds_of_logits(logits: np.ndarray, c: int) -> np.ndarray:
    """Return the log-odds of class ``c``, from logits with the classes on their last axis."""
    others = (logits[..., k] for k in range(logits.shape[-1]) if k != c)
    return np.asarray(logits[..., c] - reduce(np.logaddexp, others))


def with_first_class(others: np.ndarray, first: np.ndarray | float) -> np.ndarray:
    """Add the first class to figures by switch, other class and row; the class axis goes last."""
    whole = np.empty((others.shape[1] + 1, len(others), others.shape[2]))
    whole[0], whole[1:] = first, others.transpose(1, 0, 2)
    return whole.transpose(1, 2, 0)


def switched_shares(
    predictor: Predictor, values: np.ndarray, others: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Return a forest's mean votes by switch, row and class, as ``LogOdds.switched`` describes."""
    votes = predictor.switched_votes(values, column_switches(columns, others))
    votes /= predictor.forest.n_trees
    return with_first_class(votes, np.maximum(1 - votes.sum(axis=1), 0.0))


class ForestLogOdds:
    """A forest, and a function from its mean votes, with the classes last, to the log-odds."""

    def __init__(self, predictor: Predictor, link: Callable[[np.ndarray], np.ndarray]) -> None:
        self.predictor, self.link = predictor, link
        self.columns = predictor.columns
        # A few trees are quick to score, and their log-odds jump, which makes a sample noisy.
        self.first_rounds = max(MOST_FIRST_ROUNDS // -(-predictor.forest.n_trees // 5), 1)

    def at(self, rows: np.ndarray) -> np.ndarray:
        return self.link(self.predictor.mean_votes(Matrix.of(rows)))

    def switched(self, values: np.ndarray, others: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.link(switched_shares(self.predictor, values, others, columns))


class FunctionLogOdds(NamedTuple):
    """Any function from encoded rows to log-odds. It is called on whole rows, many at a time."""

    at: Callable[[np.ndarray], np.ndarray]
    columns: np.ndarray
    first_rounds: int = 1

    def switched(self, values: np.ndarray, others: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Score only the switches that change a value."""
        own, other = values[columns], others[columns]
        switches, rows = np.nonzero((own != other) & ~(np.isnan(own) & np.isnan(other)))
        result = np.tile(self.at(values.T), (1 + len(columns), 1))
        step = max(CELLS_AT_ONCE // len(values), 1)
        for first in range(0, len(rows), step):
            s, r = switches[first : first + step], rows[first : first + step]
            changed = values.T[r]
            changed[np.arange(len(r)), columns[s]] = other[s, r]
            result[1 + s, r] = self.at(changed)
        return result
