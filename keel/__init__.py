"""The 100 two-class imbalanced sets of the KEEL repository, and a reader for .dat and .arff files.

The data is credited in CREDITS.md, in this folder.
"""

import os
import warnings
from pathlib import Path

import pandas as pd

from keel.reader import Relation, parse
from keel.syntax import FormatError

__all__ = ["FormatError", "Relation", "load", "names", "parse", "path", "read"]

_FOLDER = Path(__file__).parent


def names() -> list[str]:
    """Return the names of the bundled sets, sorted."""
    return sorted(file.stem for file in _FOLDER.glob("*.dat"))


def path(name: str) -> Path:
    """Return the file of a bundled set."""
    if name not in names():
        raise ValueError(f"No bundled set is called {name!r}; keel.names() lists them.")
    return _FOLDER / f"{name}.dat"


def load(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return the attributes and the labels of a bundled set."""
    return read(path(name))


def read(file: str | os.PathLike[str]) -> tuple[pd.DataFrame, pd.Series]:
    """Return the attributes and the labels of a KEEL or ARFF file.

    Nominal attributes are categorical, with their declared levels, and missing values are NaN.
    ``parse`` gives the same with the row weights, for which this pair has no place.
    """
    relation = parse(file)
    if relation.weights is not None:
        warnings.warn(
            f"{file} has row weights: pass keel.parse(file).weights as sample_weight.", stacklevel=2
        )
    labels = relation.frame[relation.target]
    return relation.frame[list(relation.inputs)], labels
