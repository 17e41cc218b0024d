"""Awkward shapes at two sizes, and the commands' start-up: python -m benchmarks.shapes"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks.timing import alone, header, rare_events, row, seconds
from ensembles import BEATClassifier, BlendClassifier, UBEATClassifier
from ensembles.datasets import find_sources
from ensembles.eval.models import make_model
from ensembles.eval.peers import Encoded

N_TESTED = 2000  # rows at least, so that an AUROC means something

Data = tuple[pd.DataFrame, np.ndarray]


def plain(n_rows: int, n_columns: int = 30) -> Data:
    """Numbers, with 5% positives."""
    X, y, *_ = rare_events(n_rows, 0.05, n_columns)
    return pd.DataFrame(X).add_prefix("c"), y


def many_levels(n_rows: int) -> Data:
    """A text column of 10,000 levels, a tenth of which draw half of the positives."""
    (X, y), rng = plain(n_rows), np.random.default_rng(0)
    levels = rng.integers(np.where(y & (rng.random(n_rows) < 0.5), 1_000, 10_000))
    return X.assign(merchant=[f"shop {level}" for level in levels]), y


def gaps(n_rows: int) -> Data:
    """Two values in five are missing."""
    X, y = plain(n_rows)
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.4), y


def many_classes(n_rows: int) -> Data:
    """Twenty classes of equal size."""
    X, y = make_classification(n_rows, 30, n_informative=12, n_classes=20, random_state=0)
    return pd.DataFrame(X), y


SHAPES: dict[str, tuple[Callable[[int], Data], int]] = {
    "5,000 columns": (lambda n: plain(n, 5_000), 500),
    "10,000 levels": (many_levels, 10_000),
    "40% missing": (gaps, 10_000),
    "20 classes": (many_classes, 2_000),
    "BEAT, against a random forest": (plain, 3_000),
}


def fit_of_classes(make: type[BlendClassifier | UBEATClassifier], n_classes: int) -> float:
    """Return the seconds of a fit to 5,000 × 5, on one thread. Each class is one cluster."""
    rng, y = np.random.default_rng(0), np.arange(5000) % n_classes
    X = rng.normal(scale=1.5, size=(n_classes, 5))[y] + rng.normal(size=(len(y), 5))
    return seconds(make(random_state=0).fit, X, y, budget=1e-9)


def classes() -> None:
    """Measure time and memory with very many classes."""
    alone(fit_of_classes, BlendClassifier, 3)  # compiles
    header("5,000 × 5", "classes", "fit, s", "peak GB of the process")
    for name, make in ("UBEAT", UBEATClassifier), ("blend", BlendClassifier):
        for n_classes in 100, 1000:
            row(name, f"{n_classes:,}", *alone(fit_of_classes, make, n_classes))


def fit_and_score(
    model: Any, X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, truth: np.ndarray
) -> tuple[float, float]:
    """Return the seconds, without a peer's encoding, and the AUROC."""
    start = time.perf_counter()
    risks = model.fit(X, y).predict_proba(new)
    elapsed = time.perf_counter() - start - getattr(model, "encode_seconds_", 0)
    risks = risks if risks.shape[1] > 2 else risks[:, 1]
    return elapsed, roc_auc_score(truth, risks, multi_class="ovr")


def shapes() -> None:
    """Fit and score on two threads."""
    header("shape", "rows", "ours, s", "peer, s", "ratio", "our AUROC", "peer's AUROC")
    for name, (make, small) in SHAPES.items():
        ours, peer = UBEATClassifier(n_jobs=2, random_state=0), make_model("brf", n_jobs=2)
        if name.startswith("BEAT"):
            ours = BEATClassifier(n_jobs=2, random_state=0)
            peer = Encoded(RandomForestClassifier(n_jobs=2, random_state=0))
        for n in small, 10 * small:
            X, y = make(n + max(n, N_TESTED))
            halves = X[:n], y[:n], X[n:], y[n:]
            times, areas = np.array([fit_and_score(model, *halves) for model in (ours, peer)]).T
            row(name, f"{n:,}", *times, times[1] / times[0], *(f"{each:.3f}" for each in areas))


