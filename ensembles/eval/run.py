"""``compare``: read the data, compute the folds that are not yet stored, and gather the results."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from ensembles.datasets import Dataset, Options, find_sources, from_frame
from ensembles.eval import folder as folders
from ensembles.eval import keys
from ensembles.eval.cluster import run_on_cluster
from ensembles.eval.folds import TEST, TRAIN
from ensembles.eval.models import RELATIONAL_MODELS
from ensembles.eval.outputs import write_outputs
from ensembles.eval.plan import Entry, Models, plan_data, plan_models, takes
from ensembles.eval.pool import Outcomes, run_here, run_in_processes
from ensembles.eval.protocol import METRICS, Protocol
from ensembles.eval.results import TIMINGS, Comparison
from ensembles.eval.store import Store, open_store
from ensembles.eval.tasks import Model, Outcome, Table, Task

Loaders = dict[str, Callable[[], Dataset]]
Runner = Callable[[list[Task], dict[str, Table]], Outcomes]
_COLUMNS = ("dataset", "model", "repeat", "fold", *METRICS, *TIMINGS, "attributes_used")


def compare(
    data: Any,
    y: Any = None,
    *,
    models: Models | None = None,
    metric: str = "auroc",
    cv: str | int = "5x2",
    target: str | None = None,
    positive: Any = None,
    groups: Any = None,
    time: Any = None,
    seed: int = 0,
    n_jobs: int = -1,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | bool = False,
    cache: str | os.PathLike[str] | None = None,
    verbose: bool = False,
    command: str | None = None,
) -> Comparison:
    """Cross-validate ``models`` on the same folds, and return the scores with their statistics.

    ``data`` is a source or a list of them (files, folders, ``"keel"``, ``"uci"``, ``Dataset``
    objects), and ``target``, ``groups`` and ``time`` then name columns. Or it is X, with ``y``, and
    ``groups`` and ``time`` hold a value a row, or name a column of X.

    ``models`` holds names or estimators, in a list, or in a dict that names them. Any
    ``random_state`` left at None is set to ``seed``. ``n_jobs`` counts worker processes: −1 is one
    a core, and 0 stays in this process. ``scheduler`` is a Dask cluster's address, to use instead.

    Nothing is written unless ``out`` names a results folder, or is True for one under ``results/``.
    Finished folds are kept there, or in ``cache``, a folder that several comparisons may share.
    ``command`` is what the report shows as the way to reproduce it.
    """
    protocol = Protocol.parse(metric, cv, seed)
    say = partial(print, flush=True) if verbose else lambda text: None
    line_up = plan_models(models, seed)
    loaders, study = _inputs(data, y, target, positive, groups, time, n_jobs or 1)
    study |= {"cv": protocol.cv, "seed": protocol.seed}
    if out is True:
        out = folders.default_folder(Path(study["data"][0]).stem, study)
    folder = Path(out) if out else None
    store_folder = folder if cache is None else Path(cache)
    if folder:
        folders.check(folder, study)  # before the slow reading, and before leaving a lock there

    entries, unread = plan_data(loaders, protocol, say)
    tasks = _tasks(entries, line_up, lenient=models is None)
    line_up = {name: model for name, model in line_up.items() if any(name == m for _, m in tasks)}
    with ExitStack() as stack:
        if folder:
            stack.enter_context(folders.claim(folder, study))
        if store_folder and not (folder and folder.resolve() == store_folder.resolve()):
            stack.enter_context(folders.locked(store_folder))
        with open_store(store_folder) as store:
            outcomes = _compute(tasks, entries, store, _runner(n_jobs, scheduler), verbose)
        result = _gather(tasks, outcomes, entries, unread, line_up, protocol, folder)
        if folder:
            identity = keys.digest(repr((list(tasks), list(outcomes), protocol.metric)))
            details = {"command": command, "metric": protocol.metric, "versions": result.versions}
            if earlier := folders.make_room(folder, identity, details):
                say(f"The folder's earlier results were moved to {earlier}.")
            write_outputs(result, folder, command)
    return result


def _inputs(
    data: Any, y: Any, target: str | None, positive: Any, groups: Any, time: Any, n_jobs: int
) -> tuple[Loaders, dict[str, Any]]:
    """Return a loader for each data set, and what tells this study from another."""
    if y is None and isinstance(data, pd.DataFrame) and target is not None:
        if target not in data:
            raise ValueError(f"There is no column {target!r}.")
        data, y = data.drop(columns=target), data[target]
    if y is not None:
        data = _in_memory(data, y, positive, groups, time)
    elif hasattr(data, "shape"):
        raise ValueError("Give the labels too: compare(X, y), or compare(frame, target=COLUMN).")
    items = [data] if isinstance(data, str | os.PathLike | Dataset) else list(data)
    ready = [item for item in items if isinstance(item, Dataset)]
    names = [item for item in items if not isinstance(item, Dataset)]
    if not items:
        raise ValueError("Name at least one data set.")
    if names and not all(column is None or isinstance(column, str) for column in (groups, time)):
        raise ValueError("With files, groups and time are names of columns.")
    options = Options(target, positive, groups, time) if names else Options()
    sources = find_sources(names) if names else []
    loaders: Loaders = {source.name: partial(source.load, options, n_jobs) for source in sources}
    loaders |= {each.name: partial(lambda dataset: dataset, each) for each in ready}
    if len(loaders) < len(sources) + len(ready):
        raise ValueError("The data sets' names must differ.")
    places = [str(Path(n).resolve() if Path(n).exists() else Path(n)) for n in names]
    held = [
        f"{each.name}.{keys.digest(keys.data_key(each.X), each.y, each.groups, each.time)}"
        for each in ready
    ]
    settings = {
        name: None if value is None else str(value) for name, value in asdict(options).items()
    }
    return loaders, {"data": places + held, **settings}


def _in_memory(X: Any, y: Any, positive: Any, groups: Any, time: Any) -> Dataset:
    named = [column for column in (groups, time) if isinstance(column, str)]
    if absent := [column for column in named if column not in getattr(X, "columns", ())]:
        raise ValueError(f"There is no column {absent[0]!r}.")
    groups, time = (X[column] if isinstance(column, str) else column for column in (groups, time))
    X = X.drop(columns=named) if named else X
    return from_frame("data", X, y, positive=positive, groups=groups, time=time)


def _tasks(
    entries: dict[str, Entry], line_up: dict[str, Model], lenient: bool
) -> dict[tuple[str, str], list[Task]]:
    """Return the folds of each (dataset, model). The default line-up skips what it cannot take."""
    tasks = {}
    for dataset, (table, _) in entries.items():
        for name, model in line_up.items():
            if takes(name, table):
                tasks[dataset, name] = [Task(table.key, model, i) for i in range(len(table.folds))]
            elif not lenient:
                raise ValueError(
                    f"{dataset} is relational, and {name} takes single tables only. Choose from "
                    f"{', '.join(RELATIONAL_MODELS)}."
                )
    return tasks


def _runner(n_jobs: int, scheduler: str | None) -> Runner:
    if scheduler:
        return partial(run_on_cluster, address=scheduler)
    if n_jobs == 0:
        return run_here
    return partial(
        run_in_processes, jobs=n_jobs if n_jobs > 0 else max(joblib.cpu_count() + 1 + n_jobs, 1)
    )


def _compute(
    tasks: dict[tuple[str, str], list[Task]],
    entries: dict[str, Entry],
    store: Store,
    run: Runner,
    verbose: bool,
) -> dict[str, Outcome]:
    """Return every task's outcome by key. A failure is not stored, so the next run tries again."""
    distinct = {task.key: task for folds in tasks.values() for task in folds}
    outcomes = {key: found for key in distinct if (found := store.get(key))}
    missing = [task for key, task in distinct.items() if key not in outcomes]
    if verbose:
        print(f"\n{len(outcomes):,} folds are stored, {len(missing):,} to compute.", flush=True)
    if missing:
        tables = {entry.table.key: entry.table for entry in entries.values()}
        with (
            closing(run(missing, tables)) as finished,
            _progress(finished, len(missing), verbose) as progress,
        ):
            for task, outcome in progress:
                if outcome.error is None:
                    store.put(task.key, outcome)
                outcomes[task.key] = outcome
    return {key: outcomes[key] for key in distinct}


