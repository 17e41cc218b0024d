"""Logs: beside CatBoost and featuretools, and as they grow. python -m benchmarks.logs"""

import os
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import alone, header, row, seconds
from ensembles import BlendClassifier
from reports.logs import AMOUNT, CUSTOMER, TIME, as_examples, by_hand, catboost, handbook
from trees.logic import Examples
from trees.logic.flattening import Flattening
from trees.logic.language.measures import ROW, Cell, Match, Source, Step, Summary

THREADS = 2
FUNCTIONS = ("count", "sum", "mean", "min", "max")


def blend_on_handbook(path: Path) -> float:
    """Return the seconds from the frame to the test rows' risks."""
    log, train, test = handbook(path)
    start, X = time.perf_counter(), as_examples(log)
    model = BlendClassifier(n_jobs=THREADS, random_state=0).fit(X[train], log["target"][train])
    model.predict_proba(X[test])
    return time.perf_counter() - start


def catboost_on_handbook(path: Path) -> float:
    """Return the seconds of the fit alone."""
    log, train, _ = handbook(path)
    return seconds(catboost(0, THREADS).fit, by_hand(log).iloc[train], log["target"][train])


def blend_on_made_up(n_rows: int, n_cards: int) -> float:
    """Return the seconds to fit and score a log of 60 days, in which fraud is a large payment."""
    rng = np.random.default_rng(0)
    card, fraud = rng.integers(n_cards, size=n_rows), rng.random(n_rows) < 0.01
    log = pd.DataFrame(
        {
            "at": pd.Timestamp("2024") + pd.to_timedelta(rng.uniform(0, 60, n_rows), "D"),
            "card": card,
            "shop": rng.integers(n_rows // 50, size=n_rows),
            "amount": rng.lognormal(3, 1, n_cards)[card] * rng.lognormal(1.5 * fraud, 0.5),
            "fraud": fraud,
        }
    )
    start = time.perf_counter()
    X = Examples.from_log(
        log, time="at", entities=["card", "shop"], target="fraud", label_delay="7D"
    )
    BlendClassifier(n_jobs=THREADS, random_state=0).fit(X, fraud).predict_proba(X)
    return time.perf_counter() - start


def our_aggregates(log: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """Return five aggregates of each customer's last 7 days, indexing included."""
    X = Examples.from_log(log, time=TIME, entities=[CUSTOMER], target="target")
    customer = Cell((Step("log", CUSTOMER, CUSTOMER, False),), CUSTOMER, "", ROW)
    source = Source("log", (Match(customer, customer),), True, True)
    amount = Cell((), "log", AMOUNT, "number")
    summaries = [
        Summary(source, each, amount, window=7 * 86400.0, unit="days") for each in FUNCTIONS
    ]
    return Flattening("log", X.schemas(), tuple(summaries)).of_conformed(X[rows]).to_numpy()


def featuretools_aggregates(log: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """Return the same, each up to its own row's time."""
    import featuretools as ft

    tables = ft.EntitySet()
    payments = log[["TRANSACTION_ID", TIME, CUSTOMER, AMOUNT]].copy()
    tables.add_dataframe(payments, "log", index="TRANSACTION_ID", time_index=TIME)
    tables.normalize_dataframe("log", "customers", CUSTOMER, make_time_index=False)
    tables.add_last_time_indexes()
    features = [
        ft.Feature(
            tables["log"].ww["TRANSACTION_ID" if each == "count" else AMOUNT],
            parent_dataframe_name="customers",
            primitive=getattr(ft.primitives, each.title()),
        )
        for each in FUNCTIONS
    ]
    cutoffs = log.iloc[rows][[CUSTOMER, TIME]].set_axis(["instance_id", "time"], axis=1)
    options = {"training_window": "7 days", "include_cutoff_time": False}
    table = ft.calculate_feature_matrix(features, tables, cutoff_time=cutoffs, **options)
    return table.to_numpy(float, na_value=np.nan)


def beside_featuretools(path: Path) -> None:
    """Time both on the same rows. featuretools would take hours for them all."""
    log, _, test = handbook(path)
    rows = test[:2000]
    with warnings.catch_warnings(action="ignore"):
        start, theirs = time.perf_counter(), featuretools_aggregates(log, rows)
        taken = time.perf_counter() - start
    np.testing.assert_allclose(our_aggregates(log, rows), theirs)
    header("five aggregates over 7 days", "rows", "seconds")
    row("featuretools", f"{len(rows):,}", taken)
    for some in rows, np.arange(len(log)):
        row("ours", f"{len(some):,}", seconds(our_aggregates, log, some))


if __name__ == "__main__":
    data = Path(os.environ["ROOTGUIDED_DATA"], "logs", "handbook.parquet")
    blend_on_made_up(5000, 50)  # compiles
    header("the Handbook's log", "seconds", "peak GB")
    row("blend: indexing, search, fit and prediction", *alone(blend_on_handbook, data))
    row("CatBoost: the fit alone, on hand-built columns", *alone(catboost_on_handbook, data))
    header("made-up log", "cards", "seconds", "peak GB")
    for n_rows, n_cards in (100_000, 1), (100_000, 1000), (1_000_000, 1), (1_000_000, 10_000):
        row(f"{n_rows:,} rows", f"{n_cards:,}", *alone(blend_on_made_up, n_rows, n_cards))
    if find_spec("featuretools"):
        beside_featuretools(data)
