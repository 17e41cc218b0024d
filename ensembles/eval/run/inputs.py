"""From the data that ``compare`` is given to a loader for each data set."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ensembles.datasets import Dataset, Options, find_sources
from ensembles.datasets.read.tables import DECLARED
from ensembles.eval.run.keys import data_key, digest
from trees.data.screening import Overrules
from trees.typing import State

DataSource: TypeAlias = str | os.PathLike[str] | Dataset


Loaders: TypeAlias = dict[str, Callable[[], Dataset]]


class Inputs(NamedTuple):
    """A loader for each data set by name, and what tells these data from another study's."""

    loaders: Loaders
    study: State
    is_suite: bool  # several KEEL or ARFF files, as benchmarks come


def find_inputs(data: Any, options: Options, groups: object, time: object, n_jobs: int) -> Inputs:
    """Find the data sets without reading them. The other arguments apply to those in files."""
    items = [data] if isinstance(data, str | os.PathLike | Dataset) else list(data)
    if not items:
        raise ValueError("Name at least one data set.")
    datasets = [item for item in items if isinstance(item, Dataset)]
    paths = [Path(item) for item in items if not isinstance(item, Dataset)]
    if not paths:
        _refuse_unheeded(options, groups, time)
        options = Options()
    elif isinstance(groups, str | None) and isinstance(time, str | None):
        options = replace(options, group=groups, time=time)
    else:
        raise ValueError("With files, groups and time are names of columns.")
    sources = find_sources(paths)
    loaders: Loaders = {source.name: partial(source.load, options, n_jobs) for source in sources}
    loaders |= {each.name: partial(lambda dataset: dataset, each) for each in datasets}
    if len(loaders) < len(sources) + len(datasets):
        raise ValueError("The data sets' names must differ.")
    on_disk = [str(path.resolve() if path.exists() else path) for path in paths]
    in_memory = [f"{d.name}.{digest(data_key(d.X), d.y, d.groups, d.time)}" for d in datasets]
    is_suite = len(sources) > 1 and all(
        each.files[0].suffix.lower() in DECLARED for each in sources
    )
    return Inputs(loaders, {"data": on_disk + in_memory, **_settings(options)}, is_suite)


def _refuse_unheeded(options: Options, groups: object, time: object) -> None:
    """Raise if the user asks for what can no longer change a data set that is already made."""
    asked = [
        name for name in (*Overrules._fields, "entities", "label_delay") if getattr(options, name)
    ]
    asked += [name for name, each in (("groups", groups), ("time", time)) if each is not None]
    if asked:
        raise ValueError(
            f"{asked[0]} cannot change a Dataset, which is already screened. "
            "Give it to from_frame, or to the Options with which the data are loaded."
        )


def _settings(options: Options) -> State:
    """Return the options as a study records them. Those that overrule screening count if set."""
    settings: State = {}
    for name, value in vars(options).items():
        if name in ("target", "positive", "group", "time"):
            settings[name] = None if value is None else str(value)
        elif name == "label_delay" and value is not None:
            settings[name] = str(value)
        elif value:
            settings[name] = True if value is True else sorted(map(str, value))
    return settings
