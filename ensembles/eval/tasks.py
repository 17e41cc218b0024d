"""The unit of work: one model on one fold of one table."""

from __future__ import annotations

import contextlib
import time
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from ensembles.eval.folds import TEST, TRAIN, Fold
from ensembles.eval.metrics import score_fold
from ensembles.eval.peers import Encoded

_prepared: set[tuple[str, type]] = set()


@dataclass(frozen=True)
class Table:
    """A data set and its folds: what travels to a worker, once."""

    key: str
    X: Any
    classes: np.ndarray
    codes: np.ndarray
    positive: int | None
    groups: np.ndarray | None
    weights: np.ndarray | None
    folds: list[Fold]


class Model(NamedTuple):
    """An unfitted estimator. ``origin`` is "ours", "peer" or "user"."""

    key: str
    estimator: Any
    origin: str


class Outcome(NamedTuple):
    """A fold's figures and curves, or why there are none."""

    values: dict[str, float]
    curves: bytes
    error: str | None = None


class Task(NamedTuple):
    """One model on the ``split``-th fold of the table whose key is ``table``."""

    table: str
    model: Model
    split: int

    @property
    def key(self) -> str:
        """What the outcome is stored under."""
        return f"{self.table} {self.model.key} {self.split}"

    def prepare(self, table: Table) -> None:
        """Do once in each process what no fold's timing should include."""
        kind = (self.model.key, type(table.X))
        if kind not in _prepared:
            if self.model.origin != "user":
                _rehearse(self.model.estimator, table)
            threadpool_limits(1)  # only now has the model loaded its libraries
            _prepared.add(kind)

    def run(self, table: Table) -> Outcome:
        """Fit and score. A failure is an outcome too, so that the run goes on."""
        self.prepare(table)
        try:
            return _evaluate(self.model.estimator, table, table.folds[self.split].roles)
        except (Exception, SystemExit) as error:
            return failure(f"{type(error).__name__}: {error}")


def failure(reason: str) -> Outcome:
    """Return the outcome of a fold that has no score."""
    return Outcome({}, b"", " ".join(reason.split())[:500])


def _evaluate(estimator: Any, table: Table, roles: np.ndarray) -> Outcome:
    train, test = np.flatnonzero(roles == TRAIN), np.flatnonzero(roles == TEST)
    X_train, X_test = _rows(table.X, train), _rows(table.X, test)
    y_train = table.classes[table.codes[train]]
    model = clone(estimator)
    if table.positive is not None and model.get_params(deep=False).get("pos_label", 0) is None:
        model.set_params(pos_label=table.classes[table.positive])
    extra = {}
    if table.groups is not None and has_fit_parameter(model, "groups"):
        extra["groups"] = table.groups[train]
    weights = np.ones(len(test))
    if table.weights is not None:
        extra["sample_weight"], weights = table.weights[train], table.weights[test]
    is_risk = hasattr(model, "predict_proba")

    cpu_start, start = time.process_time(), time.perf_counter()
    model.fit(X_train, y_train, **extra)
    fitted, fit_encoding = time.perf_counter(), getattr(model, "encode_seconds_", 0.0)
    output = model.predict_proba(X_test) if is_risk else model.decision_function(X_test)
    end, cpu_end = time.perf_counter(), time.process_time()
    encoding = getattr(model, "encode_seconds_", 0.0)

    scores = _by_class(output, _codes(model.classes_, table), len(table.classes), is_risk)
    # Other models may decide by a threshold of their own.
    plain = isinstance(model, Encoded)
    decided = scores.argmax(axis=1) if plain else _codes(model.predict(X_test), table)
    values, curves = score_fold(
        table.codes[test], weights, decided, scores, table.positive, is_risk
    )
    values |= {
        "fit_seconds": fitted - start - fit_encoding,
        "predict_seconds": end - fitted - (encoding - fit_encoding),
        "encode_seconds": encoding,
        "cpu_seconds": max(cpu_end - cpu_start - encoding, 0.0),
    }
    if hasattr(model, "used_attributes_"):
        values["attributes_used"] = len(model.used_attributes_)
    return Outcome(values, curves.tobytes())


def _rows(X: Any, rows: np.ndarray) -> Any:
    return X.take(rows) if isinstance(X, pd.DataFrame) else X[rows]


def _codes(labels: Any, table: Table) -> np.ndarray:
    code_of = {label: code for code, label in enumerate(table.classes.tolist())}
    try:
        return np.array([code_of[label] for label in np.ravel(labels).tolist()])
    except KeyError as error:
        raise ValueError(f"the model gave {error}, which is not one of the classes") from None


def _by_class(output: Any, known: np.ndarray, n_classes: int, is_risk: bool) -> np.ndarray:
    """Return a column for every class: one that the training rows lacked ranks last."""
    output = np.asarray(output, dtype=float)
    if not np.isfinite(output).all():
        raise ValueError("the model's scores hold NaN or infinity")
    if output.ndim == 1:
        output = np.column_stack([1 - output if is_risk else -output, output])
    scores = np.full((len(output), n_classes), 0.0 if is_risk else output.min())
    scores[:, known] = output
    return scores


def _rehearse(estimator: Any, table: Table) -> None:
    """Fit on a few rows, which imports the model's libraries and compiles or loads its kernels."""
    if isinstance(table.X, pd.DataFrame):
        numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
        y = (numbers["a"] > 0.4).to_numpy()
        samples = [numbers, numbers.assign(c=pd.Categorical(["u", "v", None] * 20))]
    else:
        rows = np.concatenate([np.flatnonzero(table.codes == code)[:10] for code in (0, 1)])
        samples, y = [table.X[rows]], table.codes[rows]
    # Whatever is wrong with the model will show, and be reported, on its real folds.
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        for X in samples:
            model = clone(estimator).fit(X, y)
            model.predict_proba(X)
            model.predict(X)