def gene_tables(folder: Path) -> None:
    """Time the real wide tables, as the mean of five seeds' halves, on arrays and one thread."""
    header("table", "shape", "ours, s", "peer, s", "ratio", "our AUROC", "peer's AUROC")
    for source in find_sources([folder]):
        data, runs = source.load(), []
        for seed in range(5):
            X, new, y, truth = train_test_split(
                data.X.to_numpy(float), data.y, test_size=0.5, stratify=data.y, random_state=seed
            )
            models = UBEATClassifier(random_state=seed), make_model("brf", seed)
            runs.append([fit_and_score(model, X, y, new, truth) for model in models])
        times, areas = np.mean(runs, axis=0).T
        shape = "{:,} × {:,}".format(*data.X.shape)
        row(data.name, shape, *times, times[1] / times[0], *(f"{each:.3f}" for each in areas))


def chores(folder: Path) -> None:
    """Time the work around a model."""
    header("work", "time")
    X, y = many_levels(100_000)
    model = UBEATClassifier(n_jobs=2, random_state=0).fit(X, y)
    row(
        "scoring a one-row DataFrame with text",
        f"{1e3 * seconds(model.predict_proba, X[:1]):.2f} ms",
    )
    for n in 100, 1_000:
        row(f"explaining {n:,} rows", f"{seconds(model.explain, X[:n], budget=0.2):.2f} s")
    X.assign(fraud=y).to_csv(table := folder / "claims.csv", index=False)
    X[:500].assign(fraud=y[:500]).to_csv(small := folder / "few.csv", index=False)
    ours, bare = seconds(find_sources([table])[0].load), seconds(pd.read_csv, table)
    row(
        "reading and screening a 100,000 × 32 CSV", f"{ours:.2f} s; pandas reads it in {bare:.2f} s"
    )
    saved, scores = folder / "model.zip", folder / "scores.csv"
    for name, command in {
        "`ensembles.eval --help`": ["ensembles.eval", "--help"],
        "`ensembles --help`": ["ensembles", "--help"],
        "`ensembles fit --model ubeat`, 100,000 rows": [
            "ensembles",
            "fit",
            table,
            "--model",
            "ubeat",
            "--out",
            saved,
        ],
        "`ensembles predict`, 100,000 rows": [
            "ensembles",
            "predict",
            saved,
            table,
            "--out",
            scores,
        ],
        "`ensembles validate`, 100,000 rows": [
            "ensembles",
            "validate",
            saved,
            table,
            "--target",
            "fraud",
            "--out",
            folder / "validation",
        ],
        "`ensembles predict`, 500 rows": ["ensembles", "predict", saved, small, "--out", scores],
    }.items():
        scores.unlink(missing_ok=True)
        arguments = [sys.executable, "-m", *command]
        elapsed = seconds(
            lambda a: subprocess.run(a, check=True, capture_output=True), arguments, budget=3
        )
        row(name, f"{elapsed:.2f} s")
    imports = [sys.executable, "-c", "import numba, pandas, sklearn.base"]
    row("importing numba, pandas and scikit-learn", f"{seconds(subprocess.run, imports):.2f} s")
    for name in "BlendClassifier", "UBEATClassifier":
        fit = f"import ensembles, keel; ensembles.{name}().fit(*keel.load('yeast3'))"
        empty = os.environ | {"NUMBA_CACHE_DIR": str(folder / name)}
        first = partial(subprocess.run, env=empty, check=True, capture_output=True)
        elapsed = seconds(first, [sys.executable, "-c", fit])
        row(f"a first fit of `{name}`, with imports and compiling", f"{elapsed:.1f} s")


if __name__ == "__main__":
    classes()
    UBEATClassifier().fit(*plain(500))
    shapes()
    gene_tables(Path(os.environ["ROOTGUIDED_DATA"], "wide"))
    with tempfile.TemporaryDirectory() as scratch:
        chores(Path(scratch))
