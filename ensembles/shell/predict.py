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
from ensembles.datasets.read.tables import SUFFIXES, prefix_errors
from ensembles.datasets.relational import RELATIONAL
from ensembles.decision.classifier import as_scored, decisions
from ensembles.shell.destination import check_destination, check_holds_scores
from ensembles.shell.reading import read_rows
from ensembles.shell.tally import describe, tally
from trees.data.schema import allow_unfamiliar
from trees.data.training import take_rows

_ROWS_EXPLAINED_AT_ONCE = 10_000


def predict(options: Namespace) -> None:
    """Write a row of risks and a prediction for each row of the data, in its order."""
    path, out = Path(options.data), options.out and Path(options.out)
    history = options.history and Path(options.history)
    if out:
        _check_out(out, [path, Path(options.model), *filter(None, [history])])
    model = load(options.model)
    with allow_unfamiliar() if options.allow_unfamiliar else nullcontext():
        check = (lambda table: check_destination(out, [table])) if out else id
        X, kept, tables, _ = read_rows(path, model, options.id, history, check)
        with prefix_errors(path):
            counted = tally(tables)
    if out:  # only now are all inputs known, which have a message of their own
        check_holds_scores(out)
    with prefix_errors(path), allow_unfamiliar():  # the tally has judged the rows already
        X = as_scored(model, X)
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


def _scores(model: Any, X: Any) -> pd.DataFrame:
    labels, output = model.classes_.tolist(), model.predict_proba(X)
    risks = pd.DataFrame(output, columns=[f"risk_{label}" for label in labels])
    if len(labels) == 2:
        risks = risks.iloc[:, [labels.index(model.pos_label_)]].set_axis(["risk"], axis=1)
    return risks.assign(prediction=decisions(model, X, output))


def _reasons(model: Any, X: Any, alerts: np.ndarray, k: int) -> np.ndarray:
    if not hasattr(model, "explain"):
        raise ValueError("--reasons needs a score that is a sum over columns, as blend's is.")
    reasons, rows = np.full(len(alerts), "", dtype=object), np.flatnonzero(alerts)
    for start in range(0, len(rows), _ROWS_EXPLAINED_AT_ONCE):
        some = rows[start : start + _ROWS_EXPLAINED_AT_ONCE]
        reasons[some] = model.explain(take_rows(X, some)).top_reasons(k)
    return reasons
