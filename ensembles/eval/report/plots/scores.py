"""Figures of the models' scores. Each function returns a caption, or None if it draws nothing."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ensembles.eval.metrics.names import METRICS, direction
from ensembles.eval.report.comparison import Comparison
from ensembles.eval.report.plots.style import WIDTH, add_legend, shorten, style_of
from ensembles.eval.report.statistics import LEVEL


def per_dataset(result: Comparison, figure: Figure) -> str:
    """Draw each model's score on each data set."""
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
        size = 5 if panels == 1 else 3.5
        for place, model in enumerate(table):
            hollow = {"markerfacecolor": "none", "markeredgewidth": 0.7} if place else {}
            handles += axes.plot(part[model], places, ms=size, **style_of(result, model), **hollow)
        axes.set_yticks(places, map(shorten, part.index), fontsize=8 if panels == 1 else 6)
        axes.tick_params(axis="y", length=0)
        axes.set(ylim=(rows - 0.4, -0.6), xlabel=METRICS[result.metric])
        axes.grid(axis="x")
    figure.suptitle(result.heading(), fontsize=9)
    add_legend(result, figure, handles)
    return f"Each model's mean on each data set, in the order of {table.columns[0]}'s score."


def _only_dataset(result: Comparison, figure: Figure) -> str:
    summary, folds = result.summary, result.observations
    figure.set_size_inches(WIDTH, 1.0 + 0.3 * len(summary))
    axes = figure.subplots()
    for place, (model, row) in enumerate(summary.iterrows()):
        style = style_of(result, model)
        axes.plot(folds[model], np.full(len(folds), place), "|", color="0.55", ms=7, mew=0.6)
        axes.hlines(place, row["low"], row["high"], color=style["color"], linewidth=1.6)
        axes.plot(row[result.metric], place, ms=6, **style)
    axes.set_yticks(range(len(summary)), map(shorten, summary.index))
    axes.set(ylim=(len(summary) - 0.4, -0.6), xlabel=METRICS[result.metric], title=result.heading())
    axes.grid(axis="x")
    return "Each model's mean with its 95% interval. Grey ticks are the single folds."


def critical_difference(result: Comparison, figure: Figure) -> str | None:
    """Draw the mean ranks, joining the models that do not differ significantly."""
    ranks = result.summary["mean_rank"]
    if len(ranks) < 2:
        return None
    from scikit_posthocs import critical_difference_diagram

    p = pd.DataFrame(1.0, ranks.index, ranks.index)
    for a, b in combinations(ranks.index, 2):
        untested = frozenset((a, b)) in result.significance.powerless  # so no bar may join them
        p.loc[a, b] = p.loc[b, a] = 0.0 if untested else result.significance.p(a, b)
    figure.set_size_inches(WIDTH, 1.1 + 0.15 * len(ranks))
    axes = figure.subplots()
    critical_difference_diagram(
        ranks,
        p,
        ax=axes,
        label_fmt_left="{label} ({rank:.2f}) ",
        label_fmt_right=" ({rank:.2f}) {label}",
        color_palette={model: style_of(result, model)["color"] for model in ranks.index},
        elbow_props={"linewidth": 1},
    )
    axes.spines["top"].set_visible(True)
    unit = "folds" if len(result.ranked) == 1 else "data sets"
    figure.suptitle(
        f"Mean rank by {METRICS[result.metric]} over {len(result.observations)} {unit}; 1 is best",
        fontsize=9,
    )
    if not result.significance.has_power:
        return f"Mean ranks only: there are too few {unit} for any test to be significant."
    caveat = " Pairs that differ on too few sets to be tested are not joined."
    return (
        f"A black bar joins models that do not differ at the {LEVEL:.0%} level. "
        f"{result.significance.method}.{caveat if result.significance.powerless else ''}"
    )


def scatter(result: Comparison, figure: Figure) -> str | None:
    """Draw two models' scores against each other."""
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
    for chosen, name, style in (
        (gap > 0, f"{shorten(ours)} better", style_of(result, ours)),
        (gap == 0, "tied", {"color": "0.5", "marker": ".", "linestyle": "none"}),
        (gap < 0, f"{shorten(other)} better", style_of(result, other)),
    ):
        handles += axes.plot(
            table[other][chosen], table[ours][chosen], ms=4, alpha=0.75, mew=0, **style
        )
        names.append(f"{name}: {chosen.sum()}")
    axes.legend(handles, names, loc="lower right", handletextpad=0.2)
    axes.set(xlim=span, xlabel=f"{label} of {shorten(other)}")
    axes.set(ylim=span, ylabel=f"{label} of {shorten(ours)}")
    axes.grid()
    unit = "fold" if len(result.ranked) == 1 else "data set"
    return f"{ours} against {other}. A point is a {unit}."


def against_time(result: Comparison, figure: Figure) -> str:
    """Draw each model's score against its time."""
    summary = result.summary
    seconds = (summary["fit_seconds"] + summary["predict_seconds"]).clip(lower=1e-6)
    figure.set_size_inches(5.6, max(3.2, 0.2 * len(summary)))
    axes = figure.subplots()
    handles = []
    for model, row in summary.iterrows():
        style = style_of(result, model)
        axes.vlines(
            seconds[model], row["low"], row["high"], color=style["color"], lw=0.8, alpha=0.5
        )
        handles += axes.plot(seconds[model], row[result.metric], ms=6, **style)
    axes.set(
        xscale="log", xlim=(seconds.min() / 1.8, seconds.max() * 1.8), ylabel=METRICS[result.metric]
    )
    axes.set_xlabel("seconds to fit and predict all folds, on one thread")
    steps = (1, 2, 5) if seconds.max() < 300 * seconds.min() else (1,)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid()
    add_legend(result, figure, handles, beside=True)
    return f"Mean {METRICS[result.metric]}, with its 95% interval, against time."
