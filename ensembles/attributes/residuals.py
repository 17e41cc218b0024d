"""A model's held-out residuals, which give constructed attributes their fitness."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from ensembles.decision.splits import InnerSplits
from trees.data.training import Training


class HeldOutRisks(NamedTuple):
    """The scored rows' risks of one class, and whether it happened."""

    values: np.ndarray  # of the whole table
    rows: np.ndarray
    weights: np.ndarray
    folds: np.ndarray
    risks: np.ndarray
    happened: np.ndarray
    usable: np.ndarray  # whether each split may learn from each fold

    @classmethod
    def of(cls, logits: np.ndarray, training: Training, inner: InnerSplits) -> Self:
        """Take the class that is predicted worst, among all but the commonest."""
        (rows, weights), risks = inner.scored, softmax(logits, axis=1)
        happened = training.labels[rows, None] == np.arange(risks.shape[1])
        errors = weights @ (happened - risks) ** 2
        errors[happened.sum(axis=0).argmax()] = -1
        c, folds = errors.argmax(), inner.folds[rows].astype(np.uint8)
        return cls(training.values, rows, weights, folds, risks[:, c], happened[:, c], inner.usable)

    @property
    def residuals(self) -> np.ndarray:
        """Each row's weighted residual."""
        return np.asarray(self.weights * (self.happened - self.risks))

    @property
    def variances(self) -> np.ndarray:
        """The residuals' variances, as the mean of what the model expects and what is seen.

        Either alone would make a few rows with one rare row, or with none, look significant.
        """
        return np.asarray((self.weights**2 * self.risks * (1 - self.risks) + self.residuals**2) / 2)

    def column(self, j: int) -> np.ndarray:
        """Return one column of these rows."""
        return self.values[self.rows, j]

    def sample(self, most: int, rng: np.random.Generator) -> Self:
        """Return about ``most`` rows in random order, drawn by their residuals and reweighted."""
        size, rate = np.abs(self.residuals) + 1e-12, 1.0
        for _ in range(6):  # some chances are capped, which leaves more for the others
            rate *= most / np.minimum(rate * size, 1.0).sum()
        chances = np.minimum(rate * size, 1.0) if len(size) > most else np.ones(len(size))
        drawn = rng.permutation(np.flatnonzero(rng.random(len(size)) < chances))
        return self._replace(
            rows=self.rows[drawn],
            weights=self.weights[drawn] / chances[drawn],
            folds=self.folds[drawn],
            risks=self.risks[drawn],
            happened=self.happened[drawn],
        )
