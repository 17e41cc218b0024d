"""Predictions for training rows by members that those rows neither grew nor chose."""

from typing import NamedTuple, Self

import numpy as np

from trees.data.training import Training


class ScoredRows(NamedTuple):
    """The rows that have a held-out vote, with their labels, and weights that count rows."""

    votes: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    n_voters: np.ndarray


class VoteTally(NamedTuple):
    """Some members' summed votes (a row for each class), and how many voted on each row."""

    sums: np.ndarray
    n_voters: np.ndarray

    @classmethod
    def empty(cls, n_classes: int, n_rows: int) -> Self:
        """Return a tally without a vote."""
        return cls(np.zeros((n_classes, n_rows)), np.zeros(n_rows))

    def add(self, rows: np.ndarray | slice, sums: np.ndarray, n_voters: np.ndarray | float) -> None:
        """Count the summed votes of ``n_voters`` more members on some rows."""
        for own, added in zip(self.sums, sums, strict=True):
            own[rows] += added
        self.n_voters[rows] += n_voters

    def scored_rows(self, training: Training, among: np.ndarray | None = None) -> ScoredRows:
        """Return the mean votes on the rows that have any, or on those of a mask.

        Rare rows are in more bags, so fewer are held out, and the weights make up for that. Where
        rows are held out for being later, they keep the prevalence of the later rows.
        """
        among = self.n_voters > 0 if among is None else among
        rows = slice(None) if among.all() else np.flatnonzero(among)
        labels, weights = training.labels[rows], training.weights[rows]
        if len(labels) < len(self.n_voters):
            weights = (
                weights * training.tested_totals[labels] / np.bincount(labels, weights)[labels]
            )
        n_voters = self.n_voters[rows]
        unit = weights.mean() if len(weights) else 1.0
        return ScoredRows((self.sums[:, rows] / n_voters).T, labels, weights / unit, n_voters)


class HeldOut(NamedTuple):
    """An ensemble's held-out votes, aligned with the training rows.

    A held-out row has fewer voters than the ``n_members`` that a new row gets, so its vote is
    noisier, by an amount that goes with 1 / voters. ``half`` holds the votes of half of each row's
    voters, unless none are lacking. A figure can then be extrapolated to the whole ensemble.
    """

    full: VoteTally
    half: VoteTally | None
    n_members: int


def extrapolation(full: ScoredRows, half: ScoredRows, n_members: int) -> float:
    """Return the step from all held-out voters to the ensemble, in steps from half of them."""
    noise, half_noise = (float(np.mean(1 / rows.n_voters)) for rows in (full, half))
    return (noise - 1 / n_members) / max(half_noise - noise, noise / 2)
