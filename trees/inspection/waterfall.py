"""One row's contributions as a picture: steps from the average row to its risk."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from trees.typing import Label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RAISES, LOWERS = "#D55E00", "#0072B2"
LINE_LENGTH, MAX_LINES = 46, 3  # of a step's name
_RISKS = np.array([1e-6, 1e-4, 1e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3])
RISK_TICKS = np.concatenate([_RISKS, [0.5], 1 - _RISKS[::-1]])


def draw_steps(
    names: list[str], steps: list[float], baseline: float, risk: float, label: Label
) -> Figure:
    """Draw a bar for each step on the log-odds, with the risk on a second axis.

    A step that lowers the risk is hollow, so that the two kinds differ in grey as well.
    """
    from matplotlib.figure import Figure

    names = [_wrapped(name) for name in names]
    line_height = 0.16 + 0.15 * max((name.count("\n") + 1 for name in names), default=1)
    figure = Figure(figsize=(8, 1.7 + line_height * (len(steps) + 1)), layout="constrained")
    axes = figure.subplots()
    edges, places = baseline + np.cumsum([0, *steps]), np.arange(len(steps))
    axes.barh(
        places,
        steps,
        height=0.62,
        left=edges[:-1],
        color=[RAISES if step > 0 else "white" for step in steps],
        edgecolor=[RAISES if step > 0 else LOWERS for step in steps],
        zorder=3,
    )
    for place, step in enumerate(steps):  # in a margin of their own, where no line crosses them
        axes.text(
            1.01,
            place,
            f"{step:+.2f}",
            transform=axes.get_yaxis_transform(),
            va="center",
            fontsize=9,
        )
    axes.vlines(edges[1:-1], places[:-1], places[1:], color="0.5", lw=0.7)
    axes.axvline(baseline, color="0.4", ls=":", label=f"average row: {percent(expit(baseline))}")
    axes.axvline(edges[-1], color="0.1", lw=1.1, label=f"this row: {percent(risk)}")
    margin = 0.06 * max(np.ptp(edges), 0.5)
    low, high = edges.min() - margin, edges.max() + margin
    axes.set(xlim=(low, high), ylim=(max(len(steps), 1) - 0.4, -0.6))
    axes.set_yticks(places, names, fontsize=9, parse_math=False)
    axes.set_xlabel(f"log-odds of {label}", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    risks = axes.secondary_xaxis("top")
    risks.set_xticks(*_risk_ticks(low, high), fontsize=9)
    risks.set_xlabel(f"risk of {label}", parse_math=False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def percent(risk: float) -> str:
    """Return a risk with two digits, or with as many more as tell it from 100%."""
    distance = min(risk, 1 - risk)
    if distance < 1e-9:
        return f"{risk:.0%}"
    decimals = max(int(np.ceil(-np.log10(distance) - 1e-9)) - 1, 0)
    return f"{100 * risk:.{decimals}f}".rstrip("0").rstrip(".") + "%" if decimals else f"{risk:.0%}"


def _risk_ticks(low: float, high: float) -> tuple[list[float], list[str]]:
    """Return round risks between two log-odds, far enough apart to be read."""
    places: list[float] = []
    for place in np.log(RISK_TICKS / (1 - RISK_TICKS)).tolist():
        if low <= place <= high and (not places or place - places[-1] > (high - low) / 8):
            places.append(place)
    return places, [percent(expit(place)) for place in places]


def _wrapped(name: str) -> str:
    """Break a long name into lines. One that is too long loses its middle, and keeps its value."""
    lines = textwrap.wrap(name, LINE_LENGTH)
    if len(lines) > MAX_LINES:
        lines = [*lines[: MAX_LINES - 1], "… " + name[-LINE_LENGTH + 2 :]]
    return "\n".join(lines)
