"""Models as zip files of JSON and plain arrays. Opening one runs no code from it."""

import io
import json
import math
import os
import zipfile
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ensembles.files import atomic_write
from trees.estimators.base import Classifier

FORMAT = "rootguided model"
FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_JSON_BYTES = 256 * 2**20

# The only modules whose classes a file can name. Ours may be fitted; the others are settings.
_OURS = ("trees", "ensembles")
_SETTINGS = (
    *("imblearn.over_sampling", "imblearn.under_sampling", "imblearn.combine"),
    *("sklearn.neighbors", "sklearn.cluster", "sklearn.svm", "sklearn.preprocessing"),
)


class ModelFileError(ValueError):
    """A file is not a whole model that this version can read."""


def save(model: Classifier, path: str | os.PathLike[str]) -> None:
    """Write a fitted model. A file at ``path`` is replaced only once the new one is whole.

    Parameters
    ----------
    model : classifier
        Any fitted classifier of this package, unless its members are from another library.
    path : str or path
        The file to write, such as ``model.zip``.

    Examples
    --------
    >>> import keel
    >>> from ensembles import EATClassifier, load, save
    >>> save(EATClassifier().fit(*keel.load("iris0")), "model.zip")
    >>> load("model.zip")
    EATClassifier()
    """
    if not isinstance(model, Classifier):
        raise ValueError(
            f"Only this package's estimators can be saved, not {type(model).__name__}."
        )
    model._fitted_state()  # raises if it is not fitted
    arrays: list[np.ndarray] = []
    header = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": _release()}
    text = json.dumps(header | {"model": _pack(model, arrays)}, allow_nan=False)
    if (
        len(text) > MAX_JSON_BYTES
        or len(text) + sum(a.nbytes + 512 for a in arrays) > MAX_UNPACKED_BYTES
    ):
        raise ValueError(
            f"The model is over the limit of {MAX_UNPACKED_BYTES >> 30} GB for a file."
        )
    with (
        atomic_write(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr("model.json", text)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Classifier:
    """Read a model that ``save`` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path
        The file to read.

    Returns
    -------
    model : classifier
        It predicts what the saved model did.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a model, or has a newer format.
    """
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                model = _Reader(archive).unpack(_read_header(archive, path)["model"])
            model._fitted_state()
        except ModelFileError:
            raise
        except Exception as error:  # whatever a parser makes of damaged bytes
            raise ModelFileError(f"{path} is damaged, cut short or not a model: {error}") from error
    return model


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Tell whether a file is one that ``save`` wrote, and so may be replaced by another."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "model.json" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _release() -> str:
    try:
        return version("rootguided")
    except PackageNotFoundError:
        return "a checkout"


def _read_header(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> dict[str, Any]:
    entries = archive.infolist()
    if any(e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in entries):
        raise ValueError("it is compressed in an unknown way")
    if (
        sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES
        or archive.getinfo("model.json").file_size > MAX_JSON_BYTES
    ):
        raise ModelFileError(
            f"{path} unpacks to more than the limit for a model: {MAX_UNPACKED_BYTES >> 30} GB, "
            f"of which {MAX_JSON_BYTES >> 20} MB may be JSON."
        )
    header = json.loads(_read_entry(archive, "model.json"))
    if header["format"] != FORMAT or header["version"] < 1:
        raise ValueError("it is of another format")
    if header["version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {header['version']}, which is newer than the "
            f"{FORMAT_VERSION} that this release reads. Upgrade rootguided to open it."
        )
    return dict(header)


def _read_entry(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as entry:
        return entry.read(archive.getinfo(name).file_size)  # however much it would inflate to


def _pack(value: Any, arrays: list[np.ndarray]) -> Any:
    """Return ``value`` as JSON. What JSON lacks becomes an object with one key, its type."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, list | tuple | range):
        items = [_pack(item, arrays) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict):
        return {"dict": [[_pack(key, arrays), _pack(item, arrays)] for key, item in value.items()]}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # its state has moved on since the fit
    for module in (*_OURS, *_SETTINGS) if isinstance(value, BaseEstimator) else ():
        if getattr(import_module(module), type(value).__name__, None) is type(value):
            fitted = hasattr(value, "classes_")
            if fitted and module not in _OURS:
                break
            state = value._fitted_state() if fitted else None
            parts = module, type(value).__name__, value.get_params(deep=False), state
            return {"estimator": [_pack(part, arrays) for part in parts]}
    raise ValueError(
        f"The model holds a {type(value).__name__}, which cannot be saved without saving code. "
        "Use pickle or skops for it."
    )


class _Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.unread = set(archive.namelist())

    def unpack(self, value: Any) -> Any:
        """Undo ``_pack``."""
        if isinstance(value, list):
            return [self.unpack(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        readers: dict[str, Any] = {"float": float, "tuple": tuple, "dict": dict}
        readers |= {"array": self._array, "estimator": self._estimator}
        return readers[kind](self.unpack(content))

    def _array(self, number: int) -> np.ndarray:
        self.unread.remove(name := f"{number}.npy")  # or one entry could fill the memory
        stream = io.BytesIO(data := _read_entry(self.archive, name))
        np.lib.format.read_magic(stream)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
        cells = np.frombuffer(data, dtype, offset=stream.tell())  # refuses Python objects
        return cells.reshape(shape, order="F" if by_column else "C").copy()

    def _estimator(self, parts: list[Any]) -> Any:
        module, name, parameters, state = parts
        if module not in (_OURS if state is not None else _OURS + _SETTINGS):
            raise ValueError(f"it names the module {module!r}")
        if name not in import_module(module).__all__ or not issubclass(
            kind := getattr(import_module(module), name), BaseEstimator
        ):
            raise ValueError(f"it names the class {name!r}")
        estimator = kind(**parameters)
        if state is not None:
            estimator._restore(state)
        return estimator
