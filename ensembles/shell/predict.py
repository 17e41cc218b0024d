"""``python -m ensembles predict``."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensembles import load
from ensembles.datasets.output import dump_csv, write_csv
from ensembles.datasets.read.tables import SUFFIXES, open_table, prefix_errors
from ensembles.datasets.relational import RELATIONAL, read_relational
from ensembles.shell.destination import check_destination
from trees.logic import Examples

_ROWS_EXPLAINED_AT_ONCE = 10_000


def predict(options: Namespace) -> None:
    """Write a row of risks and a prediction for each row of the data, in its order."""
    path, out = Path(options.data), options.out and Path(options.out)
    if out:
        _check_out(out, [path, Path(options.model)])
    model = load(options.model)
    with prefix_errors(path):
        if path.suffix.lower() in RELATIONAL:
            X, kept = _read_examples(path, model, options.id, out)
        else:
            X, kept = _read_rows(path, model, options.id)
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
    for note in table.notes:
        print(note, file=sys.stderr)
    if schema.named:
        used = [table.find(name) for name in schema.names]
    else:
        named = [table.find(name) for name in ids or ()]
        used = [name for name in table.columns if name not in named]
    features = set(used)
    if len(features) != len(schema.names):
        raise ValueError(f"the model needs {len(schema.names)} columns, not {len(features)}.")
    X = table.frame(dict(zip(used, schema.kinds, strict=True))).set_axis(schema.names, axis=1)
    copied = (
        map(table.find, ids) if ids else (name for name in table.columns if name not in features)
    )
    kept = table.frame(dict.fromkeys(copied, "text"))
    # A KEEL or ARFF number is a float, but the ID 17 should not come back as 17.0.
    return X, kept.convert_dtypes() if len(kept) else _numbered(len(X))


def _read_examples(
    path: Path, model: Any, ids: list[str] | None, out: Path | None
) -> tuple[Examples, pd.DataFrame]:
    if ids:
        raise ValueError("--id names a column of a table; examples keep their own keys.")
    if getattr(model, "schema_", None) is not None:
        raise ValueError("the model was fitted on a single table, not on relational data.")
    examples, _ = read_relational(
        path, lambda table: check_destination(out, [table]) if out else None, labelled=False
    )
    return examples, pd.DataFrame({"id": examples.keys})


def _numbered(n_rows: int) -> pd.DataFrame:
    return pd.DataFrame({"row": np.arange(1, n_rows + 1)})


def _scores(model: Any, X: Any) -> pd.DataFrame:
    labels = model.classes_.tolist()
    risks = pd.DataFrame(model.predict_proba(X), columns=[f"risk_{label}" for label in labels])
    if len(labels) == 2:
        risks = risks.iloc[:, [labels.index(model.pos_label_)]].set_axis(["risk"], axis=1)
    return risks.assign(prediction=model.predict(X))


def _reasons(model: Any, X: Any, alerts: np.ndarray, k: int) -> np.ndarray:
    if not hasattr(model, "explain"):
        raise ValueError("--reasons needs a score that is a sum over columns, as ubeat's is.")
    reasons, rows = np.full(len(alerts), "", dtype=object), np.flatnonzero(alerts)
    for start in range(0, len(rows), _ROWS_EXPLAINED_AT_ONCE):
        some = rows[start : start + _ROWS_EXPLAINED_AT_ONCE]
        reasons[some] = model.explain(X.iloc[some]).top_reasons(k)
    return reasons
