"""``python -m ensembles validate``."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from ensembles import load
from ensembles.datasets import Options
from ensembles.datasets.loading import reported_columns
from ensembles.datasets.read.raw import RawTable
from ensembles.datasets.read.tables import prefix_errors
from ensembles.datasets.relational import read_labels
from ensembles.datasets.roles import Roles, split_roles, with_reported
from ensembles.eval.reading import Cohort
from ensembles.eval.validating import Settings, validate_cohort
from ensembles.shell.reading import Rows, read_rows
from trees.data.schema import allow_unfamiliar


def validate(options: Namespace) -> None:
    """Report on a saved model, from a file that is read as ``predict`` reads it."""
    path, model_path = Path(options.data), Path(options.model)
    history = Path(options.history) if options.history else None
    model, linked = load(model_path), list[Path]()
    with allow_unfamiliar():
        rows = read_rows(path, model, _not_features(model, options), history, linked.append)
    with prefix_errors(path):
        if rows.file is None:
            roles, notes = _of_examples(rows, path, options), list[str]()
        else:
            roles, notes = _of_table(rows, rows.file, options)
    cohort = Cohort(path.stem, roles, notes, [path, *linked, *filter(None, [history])], model_path)
    settings = Settings(
        positive=options.positive,
        drop_unlabelled=options.drop_unlabelled,
        threshold=options.threshold,
        recalibrate=options.recalibrate or False,
        predictions=options.predictions,
        seed=options.seed,
        out=options.out or True,
        command=options.typed,
    )
    result = validate_cohort(model_path.name, model, cohort, settings)
    print(result)
    if options.recalibrate:
        print(f"Saved the recalibrated model as {options.recalibrate}.")
    print(f"\nThe results are in {result.folder}: open report.html there.")


def _not_features(model: Any, options: Namespace) -> list[str] | None:
    """Return the columns that a model without names for its own must not count among them."""
    if model.schema_ is None or model.schema_.named:
        return None
    if options.target is None:
        raise ValueError("the model knows its columns by position only, so it needs --target.")
    return [options.target, *filter(None, [options.group])]


def _of_table(rows: Rows, table: RawTable, options: Namespace) -> tuple[Roles, list[str]]:
    target, notes = table.find(options.target or list(table.columns)[-1]), []
    if target in [table.find(n) for _, s, _ in rows.tables if s.named for n in s.names]:
        raise ValueError(f"the model reads {target!r}. Name the column of labels with --target.")
    if options.target is None:
        notes.append(f"The target is the last column, {target!r}; --target names another.")

    def column(name: str, kind: str) -> pd.Series:
        return table.frame({table.find(name): kind}).iloc[:, 0]

    groups = None if options.group is None else column(options.group, "text")
    names = list(rows.X.columns) if isinstance(rows.X, pd.DataFrame) else []
    roles = split_roles(rows.X, column(target, "code"), groups, keep=names, row_numbers=table.rows)
    reported = reported_columns(table, Options(by=options.by, amount=options.amount))
    return with_reported(roles, *reported), notes


def _of_examples(rows: Rows, path: Path, options: Namespace) -> Roles:
    labels = read_labels(path, options.target)
    roles = split_roles(rows.X, labels, options.group, keep=[options.group])
    return with_reported(roles, options.by, options.amount)
