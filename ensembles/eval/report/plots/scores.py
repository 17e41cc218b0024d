"""Figures of the models' scores. Each function returns a caption, or None if it draws nothing."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ensembles.eval.metrics.names import METRICS, direction
from ensembles.eval.report.comparison import Comparison
from ensembles.eval.report.plots.style import REFERENCE, WIDTH, add_legend, shorten, style_of
from ensembles.eval.report.statistics import LEVEL, Significance

MOST_ROWS = 40  # of data sets in one panel, with their scores written in


def per_dataset(result: Comparison, figure: Figure) -> str:
    """Draw a cell for each model and data set, shaded by how far it is behind the set's best."""
    if len(result.ranked) == 1:
        return _only_dataset(result, figure)
    table = result.ranked.sort_values(result.ranked.columns[0], ascending=False)
    signed = direction(result.metric) * table
    behind = signed.rsub(signed.max(axis=1), axis=0)
    darkest = float(np.quantile(behind, 0.95)) or float(behind.max(axis=None)) or 1.0
    n_panels = 1 if len(table) <= MOST_ROWS else 2
    rows = math.ceil(len(table) / n_panels)
    width = min(WIDTH, 3.2 + 0.55 * n_panels * table.shape[1])
    figure.set_size_inches(width, min(1.5 + rows * (0.2 if n_panels == 1 else 0.135), 60))
    panels = figure.subplots(1, n_panels, squeeze=False)[0]
    for i, axes in enumerate(panels):
        part = behind.iloc[i * rows : (i + 1) * rows]
        cells = axes.pcolormesh(part, cmap="Blues", vmin=0, vmax=darkest, ec="white", lw=0.4)
        size = 8 if n_panels == 1 else 6
        axes.set_yticks(np.arange(len(part)) + 0.5, map(shorten, part.index), fontsize=size)
        names = [shorten(name, 20) for name in part.columns]
        axes.set_xticks(
            np.arange(len(names)) + 0.5,
            names,
            size=size,
            rotation=45,
            ha="left",
            rotation_mode="anchor",
        )
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.set_ylim(rows, 0)
        axes.spines[:].set_visible(False)
    for (row, column), score in np.ndenumerate(table) if n_panels == 1 else ():
        ink = "white" if behind.iat[row, column] > 0.6 * darkest else "black"
        place = column + 0.5, row + 0.5
        panels[0].text(*place, f"{score:.3f}", color=ink, size=7, ha="center", va="center")
    label = f"{METRICS[result.metric]} behind the set's best"
    figure.colorbar(
        cells,
        ax=panels,
        label=label,
        location="bottom",
        shrink=0.5,
        pad=0.5 / (rows + 3),
        aspect=40,
    )
    return (
        f"Each model's mean {METRICS[result.metric]} on each data set, in the order of "
        f"{table.columns[0]}'s score. The paler a cell, the nearer it is to the best of its row."
    )


def _only_dataset(result: Comparison, figure: Figure) -> str:
    figure.set_size_inches(WIDTH, 0.9 + 0.3 * len(result.summary))
    axes = figure.subplots()
    _draw_means(result, axes)
    for place, model in enumerate(result.summary.index):
        folds = result.observations[model]
        axes.plot(folds, np.full(len(folds), place + 0.3), "|", color="0.45", ms=4, mew=0.6)
    return "Each model's mean with its 95% interval. The grey ticks below it are the single folds."


def _draw_means(result: Comparison, axes: Axes) -> None:
    """Give each model a row, with its mean score and the interval."""
    summary = result.summary
    for place, (model, row) in enumerate(summary.iterrows()):
        style = style_of(summary.index, model)
        axes.hlines(place, row["low"], row["high"], color=style["color"], linewidth=1.6)
        axes.plot(row[result.metric], place, ms=6, **style)
    axes.set_yticks(range(len(summary)), map(shorten, summary.index))
    axes.set(ylim=(len(summary) - 0.4, -0.6), xlabel=METRICS[result.metric])
    axes.grid(axis="x")


