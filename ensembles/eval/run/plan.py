"""From what the user asked for to tasks that are ready to run."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ensembles.datasets import Dataset
from ensembles.datasets.fundus.photographs import CONTROL_SUFFIX
from ensembles.eval.metrics.names import DEFINED_ON_ONE_CLASS, METRICS
from ensembles.eval.models import (
    RELATIONAL_DEFAULT,
    RELATIONAL_MODELS,
    TABLE_MODELS,
    make_model,
    seeded,
)
from ensembles.eval.peers import Encoded
from ensembles.eval.protocol import Protocol
from ensembles.eval.run import keys
from ensembles.eval.run.fitting import takes
from ensembles.eval.run.folds import make_folds
from ensembles.eval.run.inputs import Loaders
from ensembles.eval.run.tasks import FoldedData, PlannedModel, Task
from trees.data.folds import is_mixed

MOST_DESCRIBED = 5  # more data sets than this are summed up, instead of described one by one
MOST_INSPECTED = 3  # the folds of a described set whose models are asked for their leading columns

Model: TypeAlias = str | BaseEstimator
Models: TypeAlias = Model | Iterable[Model] | Mapping[str, Model]


class Plan(NamedTuple):
    """The work of one comparison. ``datasets`` and ``unread`` are as in ``Comparison``.

    ``copies_tasks`` score the benchmarks with copied rows again, with the copies together.
    """

    tasks: list[Task]
    copies_tasks: list[Task]
    models: list[PlannedModel]
    datasets: pd.DataFrame
    unread: dict[str, str]
    sources: dict[str, Dataset]  # the rows that the folds number
    protocol: Protocol  # as asked, unless no test fold defines its metric


def plan_models(models: Models, seed: int) -> list[PlannedModel]:
    """Return the models, seeded and named. An estimator without a name takes its class's."""
    if isinstance(models, str):
        models = [name.strip() for name in models.split(",") if name.strip()]
    elif hasattr(models, "fit"):
        models = [models]
    if not isinstance(models, Mapping):
        models = _by_name(models)
    if not models:
        raise ValueError("Name at least one model.")
    return [_plan_model(str(name), model, seed) for name, model in models.items()]


def make_plan(
    loaders: Loaders,
    models: list[PlannedModel],
    protocol: Protocol,
    log: Callable[[str], None],
    are_defaults: bool,
) -> Plan:
    """Read the data sets, cut their folds, and pair each fold with each model.

    A model that cannot take a data set is an error. If the models ``are_defaults``, relational
    data get a default of their own instead.
    """
    tasks: list[Task] = []
    copies_tasks: list[Task] = []
    # One repeat is enough for a mean over a suite, and adds little to its time.
    copies_protocol = protocol if len(loaders) <= MOST_DESCRIBED else replace(protocol, repeats=1)
    facts, unread, sources = {}, {}, {}
    for name, load in loaders.items():
        try:
            dataset = load().weighted_rows()
            data = _cut_folds(dataset, protocol)
        except (ValueError, OSError) as error:  # a missing extra ends the run, with its hint
            if len(loaders) == 1:
                raise
            unread[name] = str(error)
            log(f"{name} cannot be scored: {error}")
            continue
        own = models
        if are_defaults and not isinstance(data.X, pd.DataFrame):
            own = plan_models(RELATIONAL_DEFAULT, protocol.seed)
        data.notes.extend(_weight_notes(data, own))
        if len(loaders) <= MOST_DESCRIBED:
            log("\n  ".join([dataset.describe().rstrip(), *data.notes]))
        is_control = name.endswith(CONTROL_SUFFIX) and name.removesuffix(CONTROL_SUFFIX) in facts
        is_forward = dataset.time is not None and protocol.splitter is None
        facts[name] = _facts(dataset, data) | {"forward": is_forward, "control": is_control}
        sources[name] = dataset
        tasks += _tasks(data, own, MOST_INSPECTED if len(loaders) <= MOST_DESCRIBED else 0)
        if together := _with_copies_together(dataset, copies_protocol):
            copies_tasks += _tasks(together, own)
    if not facts:
        raise ValueError(f"None of the {len(loaders)} data sets can be scored.")
    datasets = pd.DataFrame(facts.values(), pd.Index(facts, name="dataset"))
    if len(loaders) > MOST_DESCRIBED:
        log(_describe_suite(datasets))
    if protocol.metric not in DEFINED_ON_ONE_CLASS and not any(map(_tests_two_classes, tasks)):
        note = f" No fold defines {METRICS[protocol.metric]}, so the Brier score ranks the models."
        log(note.strip())
        datasets["notes"] += note
        protocol = replace(protocol, metric="brier")
    used = {task.model.name: task.model for task in tasks}
    return Plan(tasks, copies_tasks, list(used.values()), datasets, unread, sources, protocol)


