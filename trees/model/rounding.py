"""Keeping a value on its side of a threshold when it changes between 32 and 64 bits.

C4.5 cuts at a training value. In the other precision that very value may lie just above the cut.
"""

import numpy as np

from trees.engine.tree import CUT, Forest


class CutValues:
    """A forest's fractional thresholds. A whole number, such as a time in seconds, is exact."""

    def __init__(self, forest: Forest) -> None:
        cuts = forest.nodes[(forest.nodes["kind"] == CUT)]
        cuts = cuts[cuts["threshold"] != np.floor(cuts["threshold"])]
        self.columns, places = np.unique(cuts["column"], return_inverse=True)
        keys = _keys(cuts["threshold"].astype(np.float32), places)
        order = np.lexsort([cuts["threshold"], keys])
        self.keys, self.thresholds = keys[order], cuts["threshold"][order]

    def restore(self, values: np.ndarray) -> np.ndarray:
        """Return the rows with each value that is a threshold in the other precision set to it."""
        given = values[:, self.columns]
        with np.errstate(over="ignore"):
            rounded = given.astype(np.float32)
        keys = _keys(rounded, np.arange(len(self.columns)))
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        cut = self.thresholds[at]
        moved = (self.keys[at] == keys) & (given > cut) & ((given == rounded) | (cut == rounded))
        if not moved.any():
            return values
        restored = values.astype(np.float64)
        restored[:, self.columns] = np.where(moved, cut, given)
        return restored


def _keys(rounded: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return one integer for each pair of a 32-bit value and its column's place."""
    return np.asarray(rounded.view(np.uint32) + (places.astype(np.int64) << 32))
