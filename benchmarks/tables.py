"""Fitting and scoring on the 20 real tables, beside the peers: python -m benchmarks.tables"""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from imblearn.ensemble import BalancedRandomForestClassifier
from lightgbm import LGBMClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

from benchmarks.boosting import LightGBMOnFolds
from benchmarks.timing import header, row, seconds
from ensembles import BlendClassifier, BoostedClassifier, UBEATClassifier
from trees.data.schema import Schema

N_SCORED = 50_000
ONE_ROW_TABLES = ("churn", "ozone-8h", "seismic-bumps")  # CatBoost fits these in seconds


def halves(path: Path) -> list[Any]:
    """Return a table's two halves, and their labels."""
    X = pd.read_parquet(path)
    y = X.pop("target").to_numpy()
    return train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)


def bulk(paths: list[Path]) -> None:
    """Time every model on one thread. Ours get the DataFrame, and the peers its codes."""
    ours = {
        "blend": BlendClassifier,
        "boosted": BoostedClassifier,
        "boosted, no attributes": partial(BoostedClassifier, construct_attributes=False),
        "UBEAT": UBEATClassifier,
    }
    peers = {
        "BalancedRandomForest": BalancedRandomForestClassifier,
        "XGBoost": XGBClassifier,
        "LightGBM": lambda **common: LGBMClassifier(verbose=-1, **common),
        "LightGBM, same work": LightGBMOnFolds,
    }
    rows = []
    for path in paths:
        X, new, y, truth = halves(path)
        schema, drawn = Schema.learn(X), np.resize(np.arange(len(new)), N_SCORED)
        codes, new_codes = (np.ascontiguousarray(schema.encode(each)) for each in (X, new))
        frames = schema.decode(codes), schema.decode(new_codes).iloc[drawn]
        for name, make in (ours | peers).items():
            train, test = frames if name in ours else (codes, new_codes[drawn])
            model = make(n_jobs=1, random_state=0)
            fit = seconds(model.fit, train, y, budget=0.1)
            auroc = roc_auc_score(truth[drawn], model.predict_proba(test)[:, 1])
            rows.append((name, fit, seconds(model.predict_proba, test, budget=0.1), auroc))
    header(f"{len(paths)} tables", "fit, s", f"{N_SCORED:,} rows of each, s", "mean AUROC")
    for name, each in pd.DataFrame(rows).groupby(0, sort=False):
        row(name, each[1].sum(), each[2].sum(), f"{each[3].mean():.4f}")


def one_row(paths: list[Path]) -> None:
    """Time single rows in each form. CatBoost takes no dict, so it gets the dict's values."""
    header("one row, µs", "array", "DataFrame", "dict")
    for path in paths:
        X, new, y, _ = halves(path)
        text = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
        X, new = (each.astype(dict.fromkeys(text, object)) for each in (X, new[:50]))
        quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
        records = new.to_dict("records")
        for name, model in {
            "blend": BlendClassifier(random_state=0),
            "UBEAT": UBEATClassifier(random_state=0),
            "CatBoost": CatBoostClassifier(cat_features=text, **quiet),
        }.items():
            forms = [
                list(new.to_numpy()[:, None]),
                [new[i : i + 1] for i in range(len(new))],
                [[*each.values()] for each in records] if name == "CatBoost" else records,
            ]
            score = model.fit(X, y).predict_proba
            times = [
                seconds(lambda f, rows: [*map(f, rows)], score, each, budget=0.3) for each in forms
            ]
            row(f"{path.stem}, {name}", *(each * 1e6 / len(new) for each in times))


if __name__ == "__main__":
    files = sorted(Path(os.environ["ROOTGUIDED_DATA"], "tables").glob("*.parquet"))
    X, _, y, _ = halves(files[0])
    BlendClassifier().fit(X, y).predict_proba(X)  # compiles
    bulk(files)
    one_row([each for each in files if each.stem in ONE_ROW_TABLES])
