"""A comparison's figures, sized for a paper's page."""

import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ensembles.eval.metrics import CALIBRATION, GRID, PRECISION, ROC
from ensembles.eval.protocol import METRICS, direction
from ensembles.eval.results import Comparison
from ensembles.eval.statistics import LEVEL

WIDTH = 7.0  # inches
MOST_PANELS = 6  # with more data sets, curves are averaged
_STYLE: Any = {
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


class Plot(NamedTuple):
    """A figure in both formats, and its width."""

    name: str
    caption: str
    inches: float
    png: bytes
    pdf: bytes


def draw_all(result: Comparison, names: Sequence[str] = ()) -> Iterator[Plot]:
    """Yield each figure that these results allow, or only those of ``names``."""
    drawings: dict[str, Callable[[Comparison, Figure], str | None]] = {
        "per-dataset": _per_dataset,
        "critical-difference": _critical_difference,
        "scatter": _scatter,
        "time": _against_time,
        "roc": _roc,
        "precision-recall": _precision_recall,
        "calibration": _calibration,
    }
    for name in () if result.ranked.empty else names or drawings:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = Figure(layout="constrained")
            if (caption := drawings[name](result, figure)) is None:
                continue
            png, pdf = io.BytesIO(), io.BytesIO()
            figure.savefig(png, format="png", dpi=200)
            figure.set_layout_engine("none")  # laid out once is enough
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        yield Plot(name, caption, figure.get_figwidth(), png.getvalue(), pdf.getvalue())


def _look(result: Comparison, model: str) -> dict[str, Any]:
    place = result.ranked.columns.get_loc(model)
    return {
        "color": _COLOURS[place % len(_COLOURS)],
        "marker": _MARKERS[place % len(_MARKERS)],
        "linestyle": "none",
        "zorder": 3 - place / 1000,
    }


def _short(name: str, most: int = 30) -> str:
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"


def _legend(result: Comparison, figure: Figure, handles: list[Any], beside: bool = False) -> None:
    names = [_short(name) for name in result.ranked.columns]
    lines = math.ceil(sum(7 + len(name) for name in names) / 115)
    columns = 1 if beside else math.ceil(len(names) / lines)
    place: Any = "outside right center" if beside else "outside lower center"
    figure.legend(handles, names, loc=place, ncols=columns, columnspacing=1, handletextpad=0.4)


def _per_dataset(result: Comparison, figure: Figure) -> str:
    if len(result.ranked) == 1:
        return _only_dataset(result, figure)
    table = result.ranked.sort_values(result.ranked.columns[0], ascending=False)
    panels = 1 if len(table) <= 40 else 2
    rows = math.ceil(len(table) / panels)
    figure.set_size_inches(WIDTH, min(1.3 + rows * (0.2 if panels == 1 else 0.135), 60))
    for i, axes in enumerate(figure.subplots(1, panels, squeeze=False)[0]):
        part = table.iloc[i * rows : (i + 1) * rows]
        places = np.arange(len(part))
        axes.hlines(places, part.min(axis=1), part.max(axis=1), color="0.82", linewidth=0.8)
        handles = []
        for place, model in enumerate(table):
            hollow = {"markerfacecolor": "none", "markeredgewidth": 0.7} if place else {}
            size = 5 if panels == 1 else 3.5
            handles += axes.plot(part[model], places, ms=size, **_look(result, model), **hollow)
        axes.set_yticks(places, map(_short, part.index), fontsize=8 if panels == 1 else 6)
        axes.tick_params(axis="y", length=0)
        axes.set(ylim=(rows - 0.4, -0.6), xlabel=METRICS[result.metric])
        axes.grid(axis="x")
    figure.suptitle(result.heading(), fontsize=9)
    _legend(result, figure, handles)
    return f"Each model's mean on each data set, in the order of {table.columns[0]}'s score."


def _only_dataset(result: Comparison, figure: Figure) -> str:
    summary, folds = result.summary, result.observations
    figure.set_size_inches(WIDTH, 1.0 + 0.3 * len(summary))
    axes = figure.subplots()
    for place, (model, row) in enumerate(summary.iterrows()):
        look = _look(result, model)
        axes.plot(folds[model], np.full(len(folds), place), "|", color="0.55", ms=7, mew=0.6)
        axes.hlines(place, row["low"], row["high"], color=look["color"], linewidth=1.6)
        axes.plot(row[result.metric], place, ms=6, **look)
    axes.set_yticks(range(len(summary)), map(_short, summary.index))
    axes.set(ylim=(len(summary) - 0.4, -0.6), xlabel=METRICS[result.metric], title=result.heading())
    axes.grid(axis="x")
    return "Each model's mean with its 95% interval. Grey ticks are the single folds."


def _critical_difference(result: Comparison, figure: Figure) -> str | None:
    ranks = result.summary["mean_rank"]
    if len(ranks) < 2:
        return None
    from scikit_posthocs import critical_difference_diagram

    p = pd.DataFrame(1.0, ranks.index, ranks.index)
    for a, b in combinations(ranks.index, 2):
        p.loc[a, b] = p.loc[b, a] = result.significance.p(a, b)
    figure.set_size_inches(WIDTH, 1.1 + 0.15 * len(ranks))
    axes = figure.subplots()
    critical_difference_diagram(
        ranks,
        p,
        ax=axes,
        label_fmt_left="{label} ({rank:.2f}) ",
        label_fmt_right=" ({rank:.2f}) {label}",
        color_palette={model: _look(result, model)["color"] for model in ranks.index},
        elbow_props={"linewidth": 1},
    )
    axes.spines["top"].set_visible(True)
    unit = "folds" if len(result.ranked) == 1 else "data sets"
    figure.suptitle(
        f"Mean rank by {METRICS[result.metric]} over {len(result.observations)} {unit}; 1 is best",
        fontsize=9,
    )
    return (
        f"A black bar joins models that do not differ at the {LEVEL:.0%} level. "
        f"{result.significance.method}."
    )


def _scatter(result: Comparison, figure: Figure) -> str | None:
    models = list(result.ranked.columns)
    if len(models) < 2:
        return None
    # The best of ours against the best of the others; failing that, the best two.
    ours = min(models, key=lambda model: result.origins[model] != "ours")
    other = min((m for m in models if m != ours), key=lambda model: result.origins[model] == "ours")
    table, label = result.observations, METRICS[result.metric]
    gap = direction(result.metric) * (table[ours] - table[other]).round(12)
    low, high = table[[ours, other]].min(axis=None), table[[ours, other]].max(axis=None)
    margin = 0.05 * (high - low) or 0.01
    span = (low - margin, high + margin)
    figure.set_size_inches(3.8, 3.8)
    axes = figure.subplots()
    axes.plot(span, span, color="0.6", linewidth=0.8)
    handles, names = [], []
    for chosen, name, look in (
        (gap > 0, f"{_short(ours)} better", _look(result, ours)),
        (gap == 0, "tied", {"color": "0.5", "marker": ".", "linestyle": "none"}),
        (gap < 0, f"{_short(other)} better", _look(result, other)),
    ):
        handles += axes.plot(
            table[other][chosen], table[ours][chosen], ms=4, alpha=0.75, mew=0, **look
        )
        names.append(f"{name}: {chosen.sum()}")
    axes.legend(handles, names, loc="lower right", handletextpad=0.2)
    axes.set(
        xlim=span,
        ylim=span,
        xlabel=f"{label} of {_short(other)}",
        ylabel=f"{label} of {_short(ours)}",
    )
    axes.grid()
    return (
        f"{ours} against {other}. A point is a {'fold' if len(result.ranked) == 1 else 'data set'}."
    )


def _against_time(result: Comparison, figure: Figure) -> str:
    summary = result.summary
    seconds = (summary["fit_seconds"] + summary["predict_seconds"]).clip(lower=1e-6)
    figure.set_size_inches(5.6, max(3.2, 0.2 * len(summary)))
    axes = figure.subplots()
    handles = []
    for model, row in summary.iterrows():
        look = _look(result, model)
        axes.vlines(seconds[model], row["low"], row["high"], color=look["color"], lw=0.8, alpha=0.5)
        handles += axes.plot(seconds[model], row[result.metric], ms=6, **look)
    axes.set(
        xscale="log", xlim=(seconds.min() / 1.8, seconds.max() * 1.8), ylabel=METRICS[result.metric]
    )
    axes.set_xlabel("seconds to fit and predict all folds, on one thread")
    _plain_log_ticks(axes.xaxis, (1, 2, 5) if seconds.max() < 300 * seconds.min() else (1,))
    axes.grid()
    _legend(result, figure, handles, beside=True)
    return f"Mean {METRICS[result.metric]}, with its 95% interval, against time."


def _plain_log_ticks(axis: Any, steps: tuple[int, ...]) -> None:
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def _curves(
    result: Comparison, figure: Figure, draw: Callable[[Axes, np.ndarray, dict], Any], **labels: Any
) -> tuple[list[Axes], str]:
    """Draw each model's curve in a panel a data set or, with many, their mean in one panel."""
    sets = list(result.ranked.index)
    panels = {name: [name] for name in sets}
    if len(sets) > MOST_PANELS:
        panels = {f"Mean over {len(sets)} data sets": sets}
    columns = min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    alone = len(panels) == 1
    figure.set_size_inches((5.2, 3.7) if alone else (WIDTH, 0.5 + rows * WIDTH / columns))
    for i, (title, names) in enumerate(panels.items()):
        axes, handles = figure.add_subplot(rows, columns, i + 1), []
        for place, model in enumerate(result.ranked.columns):
            curves = pd.DataFrame([result.curves[name, model] for name in names]).mean().to_numpy()
            look = _look(result, model) | {"linestyle": _DASHES[place % 4], "linewidth": 1.1}
            handles += draw(axes, curves, look)
        axes.set(title=_short(title), **labels)
        axes.locator_params(nbins=5)
        axes.grid()
    _legend(result, figure, handles, beside=alone)
    how = "over folds" if len(sets) <= MOST_PANELS else "over folds and data sets"
    if result.datasets["positive"].isna().any():
        how += ", and over each class against the rest"
    return figure.axes, how


def _roc(result: Comparison, figure: Figure) -> str:
    def draw(axes: Axes, curves: np.ndarray, look: dict[str, Any]) -> Any:
        return axes.plot([0, *GRID], [0, *curves[ROC]], **look, markersize=0)

    panels, how = _curves(result, figure, draw, xlabel="false-alarm rate", ylabel="recall")
    for axes in panels:
        axes.plot([0, 1], [0, 1], color="0.75", linewidth=0.7)
    return f"ROC curves, averaged {how}."


def _precision_recall(result: Comparison, figure: Figure) -> str:
    def draw(axes: Axes, curves: np.ndarray, look: dict[str, Any]) -> Any:
        return axes.plot(GRID, curves[PRECISION], **look, markersize=0)

    _, how = _curves(result, figure, draw, xlabel="recall", ylabel="precision", ylim=(0, 1.02))
    return f"Precision-recall curves, averaged {how}."


def _calibration(result: Comparison, figure: Figure) -> str:
    def draw(axes: Axes, curves: np.ndarray, look: dict[str, Any]) -> Any:
        rows, risk, positives = curves[CALIBRATION].reshape(3, -1)
        shown = rows >= min(2, rows.max() / 10)  # a share of a handful of rows is noise
        return axes.plot(risk[shown] / rows[shown], positives[shown] / rows[shown], ms=3, **look)

    panels, how = _curves(result, figure, draw, xlabel="predicted risk", ylabel="observed share")
    for axes in panels:
        axes.plot([0, 1], [0, 1], color="0.75", linewidth=0.7)
    return f"Calibration, with rows pooled {how}. A true risk lies on the diagonal."
