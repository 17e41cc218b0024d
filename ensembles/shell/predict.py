"""``python -m ensembles predict``."""

import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensembles import load
from ensembles.datasets.output import dump_csv, write_csv
from ensembles.datasets.read.percentages import restore_percent_signs
from ensembles.datasets.read.raw import RawTable
from ensembles.datasets.read.tables import SUFFIXES, open_table, prefix_errors
from ensembles.datasets.relational import RELATIONAL, read_for_scoring
from ensembles.shell.destination import check_destination, check_holds_scores
from ensembles.shell.tally import describe, tally
from trees.data.schema import Schema, allow_unfamiliar
from trees.logic import Examples

_ROWS_EXPLAINED_AT_ONCE = 10_000


def predict(options: Namespace) -> None:
    """Write a row of risks and a prediction for each row of the data, in its order."""
    path, out = Path(options.data), options.out and Path(options.out)
    if out:
        _check_out(out, [path, Path(options.model)])
    model = load(options.model)
    with prefix_errors(path), allow_unfamiliar() if options.allow_unfamiliar else nullcontext():
        if path.suffix.lower() in RELATIONAL:
            X, kept = _read_examples(path, model, options.id, out)
        else:
            X, kept = _read_rows(path, model, options.id)
        tables = _tables(model, X)
        counted = tally(tables)
    if out:  # only now are all inputs known, which have a message of their own
        check_holds_scores(out)
    with prefix_errors(path), allow_unfamiliar():  # the tally has judged the rows already
        scores = _scores(model, X)
        alerts = scores["prediction"].to_numpy() == model.pos_label_
        if options.reasons:
            scores["reasons"] = _reasons(model, X, alerts, options.reasons)
    for name, column in scores.items():
        while name in kept:  # the data may itself be the output of an earlier run
            name = f"new_{name}"
        kept[name] = column
    if out:
        write_csv(kept, out)
    else:
        dump_csv(kept, sys.stdout.buffer)
        sys.stdout.flush()
    label = str(model.pos_label_)
    print(f"Scored {len(kept):,} rows; {alerts.sum():,} are predicted {label!r}.", file=sys.stderr)
    if tables:
        print(describe(counted), file=sys.stderr)


def _check_out(out: Path, inputs: list[Path]) -> None:
    check_destination(out, inputs)
    if out.suffix.lower() in {*SUFFIXES, *RELATIONAL, ".zip"} - {".csv"}:
        raise ValueError(f"the scores are written as CSV, so --out cannot end in {out.suffix}.")


def _read_rows(path: Path, model: Any, ids: list[str] | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the model's columns, typed as in training, and the columns to copy."""
    schema = getattr(model, "schema_", None)
    if schema is None:
        raise ValueError("the model was fitted on relational data, and needs a .kb or .toml file.")
    table = open_table(path)
    trained = dict(zip(_find_columns(table, schema, ids), schema.columns, strict=True))
    in_percent = [name for name, each in trained.items() if each.format and each.format.unit == "%"]
    restore_percent_signs(table, path, in_percent)
    X = table.frame_like(trained)
    if not schema.named:  # the columns go by position, so those left out keep their places
        X = X.reindex(columns=schema.given_names)
    for note in table.notes:
        print(note, file=sys.stderr)
    copied = (
        map(table.find, ids) if ids else (name for name in table.columns if name not in trained)
    )
    kept = table.frame(dict.fromkeys(copied, "text"))
    # A KEEL or ARFF number is a float, but the ID 17 should not come back as 17.0.
    return X, kept.convert_dtypes() if len(kept) else _numbered(table, len(X))


def _find_columns(table: RawTable, schema: Schema, ids: list[str] | None) -> list[str]:
    """Return the file's name for each of the model's columns."""
    if schema.named:
        found, n_needed = list(map(table.find, schema.names)), len(schema.names)
    else:
        copied = list(map(table.find, ids or ()))
        found = [name for name in table.columns if name not in copied]
        n_needed = len(schema.given_names)
    if len(set(found)) != n_needed:
        raise ValueError(f"the model needs {n_needed} columns, not {len(set(found))}.")
    return found if schema.named else [found[j] for j in schema.positions]


def _read_examples(
    path: Path, model: Any, ids: list[str] | None, out: Path | None
) -> tuple[Examples, pd.DataFrame]:
    if ids:
        raise ValueError("--id names a column of a table; examples keep their own keys.")
    if getattr(model, "schema_", None) is not None:
        raise ValueError("the model was fitted on a single table, not on relational data.")
    examples, notes = read_for_scoring(
        path, model.schemas_, lambda table: check_destination(out, [table]) if out else None
    )
    for note in notes:
        print(note, file=sys.stderr)
    return examples, pd.DataFrame({"id": examples.keys})


def _numbered(table: RawTable, n_rows: int) -> pd.DataFrame:
    return pd.DataFrame({"row": np.arange(1, n_rows + 1) if table.rows is None else table.rows})


def _tables(model: Any, X: pd.DataFrame | Examples) -> list[tuple[str, Schema, pd.DataFrame]]:
    """Return each table that the model has a schema for, with the prefix of its columns' names."""
    if isinstance(X, pd.DataFrame):
        return [("", model.schema_, X)]
    given = getattr(X.store, "tables", {})  # a knowledge base has facts instead
    return [
        (f"{name}.", schema, given[name].cells)
        for name, schema in model.schemas_.by_table.items()
        if name in given and len(given[name].cells)
    ]


def _scores(model: Any, X: Any) -> pd.DataFrame:
    labels = model.classes_.tolist()
    risks = pd.DataFrame(model.predict_proba(X), columns=[f"risk_{label}" for label in labels])
    if len(labels) == 2:
        risks = risks.iloc[:, [labels.index(model.pos_label_)]].set_axis(["risk"], axis=1)
    return risks.assign(prediction=model.predict(X))


def _reasons(model: Any, X: Any, alerts: np.ndarray, k: int) -> np.ndarray:
    if not hasattr(model, "explain"):
        raise ValueError("--reasons needs a score that is a sum over columns, as blend's is.")
    reasons, rows = np.full(len(alerts), "", dtype=object), np.flatnonzero(alerts)
    for start in range(0, len(rows), _ROWS_EXPLAINED_AT_ONCE):
        some = rows[start : start + _ROWS_EXPLAINED_AT_ONCE]
        reasons[some] = model.explain(X.iloc[some]).top_reasons(k)
    return reasons