def critical_difference(result: Comparison, figure: Figure) -> str | None:
    """Draw the mean ranks, a row a model, joining those that do not differ significantly."""
    ranks = result.summary["mean_rank"].sort_values(kind="stable")
    if len(ranks) < 2:
        return None
    runs = undivided_runs(list(ranks.index), result.significance)
    figure.set_size_inches(WIDTH - 1, 0.8 + 0.26 * len(ranks))
    axes, bars = figure.subplots(1, 2, sharey=True, width_ratios=[24, 1 + len(runs)])
    for place, (model, rank) in enumerate(ranks.items()):
        axes.plot(rank, place, ms=6, **style_of(result.ranked.columns, model))
    labels = [f"{shorten(model)} ({rank:.2f})" for model, rank in ranks.items()]
    axes.set_yticks(range(len(ranks)), labels)
    unit = "folds" if len(result.ranked) == 1 else "data sets"
    axes.set_xlabel(
        f"mean rank by {METRICS[result.metric]} over {len(result.observations)} {unit}; 1 is best"
    )
    axes.set(xlim=(0.8, len(ranks) + 0.2), ylim=(len(ranks) - 0.4, -0.6))
    axes.locator_params(axis="x", integer=True)
    axes.grid()
    for place, (first, last) in enumerate(runs):
        bars.vlines(place, first - 0.2, last + 0.2, color="black", linewidth=2.5)
    bars.set_xlim(-1, len(runs))
    bars.set_axis_off()
    if not result.significance.has_power:
        return f"Mean ranks only: there are too few {unit} for any test to be significant."
    caveat = " Pairs that differ on too few sets to be tested are not joined."
    return (
        f"A black bar spans neighbours of which no two differ at the {LEVEL:.0%} level. "
        f"{result.significance.method}.{caveat if result.significance.powerless else ''}"
    )


def undivided_runs(models: list[str], tests: Significance) -> list[tuple[int, int]]:
    """Return the first and last place of each longest run in which no tested pair differs."""

    def are_alike(model: str, other: str) -> bool:
        return frozenset((model, other)) not in tests.powerless and tests.p(model, other) >= LEVEL

    runs: list[tuple[int, int]] = []
    for first in range(len(models)):
        last = first
        while last + 1 < len(models) and all(
            are_alike(model, models[last + 1]) for model in models[first : last + 1]
        ):
            last += 1
        if last > (max(first, runs[-1][1]) if runs else first):
            runs.append((first, last))
    return runs


def scatter(result: Comparison, figure: Figure) -> str | None:
    """Draw one model's lead over another, with a place of its own for each data set or fold."""
    models = list(result.ranked.columns)
    if len(models) < 2:
        return None
    # The best of ours against the best of the others; failing that, the best two.
    ours = min(models, key=lambda model: result.origins[model] != "ours")
    other = min((m for m in models if m != ours), key=lambda model: result.origins[model] == "ours")
    ahead, behind = sorted([ours, other], key=models.index)
    table, unit = result.observations, "fold" if len(result.ranked) == 1 else "data set"
    leads = direction(result.metric) * (table[ahead] - table[behind]).round(12).to_numpy()
    leads, places = np.sort(leads)[::-1], np.arange(1, len(leads) + 1)
    figure.set_size_inches(WIDTH if len(leads) > 30 else 5, 2.8)
    axes = figure.subplots()
    axes.axhline(0, **REFERENCE)
    axes.vlines(places, 0, leads, color="0.8", linewidth=0.7)
    handles, names, size = [], [], min(5, 300 / len(leads))
    for chosen, name, style in (
        (leads > 0, f"{shorten(ahead, 20)} better", style_of(models, ahead)),
        (leads == 0, "tied", {"color": "0.5", "marker": ".", "linestyle": "none"}),
        (leads < 0, f"{shorten(behind, 20)} better", style_of(models, behind)),
    ):
        handles += axes.plot(places[chosen], leads[chosen], ms=size, mew=0, **style)
        names.append(f"{name}: {chosen.sum()}")
    add_legend(names, figure, handles)
    axes.set(xticks=[], xlabel=f"{unit}s, in order of the lead")
    axes.set_ylabel(f"lead in {METRICS[result.metric]}")
    axes.set_title(f"Lead of {shorten(ahead)} over {shorten(behind)}")
    axes.grid(axis="y")
    return f"The lead of {ahead} over {behind}. A point is a {unit}."


def against_time(result: Comparison, figure: Figure) -> str:
    """Draw each model's score beside its time."""
    summary = result.summary
    seconds = (summary["fit_seconds"] + summary["predict_seconds"]).clip(lower=1e-6)
    figure.set_size_inches(WIDTH, 0.8 + 0.26 * len(summary))
    scores, axes = figure.subplots(1, 2, sharey=True)
    _draw_means(result, scores)
    for place, model in enumerate(summary.index):
        axes.plot(seconds[model], place, ms=6, **style_of(summary.index, model))
    axes.set(xscale="log", xlim=(seconds.min() / 1.8, seconds.max() * 1.8))
    axes.set_xlabel("seconds for all folds, on one thread")
    steps = (1, 2, 5) if seconds.max() < 20 * seconds.min() else (1,)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid()
    return f"Mean {METRICS[result.metric]} with its 95% interval, and the time to fit and predict."
