"""From what the user asked for to tables and models that are ready to run."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ensembles.datasets import Dataset
from ensembles.eval import keys
from ensembles.eval.folds import make_folds
from ensembles.eval.models import (
    DEFAULT_MODELS,
    OUR_MODELS,
    PEERS,
    RELATIONAL_MODELS,
    make_model,
    seeded,
)
from ensembles.eval.peers import Encoded
from ensembles.eval.protocol import Protocol
from ensembles.eval.tasks import Model, Table

# Fundus photographs come with a second set: their mean colour alone.
CONTROL_SUFFIX = "-mean-colour"

Models = str | Iterable[Any] | Mapping[str, Any]


class Entry(NamedTuple):
    """A data set with its folds, and its row of ``Comparison.datasets``."""

    table: Table
    facts: dict[str, Any]


def plan_models(models: Models | None, seed: int) -> dict[str, Model]:
    """Return each model under its name. An estimator without one takes its class's."""
    if models is None:
        models = DEFAULT_MODELS
    elif isinstance(models, str):
        models = [name.strip() for name in models.split(",") if name.strip()]
    elif hasattr(models, "fit"):
        models = [models]
    if not isinstance(models, Mapping):
        models = _named(models)
    if not models:
        raise ValueError("Name at least one model.")
    return {str(name): _model(model, seed) for name, model in models.items()}


def plan_data(
    loaders: Mapping[str, Callable[[], Dataset]], protocol: Protocol, say: Callable[[str], None]
) -> tuple[dict[str, Entry], dict[str, str]]:
    """Return the data sets that can be scored, and for each of the others the reason."""
    entries, unread = {}, {}
    for name, load in loaders.items():
        try:
            data = load()
            entries[name], notes = _entry(data, protocol)
        except (ValueError, OSError) as error:  # a missing extra ends the run, with its hint
            if len(loaders) == 1:
                raise
            unread[name] = str(error)
            say(f"{name} cannot be scored: {error}")
        else:
            stem = name.removesuffix(CONTROL_SUFFIX)
            entries[name].facts["control"] = stem != name and stem in entries
            say("\n  ".join([data.describe().rstrip(), *notes]))
    if not entries:
        raise ValueError(f"None of the {len(loaders)} data sets can be scored.")
    return entries, unread


def takes(name: str, table: Table) -> bool:
    """Tell whether the model called ``name`` may take this kind of data."""
    tabular_only = name in (*OUR_MODELS, *PEERS) and name not in RELATIONAL_MODELS
    return isinstance(table.X, pd.DataFrame) or not tabular_only


def _named(models: Iterable[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for model in models:
        if isinstance(model, str):
            name = model if ":" in model else model.lower()
            named[name] = name
        else:
            name = stem = getattr(model, "__name__", type(model).__name__)
            while name in named:
                name = f"{stem}-{sum(taken.startswith(stem) for taken in named) + 1}"
            named[name] = model
    return named


def _model(model: Any, seed: int) -> Model:
    module = None
    if isinstance(model, str):
        module = model.rpartition(":")[0]
        estimator = make_model(model, seed)
    else:
        estimator = seeded(model() if inspect.isclass(model) else model, seed)
    if not (hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
        raise ValueError(f"{model} has neither predict_proba nor decision_function.")
    packages = {name.partition(".")[0] for name in keys.modules_behind(estimator)}
    origin = "ours" if packages & {"trees", "ensembles"} else "user"
    return Model(
        keys.model_key(estimator, module),
        estimator,
        "peer" if isinstance(estimator, Encoded) else origin,
    )


def _without_weightless_rows(data: Dataset, kept: np.ndarray) -> Dataset:
    columns = {name: getattr(data, name) for name in ("X", "y", "groups", "time", "weights")}
    return replace(data, **{k: v.take(kept) for k, v in columns.items() if v is not None})


def _entry(data: Dataset, protocol: Protocol) -> tuple[Entry, list[str]]:
    if data.weights is not None and not data.weights.all():
        data = _without_weightless_rows(data, np.flatnonzero(data.weights))
    codes, classes = pd.factorize(data.y, sort=True)
    classes = np.asarray(classes.tolist())  # labels held as objects would puzzle scikit-learn
    positive = None if data.positive is None else classes.tolist().index(data.positive)
    folds, notes = make_folds(data, protocol)
    key = keys.digest(
        keys.data_key(data.X), repr(classes.tolist()), codes, positive, data.groups, data.weights,
        [fold.roles for fold in folds],
    )  # fmt: skip
    facts = {
        "rows": len(codes),
        "columns": data.X.shape[1] if isinstance(data.X, pd.DataFrame) else None,
        "classes": len(classes),
        "positive": None if positive is None else str(data.positive),
        "positive_share": np.nan if positive is None else (codes == positive).mean(),
        "repeated_share": data.repeated_share,
        "folds": len(folds),
        "forward": data.time is not None,
        "notes": " ".join([*data.notes, *notes]),
    }
    return Entry(
        Table(key, data.X, classes, codes, positive, data.groups, data.weights, folds), facts
    ), notes
