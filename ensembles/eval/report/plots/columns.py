"""Figures about columns: subgroups, effects and shift. Each returns a caption, or None."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ensembles.eval.assessment.assessment import Assessment
from ensembles.eval.assessment.shift import LARGE, MODERATE
from ensembles.eval.report.plots.style import (
    REFERENCE,
    WIDTH,
    add_legend,
    as_percent,
    line_of,
    shorten,
    style_of,
)
from ensembles.eval.report.wording import NAMES

MOST_EFFECTS, MOST_SHIFTED = 6, 20
_LEAST_IMPORTANCE = 0.03  # as a share of the greatest; below it, a column may be noise
_WIDEST_RATIO = 8  # beyond this, an observed/expected's interval runs off the panel


def subgroups(assessment: Assessment, by: str, figure: Figure) -> str | None:
    """Draw each model's AUROC and observed/expected in each subgroup of one column."""
    table, models = assessment.subgroups, assessment.models
    table = table[table["by"] == by]
    parts = table.drop_duplicates("subgroup")
    if parts.empty:
        return None
    places = {name: place for place, name in enumerate(parts["subgroup"])}
    figure.set_size_inches(WIDTH, 1.3 + len(parts) * (0.14 + 0.095 * len(models)))
    shown = ["auroc", "observed_expected"][: 1 + bool(assessment.risk_models)]
    panels, handles = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0], {}
    for axes, name in zip(panels, shown, strict=True):
        for i, model in enumerate(models):
            rows = table[(table["model"] == model) & (table["figure"] == name)]
            heights = np.array([places[each] for each in rows["subgroup"]]) + _dodge(i, len(models))
            style = style_of(models, model)
            axes.hlines(heights, rows["low"], rows["high"], color=style["color"], linewidth=1)
            (handles[model],) = axes.plot(rows["value"], heights, ms=4, clip_on=False, **style)
        for place in range(0, len(parts), 2):
            axes.axhspan(place - 0.5, place + 0.5, color="0.95", linewidth=0, zorder=0)
        axes.set(xlabel=NAMES[name], ylim=(len(parts) - 0.5, -0.5))
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
    for axes in panels[1:]:
        ratios = table[table["figure"] == "observed_expected"]
        most = max(min(ratios["high"].max(), _WIDEST_RATIO), ratios["value"].max(), 1)
        axes.set_xlim(0, 1.05 * most)
        axes.axvline(1, linestyle="--", **REFERENCE)
    sizes = parts[["subgroup", "positives", "rows"]].to_numpy()
    panels[0].set_yticks(range(len(parts)), [f"{shorten(s)} ({k:,} of {n:,})" for s, k, n in sizes])
    figure.suptitle(f"By {shorten(by, 60)} (positive rows of all rows)", fontsize=9)
    add_legend(models, figure, list(handles.values()))
    return f"By {by}, with 95% intervals. Each label counts the positive rows, and all rows."


