"""Fingerprints of everything that a stored fold depends on: data, folds, model and code."""

import contextlib
import importlib.metadata
import inspect
import pickle
import sys
import uuid
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import joblib
import pandas as pd
from sklearn.base import BaseEstimator

from ensembles.datasets import Dataset
from ensembles.eval.run.imports import OUR_PACKAGES, distribution_versions, imported_files

_ROOT = Path(__file__).parents[3]
_LIBRARIES = ("rootguided", "numpy", "scipy", "pandas", "scikit-learn", "imbalanced-learn", "numba")
# The code that stands between any model, a peer included, and its scores.
_SCORING = (
    "trees/data",
    "ensembles/eval/logistic.py",
    "ensembles/eval/metrics",
    "ensembles/eval/run",
    "ensembles/eval/peers.py",
)
# Data and scoring have fingerprints of their own.
_NOT_MODELS = ("ensembles/datasets", "ensembles/eval", "ensembles/shell")


def digest(*parts: object) -> str:
    """Return a fingerprint of plain values, arrays and estimators."""
    return joblib.hash(parts, hash_name="sha1")[:24]


def data_key(X: object) -> str:
    """Return a fingerprint of a table's content, whatever its layout in memory."""
    if not isinstance(X, pd.DataFrame):
        return digest(X)
    columns = [
        (repr(name), str(dtype), repr(list(getattr(dtype, "categories", ()))))
        for name, dtype in X.dtypes.items()
    ]
    try:
        rows = pd.util.hash_pandas_object(X, index=False)
    except TypeError:  # cells that cannot be hashed, such as lists
        rows = pd.util.hash_pandas_object(X.map(repr), index=False)
    return digest(columns, rows.to_numpy())


def report_key(data: Dataset) -> str:
    """Return a fingerprint of the columns that change a report, but no fold."""
    return digest([data_key(pd.DataFrame(c)) for c in (data.by, data.amount) if c is not None])


def model_key(estimator: BaseEstimator, module: str | None = None) -> str:
    """Return a fingerprint of the settings and the code of ``estimator``, which ``module`` made.

    Where the code cannot be seen, as for a lambda or a notebook's class, the key is new each time.
    """
    try:
        code = code_key(modules_behind(estimator) | {module or "builtins"})
        return digest(estimator, code, _scoring_code(), versions())
    except (pickle.PicklingError, AttributeError, TypeError, OSError, SyntaxError, RecursionError):
        return uuid.uuid4().hex


def modules_behind(value: object) -> frozenset[str]:
    """Return the modules that define an estimator and all that its parameters hold."""
    return frozenset(_modules_of(value))


def any_ours(modules: Iterable[str]) -> bool:
    """Tell whether any of ``modules`` belongs to this project."""
    return any(name.partition(".")[0] in OUR_PACKAGES for name in modules)


def code_key(modules: frozenset[str]) -> str:
    """Return a fingerprint of the code of ``modules``, and of all that they import."""
    files = imported_files(modules - {"ensembles.eval.peers"})  # that is part of the scoring code
    code = [
        (name, digest(Path(file).read_bytes()), distribution_versions(name))
        for name, file in sorted(files.items())
        if file
    ]
    return digest(repr(code), _our_models() if any_ours(files) else None)


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries under every model."""
    found = {"python": sys.version.split()[0]}
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def library_versions(estimators: list[BaseEstimator]) -> dict[str, str]:
    """Return the versions of the libraries that ``estimators`` come from."""
    found = map(distribution_versions, _modules_of(estimators))
    return {name: version for each in found for name, version in each.items()}


@cache
def installation() -> str:
    """Return a fingerprint that two machines share only if they would give the same scores."""
    return digest(_our_models(), _scoring_code(), {**versions(), "python": sys.version_info[:2]})


def _modules_of(value: object) -> Iterator[str]:
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _modules_of(item)
    elif inspect.isclass(value) or inspect.isroutine(value):
        yield getattr(value, "__module__", None) or "builtins"
    else:
        yield from (cls.__module__ for cls in type(value).__mro__)
        if hasattr(value, "get_params"):
            yield from _modules_of(value.get_params(deep=False))
        elif hasattr(value, "func"):  # functools.partial
            yield from _modules_of(value.func)


@cache
def _our_models() -> str:
    return _source_key(OUR_PACKAGES, excluded=_NOT_MODELS)


@cache
def _scoring_code() -> str:
    return _source_key(_SCORING)


def _source_key(places: Iterable[str], excluded: Iterable[str] = ()) -> str:
    """Return a fingerprint of some of our files and folders, with all their subfolders."""
    paths = [_ROOT / place for place in places]
    files = [file for path in paths for file in sorted(path.rglob("*.py")) or [path]]
    kept = [file for file in files if not any(file.is_relative_to(_ROOT / e) for e in excluded)]
    try:
        return digest([file.read_text("utf-8") for file in kept])
    except OSError as error:  # model_key would take an OSError for a user's hidden code
        raise ImportError(f"Cannot read {error.filename}: install the project again.") from error
