"""A raw log of card payments: python -m reports.logs"""

from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.metrics import average_precision_score, roc_auc_score

from ensembles import BEATClassifier, BlendClassifier, BoostedClassifier, UBEATClassifier
from reports.publishing import Report, main
from trees.logic import Examples, LogicalTreeClassifier

TIME, AMOUNT, CUSTOMER, TERMINAL = "TX_DATETIME", "TX_AMOUNT", "CUSTOMER_ID", "TERMINAL_ID"
DELAY = 7  # days
SEEDS = range(3)


def handbook(path: Path) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Return the log, its rows of days 0 to 37, and those of days 45 to 51."""
    log = pd.read_parquet(path)
    day = (log[TIME] - log[TIME].min().normalize()).dt.days
    return log, np.flatnonzero(day <= 37), np.flatnonzero(day.between(45, 51))


def as_examples(log: pd.DataFrame) -> Examples:
    """Return the log as it is, with its roles named."""
    roles = {"time": TIME, "entities": [CUSTOMER, TERMINAL], "target": "target"}
    return Examples.from_log(log, label_delay=f"{DELAY}D", **roles)


def by_hand(log: pd.DataFrame) -> pd.DataFrame:
    """Return the 15 columns that are usually built for this log, with pandas alone."""

    def rolled(entity: str, column: str, days: int) -> pd.DataFrame:
        ordered = log.sort_values([entity, TIME])
        windows = ordered.groupby(entity).rolling(f"{days}D", on=TIME)[column]
        return windows.agg(["count", "sum"]).set_axis(ordered.index).sort_index()

    columns = {"amount": log[AMOUNT], "hour": log[TIME].dt.hour, "day": log[TIME].dt.day_of_week}
    unknown = rolled(TERMINAL, "target", DELAY)
    for days in 1, 7, 30:
        paid, known = (
            rolled(CUSTOMER, AMOUNT, days),
            rolled(TERMINAL, "target", days + DELAY) - unknown,
        )
        columns[f"customer count {days}"] = paid["count"]
        columns[f"customer mean {days}"] = paid["sum"] / paid["count"]
        columns[f"terminal count {days}"] = known["count"]
        columns[f"terminal risk {days}"] = (known["sum"] / known["count"]).fillna(0)
    return pd.DataFrame(columns)


def catboost(seed: int, n_threads: int) -> CatBoostClassifier:
    """Return CatBoost on its defaults."""
    quiet = {"verbose": False, "allow_writing_files": False}
    return CatBoostClassifier(random_seed=seed, thread_count=n_threads, **quiet)


def build(report: Report) -> None:
    """Score the default models on the raw log, and the peers on hand-built columns."""
    log, train, test = handbook(report.data("logs/handbook.parquet"))
    y, raw, built = log["target"].to_numpy(), as_examples(log), by_hand(log).to_numpy()
    contenders = {
        "blend": (raw, lambda seed: BlendClassifier(n_jobs=-1, random_state=seed)),
        "boosted": (raw, lambda seed: BoostedClassifier(n_jobs=-1, random_state=seed)),
        "UBEAT": (raw, lambda seed: UBEATClassifier(n_jobs=-1, random_state=seed)),
        "BEAT": (raw, lambda seed: BEATClassifier(n_jobs=-1, random_state=seed)),
        "one logical tree": (raw, lambda seed: LogicalTreeClassifier()),
        "blend, by hand": (built, lambda seed: BlendClassifier(n_jobs=-1, random_state=seed)),
        "CatBoost, by hand": (built, lambda seed: catboost(seed, -1)),
        "LightGBM, by hand": (built, lambda seed: LGBMClassifier(random_state=seed, verbose=-1)),
    }
    rows = []
    for name, (X, make) in contenders.items():
        for seed in SEEDS[:1] if "logical" in name else SEEDS:
            risks = make(seed).fit(X[train], y[train]).predict_proba(X[test])[:, 1]
            figures = roc_auc_score(y[test], risks), average_precision_score(y[test], risks)
            rows.append((name, seed, *figures, y[test].sum() / risks.sum()))
    names = ["model", "seed", "AUROC", "average precision", "observed / expected"]
    scores = pd.DataFrame(rows, columns=names).set_index("model")
    report.text(
        "# A raw log of card payments",
        "The Fraud Detection Handbook's simulated log (Le Borgne and colleagues) has "
        f"{len(log):,} payments. Models train on days 0 to 37 ({y[train].sum():,} frauds) and are "
        f"tested on days 45 to 51 ({y[test].sum():,}). A label is known after {DELAY} days. Ours "
        "get the log as it is. *By hand* is the usual 15 columns: amount, hour and weekday, and "
        "over 1, 7 and 30 days the customer's count and mean amount and the terminal's count and "
        f"fraud rate. All models keep their defaults. Figures are means over {len(SEEDS)} seeds; "
        "the tree has no seed.",
    )
    report.table(scores.drop(columns="seed").groupby("model", sort=False).mean(), digits=3)
    report.text(
        "**The summaries that a fit starts from were chosen with this log in view**, on days 38 to "
        "44, which are neither trained nor tested on here. Its frauds follow three simple "
        "simulated patterns, so a real log may well give less."
    )
    report.csv("scores", scores)


if __name__ == "__main__":
    main("logs", build)
