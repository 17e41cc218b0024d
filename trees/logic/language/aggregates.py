"""The functions by which an ``Aggregate`` summarises the rows of an example."""

import numpy as np

FUNCTIONS = ("count", "max", "min", "mean", "sum")


def functions_for(kind: str) -> tuple[str, ...]:
    """Return the summaries that the search tries on a column. The earlier wins a tie."""
    return ("max", "min", "mean") if kind == "date" else ("max", "min", "mean", "sum")


def summarise(function: str, owner: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
    """Return a summary of each of ``n`` owners' known values; NaN where there are none."""
    if np.isnan(values).any():
        known = ~np.isnan(values)
        owner, values = owner[known], values[known]
    result, starts = np.full(n, np.nan), run_starts(owner)
    present = owner[starts]
    if function in ("min", "max"):
        result[present] = (np.minimum if function == "min" else np.maximum).reduceat(values, starts)
    else:  # bincount adds from left to right, as Prolog does, so the two agree to the last bit
        result[present] = np.bincount(owner, values, n)[present]
        if function == "mean":
            result[present] /= np.diff(starts, append=len(owner))
    return result


def run_starts(rising: np.ndarray) -> np.ndarray:
    """Return where each run of equal values begins."""
    changes = np.ones(len(rising), dtype=bool)
    np.not_equal(rising[1:], rising[:-1], out=changes[1:])
    return np.flatnonzero(changes)
