"""Small tables, and models that show what the evaluation does with them."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB

from trees.logic import Examples

ROOT = Path(__file__).parents[3]
NB = "sklearn.naive_bayes:GaussianNB"
LDA = "sklearn.discriminant_analysis:LinearDiscriminantAnalysis"
FIGURES = ["dataset", "model", "repeat", "fold", "auroc", "average_precision", "accuracy", "brier"]


def table(n=120, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 3)).round(3), columns=["a", "b", "c"])
    return X, np.where(X["a"] + random.normal(size=n) > 0.9, "cancer", "healthy")


def write_table(path, seed=0):
    X, y = table(seed=seed)
    X.assign(outcome=y).to_csv(path, index=False)
    return path


def accounts():
    random = np.random.default_rng(0)
    payments = pd.DataFrame({"account": random.integers(60, size=240), "sum": random.random(240)})
    y = np.isin(np.arange(60), payments.loc[payments["sum"] > 0.9, "account"])
    examples = Examples.from_frames(
        {"accounts": pd.DataFrame({"id": range(60), "fraud": y}), "payments": payments},
        examples="accounts",
        target="fraud",
        keys={"accounts": "id"},
        links={"payments": {"account": "accounts"}},
    )
    return examples, y


class Logged(GaussianNB):
    """Writes a line a fit into ``folder``, and waits for as long as the file ``gate`` holds it."""

    def __init__(self, folder=".", *, priors=None, var_smoothing=1e-9):
        super().__init__(priors=priors, var_smoothing=var_smoothing)
        self.folder = folder

    def fit(self, X, y):
        with open(Path(self.folder, "fits"), "a") as log:
            log.write(f"{os.getpid()}\n")
        gate = Path(self.folder, "gate")
        try:
            if len(fits(self.folder)) > int(gate.read_text()):
                with open(Path(self.folder, "waiting"), "a") as log:
                    log.write(f"{os.getpid()}\n")
                while gate.exists():
                    time.sleep(0.02)
        except FileNotFoundError:
            pass
        return super().fit(X, y)


class FailsWithFirstRow(GaussianNB):
    def fit(self, X, y):
        if 0 in X.index:
            self.fail()
        return super().fit(X, y)

    def fail(self):
        raise RuntimeError("no luck")


class DiesWithFirstRow(FailsWithFirstRow):
    def fail(self):
        os._exit(9)


class HoardsMemory(Logged):
    def fit(self, X, y):
        sys.hoard = [*getattr(sys, "hoard", []), b"x" * 120_000_000]
        time.sleep(0.4)  # loky looks at a worker's memory once a second
        return super().fit(X, y)


def fits(folder, name="fits"):
    """Return the process of each fit that ``Logged`` has begun."""
    path = Path(folder, name)
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []


def start(*arguments, cwd, preexec_fn=lambda: None, **options):
    """Start ``python -m ...`` as a terminal would: in a process group of its own."""

    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # tests run in the background ignore it
        preexec_fn()

    return subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        start_new_session=True,
        preexec_fn=prepare,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
    )


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError("the condition never came true")
