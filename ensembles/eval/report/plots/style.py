"""What all figures share: size, fonts, colours and legends."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

WIDTH = 7.0  # inches
RC_PARAMS: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a name with dollar signs stays text
}
# Told apart with any colour vision; the markers do it in black and white.
_COLOURS = (
    "#D55E00",
    "#0072B2",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#222222",
    "#999933",
    "#882255",
    "#888888",
    "#332288",
)
_MARKERS = "os^Dv<>PXp*h"
_DASHES = ("-", "--", "-.", ":")
REFERENCE: dict[str, Any] = {"color": "0.5", "linewidth": 0.8}


def style_of(models: Sequence[str], model: str) -> dict[str, Any]:
    """Return the colour and the marker that a model has in every figure."""
    place = list(models).index(model)
    return {
        "color": _COLOURS[place % len(_COLOURS)],
        "marker": _MARKERS[place % len(_MARKERS)],
        "linestyle": "none",
        "zorder": 3 - place / 1000,
    }


def line_of(models: Sequence[str], model: str, n_points: int) -> dict[str, Any]:
    """Return the style of a model's curve. Its few markers are out of step with the others'."""
    place, step = list(models).index(model), max(len(models), n_points // 3)
    return style_of(models, model) | {
        "linestyle": _DASHES[place % len(_DASHES)],
        "linewidth": 1.1,
        "markersize": 3.5,
        "markevery": (int(step * (place + 0.5) / len(models)), step),
    }


def as_percent(*axes: Axis) -> None:
    """Label some axes of shares, linear or logarithmic, in percent."""
    for axis in axes:
        low, high = axis.get_view_interval()
        if axis.get_scale() == "log":
            axis.set_major_locator(LogLocator(subs=(1, 3) if high < 1000 * low else (1,)))
        else:
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axis.set_minor_formatter(NullFormatter())


def shorten(name: str, most: int = 30) -> str:
    """Return a name that fits a label, without its middle if need be."""
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"


def add_legend(
    models: Sequence[str], figure: Figure, handles: Sequence[Artist], beside: bool = False
) -> None:
    """Name the models, below the panels or beside them."""
    names = [shorten(name) for name in models]
    lines = math.ceil(sum(7 + len(name) for name in names) / 115)
    columns = 1 if beside else math.ceil(len(names) / lines)
    place: Any = "outside right center" if beside else "outside lower center"
    figure.legend(handles, names, loc=place, ncols=columns, columnspacing=1, handletextpad=0.4)
