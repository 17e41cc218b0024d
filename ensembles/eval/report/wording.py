"""Figures and their intervals as people read them."""

import re

import numpy as np
import pandas as pd

from ensembles.eval.metrics.columns import short_number

NAMES = {
    "auroc": "AUROC",
    "average_precision": "average precision",
    "brier": "Brier score",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
    "observed_expected": "observed/expected",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "alert_share": "rows alerted",
    "net_benefit": "net benefit",
    "money": "money caught",
    "money_share": "share of the money",
}
OPERATING = ["sensitivity", "specificity", "ppv", "npv"]
_SHARES = (*OPERATING, "alert_share", "money_share")
_DECIMALS = {"auroc": 3, "average_precision": 3, "brier": 4, "net_benefit": 4}
DASH = "–"
_INTERVAL = re.compile(r"(.*?) (\([−+]?\d[^()]* to [^()]*\))")


def percent(share: float) -> str:
    """Return a risk or a share to three digits."""
    return f"{100 * share:.3g}%"


def split_interval(cell: str) -> tuple[str, str]:
    """Return a cell's value, and any interval, which a table keeps on one line."""
    match = _INTERVAL.fullmatch(cell)
    return (match[1], match[2]) if match else (cell, "")


def with_interval(figure: str, found: pd.Series, *, signed: bool = False) -> str:
    """Return a value and, in brackets, the ends of its interval."""
    if np.isnan(found["value"]):
        return DASH
    ends = found[["low", "high"]].to_numpy(float)
    scale, unit = (100, " points" if signed else "%") if figure in _SHARES else (1, "")
    decimals = 1 if figure in _SHARES else _DECIMALS.get(figure, 2)
    if figure in (*_SHARES, "brier", "net_benefit"):  # of a very rare class, these differ late
        half = scale * np.ptp(ends) / 2
        decimals += int(np.clip(-np.log10(half) - decimals + 1, 0, 2)) if half > 1e-9 else 0

    def show(number: float) -> str:
        if figure == "money":
            return ("+" if signed and number > 0 else "") + short_number(number)
        return f"{scale * number:{'+' * signed}z.{decimals}f}"

    text = show(found["value"]) + unit
    if not np.isnan(ends).any() and np.ptp(ends) > 1e-9:
        text += f" ({show(ends[0])} to {show(ends[1])})"
    return text.replace("-", "−")