def _progress(finished: Iterable[Any], total: int, verbose: bool) -> tqdm:
    pause = 0.2 if sys.stderr.isatty() else 10  # a log gets a line now and then
    return tqdm(
        finished,
        total=total,
        unit="fold",
        disable=not verbose,
        mininterval=pause,
        smoothing=0,
        delay=0.1,  # a run that cannot start prints its reason alone
    )


def _gather(
    tasks: dict[tuple[str, str], list[Task]],
    outcomes: dict[str, Outcome],
    entries: dict[str, Entry],
    unread: dict[str, str],
    line_up: dict[str, Model],
    protocol: Protocol,
    folder: Path | None,
) -> Comparison:
    rows, curves = [], defaultdict(list)
    for (dataset, model), group in tasks.items():
        for task, fold in zip(group, entries[dataset].table.folds, strict=True):
            values, curve, error = outcomes[task.key]
            rows.append(
                {"dataset": dataset, "model": model, "repeat": fold.repeat, "fold": fold.fold}
                | dict.fromkeys(_COLUMNS[4:], np.nan)
                | values
                | {"n_train": np.count_nonzero(fold.roles == TRAIN)}
                | {"n_test": np.count_nonzero(fold.roles == TEST), "error": error}
            )
            if error is None:
                curves[dataset, model].append(np.frombuffer(curve, dtype=np.float32))
    versions = dict(keys.versions())
    for each in line_up.values():
        versions |= keys.library_versions(each.estimator)
    return Comparison(
        scores=pd.DataFrame(rows),
        datasets=pd.DataFrame(
            [e.facts for e in entries.values()], pd.Index(entries, name="dataset")
        ),
        unread=unread,
        curves={cell: _mean_where_defined(np.array(each)) for cell, each in curves.items()},
        origins={name: model.origin for name, model in line_up.items()},
        protocol=protocol,
        versions=versions,
        folder=folder,
    )


def _mean_where_defined(curves: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.nansum(curves, axis=0) / (~np.isnan(curves)).sum(axis=0)
