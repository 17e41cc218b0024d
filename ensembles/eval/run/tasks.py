"""The unit of work: one model on one fold of one data set."""

import contextlib
import time
import warnings
from collections.abc import Generator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from threadpoolctl import threadpool_limits

from ensembles.decision.classifier import decisions
from ensembles.eval.metrics.effects import inspect_columns
from ensembles.eval.metrics.predictions import (
    Prediction,
    class_codes,
    class_scores,
    judged_class,
    raw_output,
    recorded_warnings,
)
from ensembles.eval.metrics.scoring import calibration_slope, score_fold
from ensembles.eval.peers import Encoded
from ensembles.eval.run.fitting import RowFacts, configure, final_model, fit_arguments
from ensembles.eval.run.folds import Fold
from trees.data.schema import allow_unfamiliar
from trees.data.training import take_rows
from trees.logic import Examples
from trees.typing import State

_warmed_up: set[tuple[str, type]] = set()


class FoldedData(NamedTuple):
    """A data set and its folds: what travels to a worker, once. ``notes`` are on the folds.

    ``secret`` is a second fingerprint of the content, which no file holds.
    """

    name: str
    key: str
    secret: str
    X: pd.DataFrame | Examples
    classes: np.ndarray
    codes: np.ndarray
    positive: int | None
    groups: np.ndarray | None
    time: np.ndarray | None
    weights: np.ndarray | None
    screened: bool
    folds: list[Fold]
    notes: list[str]


class PlannedModel(NamedTuple):
    """An unfitted estimator. ``origin`` is "ours", "peer" or "user"."""

    name: str
    key: str
    estimator: BaseEstimator
    origin: str


class Outcome(NamedTuple):
    """A fold's figures, curves and predictions, or why there are none."""

    values: dict[str, float]
    curves: bytes
    error: str | None = None
    predictions: bytes = b""  # see ``Prediction.to_bytes``
    warnings: Sequence[str] = ()
    effects: Sequence[State] = ()  # see ``inspect_columns``


class Task(NamedTuple):
    """One model on the ``split``-th fold. If ``inspected``, its leading columns are found too."""

    data: FoldedData
    model: PlannedModel
    split: int
    inspected: bool = False

    @property
    def key(self) -> str:
        """What the outcome is stored under."""
        return f"{self.data.key} {self.model.key} {self.split}{' inspected' * self.inspected}"

    def run(self) -> Outcome:
        """Fit and score. A failure is an outcome too, so that the run goes on."""
        warm_up(self.model, self.data)
        try:
            # Another site or a later month may well hold new levels.
            with allow_unfamiliar(), recorded_warnings() as raised:
                outcome = _evaluate(self)
            return outcome._replace(warnings=[*raised, *outcome.warnings])
        except (Exception, SystemExit) as error:
            return failure(f"{type(error).__name__}: {error}")


Outcomes: TypeAlias = Generator[tuple[Task, Outcome], None, None]


def warm_up(model: PlannedModel, data: FoldedData) -> None:
    """Do once in each process what no fold's timing should include."""
    kind = (model.key, type(data.X))
    if kind not in _warmed_up:
        if model.origin != "user":
            _fit_on_few_rows(model.estimator, data)
        threadpool_limits(1)  # only now has the model loaded its libraries
        _warmed_up.add(kind)


def failure(reason: str) -> Outcome:
    """Return the outcome of a fold that has no score."""
    return Outcome({}, b"", " ".join(reason.split())[:500])


def _evaluate(task: Task) -> Outcome:
    data, fold = task.data, task.data.folds[task.split]
    train, test = fold.train(), fold.test()
    X_train, X_test = take_rows(data.X, train), take_rows(data.X, test)
    y_train = data.classes[data.codes[train]]
    model = clone(task.model.estimator)
    configure(model, None if data.positive is None else data.classes[data.positive], data.screened)
    known = (data.weights, data.groups, data.time)
    facts = RowFacts(*(None if each is None else each[train] for each in known))
    extra = fit_arguments(model, facts.usable(data.codes[train]))
    weights = np.ones(len(test)) if data.weights is None else data.weights[test]
    is_risk = hasattr(model, "predict_proba")

    cpu_start, start = time.process_time(), time.perf_counter()
    model.fit(X_train, y_train, **extra)
    fitted, fit_encoding = time.perf_counter(), getattr(model, "encode_seconds_", 0.0)
    output = raw_output(model, X_test)
    end, cpu_end = time.perf_counter(), time.process_time()
    encoding = getattr(model, "encode_seconds_", 0.0)

    scores = class_scores(model, output, data.classes)
    decided = class_codes(_decisions(model, X_test, output), data.classes)
    values, curves = score_fold(data.codes[test], weights, decided, scores, data.positive, is_risk)
    values |= {
        "fit_seconds": fitted - start - fit_encoding,
        "predict_seconds": end - fitted - (encoding - fit_encoding),
        "encode_seconds": encoding,
        "cpu_seconds": max(cpu_end - cpu_start - encoding, 0.0),
    }
    if is_risk and data.positive is not None:
        happened = data.codes[test] == data.positive
        values["calibration_slope"] = calibration_slope(happened, weights, scores[:, data.positive])
    if hasattr(model, "used_attributes_"):
        values["attributes_used"] = len(model.used_attributes_)
    effects: list[State] = []
    if task.inspected:
        judged = judged_class(data.codes, data.positive)
        happened = data.codes[test] == judged
        effects = inspect_columns(model, X_test, happened, weights, data.classes[judged], data.X)
    predictions = Prediction(scores, decided, is_risk).to_bytes(data.positive)
    notes = list(map(str, getattr(final_model(model), "notes_", ())))
    return Outcome(values, curves.tobytes(), None, predictions, notes, effects)


def _decisions(model: BaseEstimator, X: pd.DataFrame | Examples, output: np.ndarray) -> np.ndarray:
    """Return what ``predict`` does, without scoring the rows again where its rule is known."""
    if isinstance(model, Encoded):
        return model.classes_[output.argmax(axis=1)]
    return decisions(model, X, output)


def _fit_on_few_rows(estimator: BaseEstimator, data: FoldedData) -> None:
    """Have the model import its libraries, and compile or load its kernels."""
    if isinstance(data.X, pd.DataFrame):
        numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["a", "b"])
        y = (numbers["a"] > 0.4).to_numpy()
        samples = [numbers, numbers.assign(c=pd.Categorical(["u", "v", None] * 30))]
    else:
        rows = np.concatenate([np.flatnonzero(data.codes == code)[:10] for code in (0, 1)])
        samples, y = [data.X[rows]], data.codes[rows]
    # Whatever is wrong with the model will show, and be reported, on its real folds.
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        for X in samples:
            model = clone(estimator).fit(X, y)
            model.predict_proba(X)
            model.predict(X)
