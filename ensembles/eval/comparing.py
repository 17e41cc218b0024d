"""``compare``: read the data, compute the folds that are not yet stored, and gather the results."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from ensembles.datasets import Options, from_frame
from ensembles.datasets.output import write_csv
from ensembles.datasets.roles import Column
from ensembles.eval.assessment.assessment import Assessment, check_threshold
from ensembles.eval.assessment.held_out import HeldOut, TestedFold
from ensembles.eval.destinations import check_predictions_file
from ensembles.eval.metrics.names import METRICS, TIMINGS
from ensembles.eval.metrics.predictions import Prediction
from ensembles.eval.metrics.scoring import mean_curves
from ensembles.eval.models import DEFAULT_MODELS, SUITE_MODELS
from ensembles.eval.protocol import Protocol
from ensembles.eval.report.comparison import Comparison
from ensembles.eval.report.page import write_outputs
from ensembles.eval.run import folder as folders
from ensembles.eval.run import keys
from ensembles.eval.run.execution import execute
from ensembles.eval.run.inputs import DataSource, find_inputs
from ensembles.eval.run.plan import Models, Plan, make_plan, plan_models
from ensembles.eval.run.store import open_store
from ensembles.eval.run.tasks import Outcome, Task
from trees.logic import Examples
from trees.logic.formats.log import Duration, Entity
from trees.typing import Label, TableLike


def compare(
    data: TableLike | Examples | DataSource | Iterable[DataSource],
    y: Column | None = None,
    *,
    models: Models | None = None,
    metric: str = "auroc",
    cv: str | int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]] = "5x2",
    sample_weight: ArrayLike | None = None,
    target: str | None = None,
    positive: Label | None = None,
    groups: Column | None = None,
    time: Column | None = None,
    entities: Sequence[Entity] = (),
    label_delay: Duration | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    categorical: Sequence[str] = (),
    no_group: bool = False,
    drop_unlabelled: bool = False,
    by: Column | Sequence[str] | None = None,
    amount: Column | None = None,
    threshold: float | None = None,
    predictions: str | os.PathLike[str] | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | bool = False,
    cache: str | os.PathLike[str] | None = None,
    verbose: bool = False,
    command: str | None = None,
) -> Comparison:
    """Cross-validate models on the same folds, and return the scores with their statistics.

    Parameters
    ----------
    data : DataFrame, array, Examples, str, path, Dataset, or a list of the last three
        The features, if ``y`` is given; a DataFrame that holds the column ``target``; or sources:
        files, folders, ``"keel"``, ``"uci"`` and ``Dataset`` objects.
    y : array-like of shape (n_rows,), default=None
        The labels, where ``data`` holds the features.
    models : str, estimator, list or dict, default=None
        Names such as ``"ubeat"``, or scikit-learn classifiers. A string may hold several names
        between commas, and a dict names its models. None stands for the command's default models.
    metric : str, default="auroc"
        What ranks the models. Every metric is computed anyway.
    cv : str, int, splitter or list of (train, test), default="5x2"
        The number of folds, repeats x folds, "leave-one-group-out", or any of scikit-learn's
        splitters. A fold that tests one site of ``groups`` is named after it.
    sample_weight : array-like of shape (n_rows,), default=None
        Each row's weight in fitting and in the figures, where ``data`` holds the features.
    target : str, default=None
        The column to predict. In a file, the default is the declared target or the last column.
    positive : label, default=None
        The positive class. The default is 1, true or yes, or else the rarer of two.
    groups : str or array-like of shape (n_rows,), default=None
        A column's name, or a value for each row. A group stays on one side of every split.
    time : str or array-like of shape (n_rows,), default=None
        A column's name, or a value for each row. Models are then tested on later rows only.
    entities : list of str, default=()
        With ``time``, the columns that have a history. The table is then a log, as in
        ``Examples.from_log``.
    label_delay : str, timedelta or number, default=None
        How long after a row of a log its label is known. With None, no earlier label is used.
    drop : list of str, default=()
        Columns to leave out.
    keep : list of str, default=()
        Columns to use as features, whatever screening makes of them.
    categorical : list of str, default=()
        Columns to use as categories, though they hold numbers.
    no_group : bool, default=False
        Whether to let the subjects and copied rows that screening finds fall on both sides.
    drop_unlabelled : bool, default=False
        Whether to leave out the rows that have no label, which are otherwise an error.
    by : str, list of str or array-like of shape (n_rows,), default=None
        The columns whose values make subgroups. They stay features unless dropped.
    amount : str or array-like of shape (n_rows,), default=None
        The money at stake in each row. It too stays a feature unless dropped.
    threshold : float, default=None
        The risk at which all models' decisions are compared. The default is the prevalence.
    predictions : str or path, default=None
        A CSV file to write ``Comparison.predictions`` to, outside the results folder.
    seed : int, default=0
        Seeds the folds, and every ``random_state`` that was left at None.
    n_jobs : int, default=-1
        The number of worker processes: -1 is one a core, and 0 stays in this process.
    scheduler : str, default=None
        The address of a Dask cluster to use instead.
    out : str, path or bool, default=False
        The results folder, or True for one under ``results/``. With False, none is written.
    cache : str or path, default=None
        A folder of finished folds that several comparisons may share. The default is ``out``.
    verbose : bool, default=False
        Whether to describe the data and show progress.
    command : str, default=None
        What the report shows as the way to reproduce it.

    Returns
    -------
    Comparison
        The scores of every fold, with rankings and tests.

    Examples
    --------
    >>> import keel
    >>> from ensembles.eval import compare
    >>> X, y = keel.load("glass4")
    >>> models = {"forest": "extra-trees", "guess": "sklearn.dummy:DummyClassifier"}
    >>> result = compare(X, y, models=models, cv=2, n_jobs=0)
    >>> result.summary.index.tolist()
    ['forest', 'guess']
    """
    protocol = Protocol.parse(metric, cv, seed)
    check_threshold(threshold)
    log = partial(print, flush=True) if verbose else lambda text: None
    planned_models = None if models is None else plan_models(models, seed)  # a typo shows at once
    options = Options(
        target,
        positive,
        drop=drop,
        keep=keep,
        categorical=categorical,
        no_group=no_group,
        drop_unlabelled=drop_unlabelled,
        entities=entities,
        label_delay=label_delay,
    )
    if y is None and isinstance(data, pd.DataFrame):
        y = target
    if y is not None:
        data = from_frame(
            "data",
            data,
            y,
            positive=positive,
            groups=groups,
            time=time,
            drop=options.drop,
            keep=options.keep,
            categorical=options.categorical,
            no_group=no_group,
            drop_unlabelled=drop_unlabelled,
            entities=entities,
            label_delay=label_delay,
            by=by,
            amount=amount,
            sample_weight=sample_weight,
        )
        options, groups, time = Options(), None, None
    elif hasattr(data, "shape"):
        raise ValueError("Give the labels too: compare(X, y), or compare(frame, target=COLUMN).")
    elif sample_weight is not None:
        raise ValueError("sample_weight needs the rows themselves: compare(X, y, sample_weight=w).")
    elif isinstance(by, str | list | tuple | None) and isinstance(amount, str | None):
        options = replace(options, by=by or (), amount=amount)
    else:
        raise ValueError("With files, by and amount are names of columns.")
    loaders, study, is_suite, paths = find_inputs(data, options, groups, time, n_jobs or 1)
    study |= {"cv": protocol.cv, "seed": protocol.seed}
    if out is True:
        out = folders.default_folder(study)
    folder = Path(out) if out else None
    store_folder = folder if cache is None else Path(cache)
    if folder:
        folders.check(folder, study)  # before the slow reading, and before leaving a lock there
    if predictions is not None:
        check_predictions_file(Path(predictions), paths, [folder, store_folder])

    planned_models = planned_models or plan_models(
        SUITE_MODELS if is_suite else DEFAULT_MODELS, seed
    )
    plan = make_plan(loaders, planned_models, protocol, log, are_defaults=models is None)
    tasks = plan.tasks + plan.copies_tasks
    with folders.locked(folder, store_folder):
        if folder:
            folders.record_study(folder, study)
        with open_store(store_folder) as store:
            outcomes = execute(tasks, store, n_jobs, scheduler, verbose)
        result = _gather(plan, outcomes, threshold, folder)
        if predictions is not None:
            write_csv(result.predictions, predictions)
        if folder:
            contents = [(task.data.name, task.model.name, task.key) for task in tasks]
            results_key = keys.digest(
                repr(contents),
                result.metric,
                threshold,
                list(map(keys.report_key, plan.sources.values())),
            )
            details = {"command": command, "metric": result.metric, "versions": result.versions}
            if earlier := folders.record_results(folder, results_key, details):
                log(f"The folder's earlier results were moved to {earlier}.")
            write_outputs(result, folder, command)
    return result


def _gather(
    plan: Plan, outcomes: dict[str, Outcome], threshold: float | None, folder: Path | None
) -> Comparison:
    curves = defaultdict(list)
    for task in plan.tasks:
        if (outcome := outcomes[task.key]).error is None:
            curves[task.data.name, task.model.name].append(
                np.frombuffer(outcome.curves, np.float32)
            )
    return Comparison(
        scores=_scores(plan.tasks, outcomes),
        datasets=plan.datasets,
        unread=plan.unread,
        curves={cell: mean_curves(each) for cell, each in curves.items()},
        origins={model.name: model.origin for model in plan.models},
        protocol=plan.protocol,
        versions=keys.versions() | keys.library_versions([m.estimator for m in plan.models]),
        folder=folder,
        copies_scores=_scores(plan.copies_tasks, outcomes) if plan.copies_tasks else None,
        warnings=_warnings(plan.tasks, outcomes),
        threshold=threshold,
        held_out=_held_out(plan, outcomes, threshold),
    )


def _held_out(
    plan: Plan, outcomes: dict[str, Outcome], threshold: float | None
) -> dict[str, Assessment]:
    folds: dict[str, dict[str, list[TestedFold]]] = {name: {} for name in plan.sources}
    for task in plan.tasks:
        if (outcome := outcomes[task.key]).error is None:
            fold = task.data.folds[task.split]
            rows = fold.test()
            prediction = Prediction.from_bytes(outcome.predictions, len(rows))
            tested = TestedFold(fold.repeat, fold.fold, rows, prediction, outcome.effects)
            folds[task.data.name].setdefault(task.model.name, []).append(tested)
    classes = {task.data.name: task.data.classes for task in plan.tasks}
    return {
        name: Assessment(
            source,
            classes[name],
            {model: HeldOut.of(each) for model, each in folds[name].items()},
            threshold,
            plan.protocol.seed,
        )
        for name, source in plan.sources.items()
    }


def _warnings(tasks: list[Task], outcomes: dict[str, Outcome]) -> pd.DataFrame:
    raised = defaultdict(list)
    for task in tasks:
        for text in outcomes[task.key].warnings:
            raised[task.model.name, text].append(task.data.name)
    rows = [(*key, len(names), _some(names)) for key, names in raised.items()]
    return pd.DataFrame(rows, columns=["model", "warning", "folds", "data"])


def _some(names: list[str]) -> str:
    first, *others = dict.fromkeys(names)
    return f"{first} and {len(others):,} more" if others else first


def _scores(tasks: list[Task], outcomes: dict[str, Outcome]) -> pd.DataFrame:
    rows = []
    for task in tasks:
        outcome, fold = outcomes[task.key], task.data.folds[task.split]
        dataset, model = task.data.name, task.model.name
        rows.append(
            {"dataset": dataset, "model": model, "repeat": fold.repeat, "fold": fold.fold}
            | dict.fromkeys([*METRICS, *TIMINGS, "attributes_used", "calibration_slope"], np.nan)
            | outcome.values
            | {"n_train": len(fold.train()), "n_test": len(fold.test()), "error": outcome.error}
        )
    return pd.DataFrame(rows)