def _by_name(models: Iterable[Model]) -> dict[str, Model]:
    named: dict[str, Model] = {}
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


def _plan_model(name: str, model: Model, seed: int) -> PlannedModel:
    module = None
    if isinstance(model, str):
        module = model.rpartition(":")[0]
        estimator = make_model(model, seed)
    else:
        estimator = seeded(model() if inspect.isclass(model) else model, seed)
    if not (hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
        raise ValueError(f"{model} has neither predict_proba nor decision_function.")
    origin = "ours" if keys.any_ours(keys.modules_behind(estimator)) else "user"
    if isinstance(estimator, Encoded):
        origin = "peer"
    return PlannedModel(name, keys.model_key(estimator, module), estimator, origin)


def _tasks(data: FoldedData, models: list[PlannedModel], n_inspected: int = 0) -> list[Task]:
    if not isinstance(data.X, pd.DataFrame):
        unsuited = [model.name for model in models if model.name in TABLE_MODELS]
        if unsuited:
            raise ValueError(
                f"{data.name} is relational, and {unsuited[0]} takes single tables only. "
                f"Choose a peer, or from {', '.join(RELATIONAL_MODELS)}."
            )
    mixed = (i for i, fold in enumerate(data.folds) if is_mixed(data.codes[fold.test()]))
    inspected = set(islice(mixed, n_inspected))
    splits = range(len(data.folds))
    return [Task(data, model, split, split in inspected) for model in models for split in splits]


def _tests_two_classes(task: Task) -> bool:
    return is_mixed(task.data.codes[task.data.folds[task.split].test()])


def _weight_notes(data: FoldedData, models: list[PlannedModel]) -> list[str]:
    if data.weights is None:
        return []
    names = ", ".join(model.name for model in models if not takes(model.estimator, "sample_weight"))
    return [f"Scored with the weights, but cannot be fitted with them: {names}."] if names else []


def _with_copies_together(data: Dataset, protocol: Protocol) -> FoldedData | None:
    """Return the folds that keep a benchmark's copied rows on one side, if there can be any."""
    if data.copies is None or data.groups is not None or data.time is not None:
        return None
    if protocol.splitter is not None:
        return None
    try:
        return _cut_folds(replace(data, groups=data.copies), protocol)
    except ValueError:  # the rare class is copies of too few rows
        return None


def _cut_folds(data: Dataset, protocol: Protocol) -> FoldedData:
    codes, classes = pd.factorize(data.y, sort=True)
    classes = np.asarray(classes.tolist())  # labels held as objects would puzzle scikit-learn
    positive = None if data.positive is None else classes.tolist().index(data.positive)
    folds, notes = make_folds(data, protocol)
    contents = keys.data_key(data.X), repr(classes.tolist()), codes, data.groups, data.weights
    key = keys.digest(
        contents, data.time, data.screened, positive, [fold.assignment for fold in folds]
    )
    return FoldedData(
        data.name,
        key,
        keys.digest("secret", contents),
        data.X,
        classes,
        codes,
        positive,
        data.groups,
        data.time,
        data.weights,
        data.screened,
        folds,
        notes,
    )


def _facts(dataset: Dataset, data: FoldedData) -> dict[str, object]:
    """Return a row of ``Comparison.datasets``."""
    return {
        "rows": len(data.codes),
        "columns": data.X.shape[1] if isinstance(data.X, pd.DataFrame) else None,
        "classes": len(data.classes),
        "positive": None if data.positive is None else str(dataset.positive),
        "positive_share": np.nan if data.positive is None else (data.codes == data.positive).mean(),
        "repeated_share": dataset.repeated_share,
        "folds": len(data.folds),
        "notes": " ".join([*dataset.notes, *data.notes]),
    }


def _describe_suite(datasets: pd.DataFrame) -> str:
    rows, shares = datasets["rows"], datasets["positive_share"].dropna()
    lines = [f"Read {len(datasets):,} data sets, of {rows.min():,} to {rows.max():,} rows."]
    if len(shares):
        lines.append(f"Positive class: {shares.min():.1%} to {shares.max():.1%} of the rows.")
    if n_noted := (datasets["notes"] != "").sum():
        lines.append(f"There are notes on {n_noted:,} of the sets; the report lists them.")
    return "\n  ".join(lines)
