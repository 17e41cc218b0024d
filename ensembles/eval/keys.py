"""Fingerprints of everything that a stored fold depends on: data, folds, model and code."""

import ast
import contextlib
import hashlib
import importlib.metadata
import importlib.util
import inspect
import pickle
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

_ROOT = Path(__file__).parents[2]
_OURS = ("trees", "ensembles")
_NOT_MODELS = ("datasets", "eval", "shell")  # data and scoring have fingerprints of their own
_LIBRARIES = ("rootguided", "numpy", "scipy", "pandas", "scikit-learn", "imbalanced-learn", "numba")
# The code that stands between any model, a peer included, and its scores.
_SCORING = (
    "trees/data/schema.py",
    *(f"ensembles/eval/{n}.py" for n in ("metrics", "peers", "protocol", "tasks")),
)


def digest(*parts: Any) -> str:
    """Return a fingerprint of plain values, arrays and estimators."""
    return joblib.hash(parts, hash_name="sha1")[:24]


def data_key(X: Any) -> str:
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


def model_key(estimator: Any, module: str | None = None) -> str:
    """Return a fingerprint of the settings and the code of ``estimator``, which ``module`` made.

    Where the code cannot be seen, as for a lambda or a notebook's class, the key is new each time.
    """
    try:
        code = code_key(modules_behind(estimator) | {module or "builtins"})
        return digest(estimator, code, _scoring_code(), versions())
    except (pickle.PicklingError, AttributeError, TypeError, OSError, SyntaxError):
        return uuid.uuid4().hex


def modules_behind(estimator: Any) -> frozenset[str]:
    """Return the modules that define ``estimator`` and all that its parameters hold."""
    return frozenset(_modules_of(estimator))


def code_key(modules: frozenset[str]) -> str:
    """Return a fingerprint of the code of ``modules``."""
    code: dict[str, str] = {}
    for name in sorted(modules):
        _trace(name, code)
    return digest(sorted(code.items()))


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries under every model."""
    found = {"python": sys.version.split()[0]}
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def library_versions(estimator: Any) -> dict[str, str]:
    """Return the versions of the libraries that ``estimator`` comes from."""
    packages = (name.partition(".")[0] for name in _modules_of(estimator))
    return {name: version for package in packages for name, version in _providers(package)}


@cache
def installation() -> str:
    """Return a fingerprint that two machines share only if they would give the same scores."""
    return digest(_our_models(), _scoring_code(), {**versions(), "python": sys.version_info[:2]})


def _modules_of(value: Any) -> Iterator[str]:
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


def _trace(name: str, code: dict[str, str]) -> None:
    """Add a module to ``code``: a library by its version, a user's file with its imports."""
    package = name.partition(".")[0]
    if name in code or package in sys.stdlib_module_names or name == "ensembles.eval.peers":
        return
    if package in _OURS:
        code[package] = _our_models()
        return
    path = _source(name)
    if name == "__main__" and path is None:
        raise OSError("code typed into an interpreter has no file")
    if path is None:
        return
    content = path.read_bytes()
    providers = _providers(package)
    code[name] = hashlib.sha256(content).hexdigest() + repr(providers)
    installed = any(path.is_relative_to(sysconfig.get_path(k)) for k in ("purelib", "platlib"))
    if path.suffix == ".py" and not (providers and installed):
        home = name if path.stem == "__init__" else name.rpartition(".")[0]
        for imported in _imports(content, home):
            _trace(imported, code)


def _source(name: str) -> Path | None:
    if name == "__main__":
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        try:
            origin = getattr(importlib.util.find_spec(name), "origin", None)
        except (ImportError, ValueError):  # a name in a module, or a module that is optional
            origin = None
    return Path(origin) if origin else None


def _imports(source: bytes, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


_distributions = cache(importlib.metadata.packages_distributions)


@cache
def _providers(package: str) -> list[tuple[str, str]]:
    names = sorted(set(_distributions().get(package, ())))
    return [(name, importlib.metadata.version(name)) for name in names]


@cache
def _our_models() -> str:
    paths = [path for package in _OURS for path in (_ROOT / package).rglob("*.py")]
    others = [_ROOT / "ensembles" / name for name in _NOT_MODELS]
    models = [path for path in paths if not any(map(path.is_relative_to, others))]
    return digest([path.read_text("utf-8") for path in sorted(models)])


@cache
def _scoring_code() -> str:
    return digest([(_ROOT / name).read_text("utf-8") for name in _SCORING])
