"""Encoded rows as plain numbers, for samplers and members that take neither text nor gaps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trees.training import Training

MAX_INDICATORS = 100  # for one column; its rarer levels count as unknown


@dataclass(frozen=True)
class NumericView:
    """Gaps take the column's median, and text becomes an indicator for each common level."""

    medians: np.ndarray
    indicated: dict[int, np.ndarray]

    @classmethod
    def of(cls, training: Training) -> "NumericView":
        """Learn the medians and the levels. No label is read."""
        frame = pd.DataFrame(training.values)
        indicated = {
            int(j): frame[j].value_counts(sort=False).nlargest(MAX_INDICATORS).index.to_numpy()
            for j in np.flatnonzero(training.schema.n_levels)
        }
        return cls(frame.median().fillna(0.0).to_numpy(), indicated)

    def expand(self, values: np.ndarray) -> np.ndarray:
        """Return the numbers, then the indicators."""
        numbers = np.delete(np.where(np.isnan(values), self.medians, values), [*self.indicated], 1)
        return np.hstack(
            [numbers, *(values[:, [j]] == codes for j, codes in self.indicated.items())]
        )

    def contract(self, expanded: np.ndarray) -> np.ndarray:
        """Return made-up rows in the encoding, each with the levels that it is nearest to."""
        values = np.full((len(expanded), len(self.medians)), np.nan)
        at = len(self.medians) - len(self.indicated)
        values[:, np.delete(np.arange(len(self.medians)), [*self.indicated])] = expanded[:, :at]
        for j, codes in self.indicated.items():
            block, at = expanded[:, at : at + len(codes)], at + len(codes)
            if len(codes):
                values[:, j] = np.where(block.max(axis=1) > 0, codes[block.argmax(axis=1)], np.nan)
        return values
