"""What the benchmarks share: data, a stopwatch, and Markdown rows."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.datasets import make_classification


def rare_events(
    n_rows: int, share: float, n_columns: int = 30, n_new: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return training rows, their labels, new rows and theirs. Each class has four clusters."""
    X, y = make_classification(
        n_rows + n_new,
        n_columns,
        n_informative=12,
        n_redundant=6,
        n_clusters_per_class=4,
        weights=[1 - share],
        flip_y=share / 20,
        random_state=0,
    )
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def seconds(work: Callable[..., Any], *arguments: Any, budget: float = 1.0) -> float:
    """Return the shortest of as many runs as start within ``budget`` seconds."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def _with_peak(work: Callable[..., float], *arguments: object) -> tuple[float, float]:
    return work(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def alone(work: Callable[..., float], *arguments: object) -> tuple[float, float]:
    """Return the seconds that some work reports, and the peak GB of its own process."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_with_peak, (work, *arguments))


def header(*cells: str) -> None:
    """Start a table."""
    print()
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


def row(*cells: Any) -> None:
    """Print a table's row, numbers to three digits."""
    shown = (f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in cells)
    print(f"| {' | '.join(shown)} |", flush=True)
