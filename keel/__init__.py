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
    """List the bundled sets.

    Returns
    -------
    list of str
        Their names, sorted.

    Examples
    --------
    >>> import keel
    >>> len(keel.names()), "iris0" in keel.names()
    (100, True)
    """
    return sorted(file.stem for file in _FOLDER.glob("*.dat"))


def path(name: str) -> Path:
    """Find the file of a bundled set.

    Parameters
    ----------
    name : str
        One of ``keel.names()``.

    Returns
    -------
    Path
        Its .dat file.

    Examples
    --------
    >>> import keel
    >>> keel.path("iris0").name
    'iris0.dat'
    """
    if name not in names():
        raise ValueError(f"No bundled set is called {name!r}; keel.names() lists them.")
    return _FOLDER / f"{name}.dat"


def load(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Read a bundled set.

    Parameters
    ----------
    name : str
        One of ``keel.names()``.

    Returns
    -------
    X : DataFrame of shape (n_rows, n_attributes)
        The attributes. Nominal ones are categorical.
    y : Series of shape (n_rows,)
        The labels, "positive" and "negative".

    Examples
    --------
    >>> import keel
    >>> X, y = keel.load("iris0")
    >>> X.shape, int((y == "positive").sum())
    ((150, 4), 50)
    """
    return read(path(name))


def read(file: str | os.PathLike[str]) -> tuple[pd.DataFrame, pd.Series]:
    """Read the attributes and the labels of a KEEL or ARFF file.

    A file with row weights gives a warning, since only ``parse`` returns them.

    Parameters
    ----------
    file : str or path-like
        A .dat or .arff file.

    Returns
    -------
    X : DataFrame of shape (n_rows, n_attributes)
        The attributes. Nominal ones are categorical, with their declared levels, and missing
        values are NaN.
    y : Series of shape (n_rows,)
        The labels.

    Raises
    ------
    FormatError
        If the file is not valid KEEL or ARFF.

    Examples
    --------
    >>> import keel
    >>> X, y = keel.read(keel.path("iris0"))
    >>> X.columns[0], len(y)
    ('SepalLength', 150)
    """
    relation = parse(file)
    if relation.weights is not None:
        warnings.warn(
            f"{file} has row weights: pass keel.parse(file).weights as sample_weight.", stacklevel=2
        )
    return relation.frame[list(relation.inputs)], relation.frame[relation.target]