def effects(assessment: Assessment, figure: Figure) -> str | None:
    """Draw each model's mean risk against each of the leading columns."""
    tables = {m: each for m, each in assessment.effects.items() if m in assessment.risk_models}
    traced = {m: each[each["values"].map(len) > 0] for m, each in tables.items()}
    known = set().union(*(each.index for each in traced.values()))
    greatest = assessment.importances.max(axis=1)
    leading = greatest.index[greatest >= _LEAST_IMPORTANCE * greatest.max()]
    names = [name for name in leading if name in known][:MOST_EFFECTS]
    if not names:
        return None
    columns = 2 if len(names) == 4 else min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure.set_size_inches(
        min(WIDTH, 1 + 2.8 * columns), 0.5 + (2.3 + 0.4 * (max(map(len, names)) > 30)) * rows
    )
    handles = {}
    for i, name in enumerate(names):
        axes = figure.add_subplot(rows, columns, i + 1)
        lines = {m: each.loc[name] for m, each in traced.items() if name in each.index}
        values = next(iter(lines.values()))["values"]
        is_text = isinstance(values[0], str)
        for place, (model, line) in enumerate(lines.items()):
            if not is_text:
                style = line_of(assessment.models, model, len(line["values"]))
                (handles[model],) = axes.plot(line["values"], line["risks"], **style)
            elif line["values"] == values:
                across = np.arange(len(values)) + _dodge(place, len(lines))
                style = style_of(assessment.models, model)
                size = min(4, 95 / (len(values) * (len(lines) + 1)))
                handles.setdefault(model, *axes.plot(across, line["risks"], ms=size, **style))
        drawn = [m for m, line in lines.items() if not is_text or line["values"] == values]
        if absent := [shorten(m, 20) for m in assessment.risk_models if m not in drawn]:
            axes.set_xlabel(
                textwrap.fill(f"not traced for {', '.join(absent)}", 38), size=7, color="0.4"
            )
        if is_text:
            labels = [shorten(each, 22) for each in values]
            axes.set_xticks(range(len(values)), labels, fontsize=7)
            if max(map(len, labels)) * len(labels) > 22:
                for label in axes.get_xticklabels():
                    label.set(rotation=40, ha="right", rotation_mode="anchor")
            axes.set_xlim(-0.6, len(values) - 0.4)
        else:
            _scale_across(axes, np.abs(values))
        words = " ".join(map(shorten, shorten(name, 100).split()))
        axes.set(
            title=textwrap.fill(words, 30, break_on_hyphens=False),
            ylim=(0, 1.08 * axes.get_ylim()[1]),
        )
        axes.title.set_fontsize(8)
        axes.set_ylabel("mean risk" * (i % columns == 0))
        as_percent(axes.yaxis)
        axes.grid(axis="y")
    add_legend(list(handles), figure, list(handles.values()))
    return (
        "Partial dependence: the mean risk of the tested rows if all had this value. It shows what "
        "a model does, not what causes the outcome. A model is traced on its own leading columns "
        "only, and each panel names those that it lacks."
    )


def _scale_across(axes: Axes, sizes: np.ndarray) -> None:
    """Give a column with a long tail, such as an amount, a logarithmic axis beyond its middle."""
    middle = np.median(sizes[sizes > 0])
    if sizes.max() > 15 * middle:
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(middle)))
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if middle >= 1 else "{x:g}")
    else:
        axes.locator_params(axis="x", nbins=4)


def shift(table: pd.DataFrame, figure: Figure) -> str | None:
    """Draw the stability index of the most shifted columns."""
    table = table.dropna(subset="psi").head(MOST_SHIFTED)
    if table.empty:
        return None
    figure.set_size_inches(WIDTH - 1, 0.9 + 0.2 * len(table))
    axes, most = figure.subplots(), max(min(table["psi"].max(), 1), 1.2 * LARGE)
    shades = ["0.25" if size in ("large", "moderate") else "0.72" for size in table["shift"]]
    axes.barh(range(len(table)), table["psi"].clip(upper=most), 0.65, color=shades)
    for limit in (MODERATE, LARGE):
        axes.axvline(limit, linestyle="--", zorder=0, **REFERENCE)
    axes.set_yticks(
        range(len(table)),
        [f"{shorten(name)} ({psi:.2f})" for name, psi in table[["column", "psi"]].to_numpy()],
    )
    axes.set(xlim=(0, 1.02 * most), ylim=(len(table) - 0.4, -0.6))
    axes.set_xlabel("population stability index")
    return (
        "The columns that have moved most; dark ones have clearly done so. The dashed lines mark a "
        "moderate and a large shift, and bars stop at 1."
    )


def _dodge(place: int, n_models: int) -> float:
    """Return how far a model's point is moved aside, so that none covers another."""
    return (place - (n_models - 1) / 2) / (n_models + 1)
