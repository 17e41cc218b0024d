"""How often each model's reasons agree with permutation SHAP, and what they cost."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from ensembles.datasets import Dataset
from ensembles.eval.models import make_model
from reports.publishing import Report, main
from trees import allow_unfamiliar

TUNED_ON = ["churn", "nhanes-10y-death", "support2-7day-death", "polish-bankruptcy-1y"]
SET_ASIDE = ["brfss-heart-2020", "give-me-credit", "online-shoppers", "seismic-bumps", "ozone-8h"]
ENSEMBLES = ["blend", "boosted", "additive", "ubeat", "beat"]
FEW_TREES = ["c45", "cart", "eat"]
MOST_ROWS, N_ALERTS = 10_000, 20
BACKGROUND, EVALUATIONS, N_POOLED = 100, 300, 10
N_ORDERS = 1000  # in each half of the long run
LEAST_RISK, LEAST_SIZE = 1e-6, 0.01


def build(report: Report) -> None:
    """Publish each model's agreement with SHAP, beside SHAP's agreement with itself."""
    datasets = report.some(list(_datasets(report)))
    rows = [_measure(data, name) for data in datasets for name in ENSEMBLES + FEW_TREES]
    figures = pd.DataFrame([row for row in rows if row])
    report.text(
        "# Do the reasons agree with SHAP?",
        f"Each model is fitted with its defaults on half of a table of up to {MOST_ROWS:,} rows, "
        f"and explains its first {N_ALERTS} alerts in the other half. The `shap` package's "
        "permutation explainer does the same on the log-odds of `predict_proba`, in two ways. One "
        f"**run** has {EVALUATIONS} evaluations against {BACKGROUND} random training rows; there "
        "are two, and our figure is the mean over both. **Pooled** SHAP has less noise of its own: "
        f"it is the mean of {N_POOLED} runs of one permutation, each against other rows.",
        "**Top** is the share of alerts with the same top reason. **Signs** is the share in which "
        "the three largest contributions of either side all have the same sign on the other, "
        f"leaving out those under {LEAST_SIZE}.",
    )
    is_tuned = figures["table"].isin(["a + b + c", *TUNED_ON])
    report.text("## Tables that played no part in the design")
    report.table(_pooled(figures[~is_tuned], "model"), digits=2)
    report.text("## Tables that did")
    report.table(_pooled(figures[is_tuned], "model"), digits=2)
    report.text(
        "## By table",
        "For the five ensembles together. `a + b + c` is made up: its rare class is where that sum "
        "is over 2.5. `card log` has counts, amounts and fraud rates over five windows.",
    )
    report.table(_pooled(figures[figures["model"].isin(ENSEMBLES)], "table"), digits=2)
    report.csv("figures", figures.set_index(["table", "model"]))
    report.text(
        "## Single trees and EAT against a long run",
        f"Their log-odds jump, so {N_POOLED} permutations often miss the top reason. The long run "
        f"is the same method, written in the script, with {2 * N_ORDERS:,} permutations for each "
        "alert and a random training row for each. The alerts are those above, of all tables.",
    )
    rows = [_measure_at_length(data, name) for data in datasets for name in FEW_TREES]
    figures = pd.DataFrame([row for row in rows if row])
    report.table(_pooled(figures, "model"), digits=2)
    report.csv("long-run", figures.set_index(["table", "model"]))


def _datasets(report: Report) -> Iterator[Dataset]:
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 5)), columns=[*"abcde"])
    yield Dataset("a + b + c", X, (X["a"] + X["b"] + X["c"] > 2.5).to_numpy(int), positive=1)
    for name in TUNED_ON + SET_ASIDE:
        table = pd.read_parquet(report.data("tables") / f"{name}.parquet")
        table = table.sample(min(len(table), MOST_ROWS), random_state=0)
        yield Dataset(name, table.drop(columns="target"), table["target"].to_numpy(), positive=1)
    yield _card_log(pd.read_parquet(report.data("logs") / "handbook.parquet"))


def _card_log(log: pd.DataFrame) -> Dataset:
    """Return strongly correlated aggregates, for every fraud and a sample of the other rows."""
    log = log.sort_values("TX_DATETIME", ignore_index=True)
    columns = {"amount": log["TX_AMOUNT"]}
    for entity in ("CUSTOMER_ID", "TERMINAL_ID"):
        order = log.sort_values(entity, kind="stable").index
        for days in (1, 3, 7, 14, 30):
            earlier = log.groupby(entity).rolling(f"{days}D", on="TX_DATETIME", closed="left")
            figures = {
                "count": earlier["TX_AMOUNT"].count().fillna(0),
                "mean amount": earlier["TX_AMOUNT"].mean(),
                "greatest amount": earlier["TX_AMOUNT"].max(),
                "fraud rate": earlier["target"].mean(),
            }
            for name, values in figures.items():
                columns[f"{name} of {entity} in {days}d"] = pd.Series(values.to_numpy(), order)
    rows = (
        log.sample(frac=1, random_state=0).sort_values("target", kind="stable").index[-MOST_ROWS:]
    )
    X, y = pd.DataFrame(columns).loc[rows], log.loc[rows, "target"].to_numpy()
    return Dataset("card log", X, y, positive=1)


def _fitted(data: Dataset, name: str) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    """Return a model, the half of the rows that it was fitted on, and its alerts in the other."""
    train, test, y, _ = train_test_split(
        data.X, data.y, test_size=0.5, stratify=data.y, random_state=0
    )
    model = make_model(name)
    model.set_params(**{"random_state": 0} if name in ENSEMBLES else {}).fit(train, y)
    return model, train, test[model.predict(test) == 1][:N_ALERTS]


def _measure(data: Dataset, name: str) -> dict[str, Any]:
    model, train, alerts = _fitted(data, name)
    if not len(alerts):
        return {}
    with allow_unfamiliar():  # alerts are unlike most rows, and so are SHAP's mixtures
        model.explain(alerts[:1])
        start = time.process_time()
        ours = model.explain(alerts).contributions.reindex(columns=train.columns, fill_value=0.0)
        seconds = time.process_time() - start
        runs = [_shap(model, train, alerts, EVALUATIONS, seed) for seed in (1, 2)]
        short = (
            _shap(model, train, alerts, 2 * train.shape[1] + 1, 3 + i) for i in range(N_POOLED)
        )
        pooled = sum(short) / N_POOLED
    agreements = {
        "pooled": _agreement(ours.to_numpy(), pooled),
        "a run": np.mean([_agreement(ours.to_numpy(), run) for run in runs], axis=0),
        "run with run": _agreement(*runs),
    }
    figures = {"table": data.name, "model": name, "alerts": len(alerts)}
    for place, measure in enumerate(("top", "signs")):
        figures |= {f"{measure}: {kind}": pair[place] for kind, pair in agreements.items()}
    print(f"{data.name}, {name}: {np.round(list(agreements.values()), 2).tolist()}", flush=True)
    return figures | {"CPU ms an alert": 1000 * seconds / len(alerts)}


def _measure_at_length(data: Dataset, name: str) -> dict[str, Any]:
    model, train, alerts = _fitted(data, name)
    if not len(alerts):
        return {}
    with allow_unfamiliar():
        ours = model.explain(alerts).contributions.reindex(columns=train.columns, fill_value=0.0)
        halves = [_long_run(model, train, alerts, seed) for seed in (1, 2)]
    top, signs = _agreement(ours.to_numpy(), np.mean(halves, axis=0))
    figures = {"table": data.name, "model": name, "alerts": len(alerts), "top": top, "signs": signs}
    return figures | {"top: half with half": _agreement(*halves)[0]}


def _long_run(model: Any, train: pd.DataFrame, alerts: pd.DataFrame, seed: int) -> np.ndarray:
    """Return permutation Shapley values, with another training row for each order of columns."""
    places, log_odds = _by_places(model, pd.concat([alerts, train]))
    rng, n_columns, found = np.random.default_rng(seed), train.shape[1], []
    for alert in places[: len(alerts)]:
        starts = rng.choice(places[len(alerts) :], N_ORDERS)
        turns = rng.random((N_ORDERS, n_columns)).argsort(axis=1)
        is_taken = turns[:, None] < np.arange(n_columns + 1)[:, None]
        paths = np.where(is_taken, alert, starts[:, None]).reshape(-1, n_columns)
        steps = np.diff(log_odds(paths).reshape(N_ORDERS, -1))
        found.append(np.take_along_axis(steps, turns, axis=1).mean(axis=0))
    return np.array(found)


def _by_places(
    model: Any, cells: pd.DataFrame
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Return each cell's place among its column's values, and the log-odds of rows of places."""
    codes, distinct = zip(
        *(pd.factorize(cells[c], use_na_sentinel=False) for c in cells), strict=True
    )
    distinct = [each if each.dtype.kind in "biuf" else pd.Categorical(each) for each in distinct]
    least = 0.0 if hasattr(model, "threshold_") else LEAST_RISK  # a tree's risk can be 0 or 1

    def log_odds(rows: np.ndarray) -> np.ndarray:
        by_column = rows.T.astype(np.intp, order="C")
        columns = (own.take(at) for own, at in zip(distinct, by_column, strict=True))
        risks = model.predict_proba(pd.DataFrame(dict(zip(cells, columns, strict=True))))
        return np.diff(np.log(risks.clip(least)))[:, 0]

    return np.column_stack(codes).astype(np.float32), log_odds


