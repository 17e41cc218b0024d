"""The blend and UBEAT beside their peers on large tables: python -m benchmarks.large"""

import multiprocessing
import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from catboost import CatBoostClassifier
from imblearn.ensemble import BalancedRandomForestClassifier
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

from benchmarks.boosting import LightGBMOnFolds
from benchmarks.timing import header, rare_events, row, seconds
from ensembles import BlendClassifier, BoostedClassifier, UBEATClassifier

THREADS = 2


def models() -> dict[str, Any]:
    """Return the contenders, on their defaults and equal threads."""
    common = {"n_jobs": THREADS, "random_state": 0}
    quiet = {"thread_count": THREADS, "verbose": False, "allow_writing_files": False}
    return {
        "blend": BlendClassifier(**common),
        "boosted": BoostedClassifier(**common),
        "UBEAT": UBEATClassifier(**common),
        "BalancedRandomForest": BalancedRandomForestClassifier(**common),
        "XGBoost": XGBClassifier(**common),
        "LightGBM": LGBMClassifier(class_weight="balanced", verbose=-1, **common),
        "LightGBM, same work": LightGBMOnFolds(**common),
        "CatBoost": CatBoostClassifier(**quiet),
        "CatBoost, 300 trees": CatBoostClassifier(300, **quiet),
    }


def one_row(model: Any, rows: np.ndarray) -> float:
    """Return the milliseconds for a row, over 50 different ones."""
    return 20 * seconds(lambda: [model.predict_proba(each) for each in rows[:50, None]], budget=0.3)


def contest(n_rows: int, share: float) -> None:
    """Time fitting and scoring. Threads only slow a single row, so it is also timed with one."""
    X, y, new, truth = rare_events(n_rows, share, n_new=200_000)
    columns = "fit, s", "200,000 rows, s", "one row, ms", "on one thread", "AUROC"
    header(f"{n_rows:,} × 30, {share:.1%}", *columns)
    for name, model in models().items():
        times = [seconds(model.fit, X, y, budget=3), seconds(model.predict_proba, new)]
        auroc = roc_auc_score(truth, model.predict_proba(new)[:, 1])
        times.append(one_row(model, new))
        alone = one_row(model.set_params(n_jobs=1), new) if "n_jobs" in model.get_params() else "–"
        row(name, *times, alone, f"{auroc:.4f}")


def extra_memory(folder: Path, model: Any) -> float:
    """Return the peak memory that a fit adds to a fresh process, as a share of its input."""
    X, y = np.load(folder / "X.npy"), np.load(folder / "y.npy")
    model.fit(X[:5000], y[:5000])
    process, fit = psutil.Process(), threading.Thread(target=model.fit, args=(X, y))
    peak = before = process.memory_info().rss
    fit.start()
    while fit.is_alive():
        peak = max(peak, process.memory_info().rss)
        fit.join(0.002)
    return float((peak - before) / X.nbytes)


def threads_and_memory() -> None:
    """Measure both on the largest table."""
    X, y, *_ = rare_events(1_000_000, 0.01)
    header("1,000,000 × 30", "two threads against one", "memory beyond the input, in inputs")
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "X.npy"), X)
        np.save(Path(folder, "y.npy"), y)
        for name in "blend", "UBEAT":
            model = models()[name]
            one, two = (seconds(clone(model).set_params(n_jobs=n).fit, X, y) for n in (1, 2))
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                row(name, one / two, pool.apply(extra_memory, (Path(folder), model)))


if __name__ == "__main__":
    BlendClassifier().fit(*rare_events(500, 0.1)[:2])
    contest(1_000_000, 0.01)
    contest(285_000, 0.002)
    contest(5_000, 0.01)
    threads_and_memory()
