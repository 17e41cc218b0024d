"""Encoded rows as plain numbers, for samplers and models that take neither text nor gaps."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

MAX_INDICATORS = 100  # for one column, so that 10,000 levels cannot exhaust the memory


class NumericEncoder(NamedTuple):
    """Gaps take the column's median, and text becomes an indicator for each common level."""

    medians: np.ndarray
    levels: dict[int, np.ndarray]  # the codes that have an indicator, by text column

    @classmethod
    def learn(cls, values: np.ndarray, is_text: np.ndarray) -> Self:
        """Learn the medians and the levels. No label is read."""
        frame = pd.DataFrame(values)
        levels = {
            int(j): frame[j].value_counts(sort=False).nlargest(MAX_INDICATORS).index.to_numpy()
            for j in np.flatnonzero(is_text)
        }
        return cls(frame.median().fillna(0.0).to_numpy(), levels)

    def expand(self, values: np.ndarray) -> np.ndarray:
        """Return the numbers, then the indicators."""
        filled = np.where(np.isnan(values), self.medians, values)
        indicators = [values[:, [j]] == codes for j, codes in self.levels.items()]
        return np.hstack([np.delete(filled, list(self.levels), axis=1), *indicators])

    def contract(self, expanded: np.ndarray) -> np.ndarray:
        """Return synthetic rows in the encoding, each with the levels that it is nearest to."""
        values = np.full((len(expanded), len(self.medians)), np.nan)
        numeric = np.delete(np.arange(len(self.medians)), list(self.levels))
        values[:, numeric] = expanded[:, : len(numeric)]
        at = len(numeric)
        for j, codes in self.levels.items():
            block = expanded[:, at : at + len(codes)]
            at += len(codes)
            if len(codes):
                values[:, j] = np.where(block.max(axis=1) > 0, codes[block.argmax(axis=1)], np.nan)
        return values