def _shap(
    model: Any, train: pd.DataFrame, alerts: pd.DataFrame, n_evaluations: int, seed: int
) -> np.ndarray:
    """Return the ``shap`` package's values. It mixes numbers, so it is given the cells' places."""
    import shap

    cells = pd.concat([alerts, train.sample(BACKGROUND, random_state=seed)])
    places, log_odds = _by_places(model, cells)
    masker = shap.maskers.Independent(places[len(alerts) :], max_samples=BACKGROUND)
    explainer = shap.PermutationExplainer(log_odds, masker, seed=seed)
    found = explainer(places[: len(alerts)], max_evals=n_evaluations, batch_size=1000, silent=True)
    return np.asarray(found.values)


def _agreement(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return the shares of rows with the same top reason, and with the same leading signs."""
    leading = np.zeros(first.shape, dtype=bool)
    for sizes in np.abs(first), np.abs(second):
        leading |= (sizes >= np.sort(sizes, axis=1)[:, [-3]]) & (sizes >= LEAST_SIZE)
    differs = leading & (np.sign(first) != np.sign(second))
    same_top = first.argmax(axis=1) == second.argmax(axis=1)
    return float(same_top.mean()), float(1 - differs.any(axis=1).mean())


def _pooled(figures: pd.DataFrame, by: str) -> pd.DataFrame:
    """Return the mean of each figure over all the alerts of a model or a table."""
    measures = figures.drop(columns=["table", "model", "alerts"])
    n_alerts = figures["alerts"].groupby(figures[by], sort=False).sum()
    sums = measures.mul(figures["alerts"], axis=0).groupby(figures[by], sort=False).sum()
    return pd.concat([n_alerts, sums.div(n_alerts, axis=0)], axis=1)


if __name__ == "__main__":
    main("reasons", build)
