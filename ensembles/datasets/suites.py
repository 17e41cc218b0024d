"""The bundled suites."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import keel

SUITES = {"keel": Path(keel.__file__).parent, "uci": Path(__file__).parent / "uci"}


def is_bundled(X: pd.DataFrame, y: np.ndarray) -> bool:
    """Tell whether a table has the very rows of a bundled set, under whatever names.

    The literature scores those sets on plain folds, and our figures must be comparable.
    """
    for file in _files_by_length().get(len(X), []):
        theirs, labels = keel.read(file)
        if np.array_equal(_pattern(X, y), _pattern(theirs, labels.to_numpy())):
            return True
    return False


def _pattern(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Return which cells of each column are equal, which no spelling or type changes."""
    return np.array([pd.factorize(column)[0] for column in (*(X[name] for name in X), y)])


@cache
def _files_by_length() -> dict[int, list[Path]]:
    files: dict[int, list[Path]] = {}
    for folder in SUITES.values():
        for file in [*folder.glob("*.dat"), *folder.glob("*.arff")]:
            starts = [line.lstrip()[:1] for line in file.read_bytes().splitlines()]
            files.setdefault(sum(start not in b"@%" for start in starts), []).append(file)
    return files
