"""Calibration, net benefit and money. Each function returns a caption, or None if it draws none."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ensembles.eval.assessment.assessment import RARE, Assessment, Curve
from ensembles.eval.assessment.figures import RISK, TOP, TOP_LOSS
from ensembles.eval.assessment.tally import Scored
from ensembles.eval.metrics.calibration import FLOOR
from ensembles.eval.metrics.columns import short_number
from ensembles.eval.report.money import Money, shown_figures
from ensembles.eval.report.plots.style import (
    REFERENCE,
    WIDTH,
    add_legend,
    as_percent,
    line_of,
    shorten,
    style_of,
)
from ensembles.eval.report.suite import ODDS_FACTORS
from ensembles.eval.report.wording import percent

_DEEPEST_BAND = 0.3  # below 0, as a share of the prevalence


def calibration(assessment: Assessment, figure: Figure) -> str | None:
    """Draw each model's smooth curve with its band, above a histogram of its risks."""
    found = {model: assessment.calibration_curve(model) for model in assessment.risk_models}
    curves = {model: curve for model, curve in found.items() if curve is not None}
    if not curves:
        return None
    is_rare = assessment.prevalence < RARE
    columns = 2 if len(curves) == 4 else min(len(curves), 3)
    rows = math.ceil(len(curves) / columns)
    side = min(WIDTH / columns, 3.1 if columns > 1 else 4)
    figure.set_size_inches(side * columns, 1.2 * side * rows)
    grid = figure.add_gridspec(2 * rows, columns, height_ratios=[3.6, 1] * rows)
    for i, (model, curve) in enumerate(curves.items()):
        row, column = divmod(i, columns)
        above = figure.add_subplot(grid[2 * row, column])
        below = figure.add_subplot(grid[2 * row + 1, column], sharex=above)
        highest = min(1.05 * max(curve.risks[-1], curve.observed.max()), 1)
        least = max(min(curve.risks[0], assessment.prevalence / 3), assessment.prevalence / 100)
        span = (least if is_rare else 0, highest)
        _draw_curve(above, curve, span, style_of(assessment.models, model)["color"], is_rare)
        _draw_histogram(below, assessment.scored(model), span, is_rare)
        above.set_title(("\n" if row else "") + shorten(model))
        above.set_ylabel("observed share" * (column == 0))
    return (
        "Calibration: a spline's estimate of the observed share at each risk, with its 95% band. "
        "True risks lie on the dashed diagonal. Below are the risks of the positive rows (dark, "
        "upwards) and of the others (light, downwards), each to its own scale."
        + " The axes are logarithmic."
        * is_rare
    )


def _draw_curve(
    axes: Axes, curve: Curve, span: tuple[float, float], colour: str, is_rare: bool
) -> None:
    if is_rare:
        axes.set(xscale="log", yscale="log")
    axes.plot(span, span, linestyle="--", **REFERENCE)
    low = np.maximum(curve.low, FLOOR)
    axes.fill_between(curve.risks, low, curve.high, color=colour, alpha=0.22, linewidth=0)
    axes.plot(curve.risks, curve.observed, color=colour, linewidth=1.5)
    axes.set(xlim=span, ylim=span)
    as_percent(axes.xaxis, axes.yaxis)
    axes.tick_params(labelbottom=False)
    axes.grid()


def _draw_histogram(axes: Axes, scored: Scored, span: tuple[float, float], is_rare: bool) -> None:
    edges = (np.geomspace if is_rare else np.linspace)(*span, 31)
    for rows, sign, shade in ((scored.happened, 1, "0.2"), (~scored.happened, -1, "0.68")):
        counts, _ = np.histogram(
            scored.scores[rows].clip(*span), edges, weights=scored.weights[rows]
        )
        axes.stairs(sign * counts / counts.max(), edges, fill=True, color=shade)
    axes.set(yticks=[], ylim=(-1.1, 1.1), xlabel="predicted risk")
    axes.spines["left"].set_visible(False)


def decision_curve(assessment: Assessment, figure: Figure) -> str | None:
    """Draw net benefit against the threshold."""
    share, models = assessment.prevalence, assessment.risk_models
    if not models or not 0 < share < 1:
        return None
    figure.set_size_inches(WIDTH - 0.8, 3.6)
    axes, risks = figure.subplots(), np.array(assessment.request.risks)
    band = _curve(assessment.figures, models[0], "net_benefit", RISK)
    # At high thresholds one false alarm outweighs many hits, and the band would dwarf the curves.
    is_lost = (band["low"] < -_DEEPEST_BAND * share) & (band["at"] > 2 * assessment.threshold)
    risks = risks[~np.maximum.accumulate(is_lost.to_numpy())]
    figures, handles = assessment.figures[assessment.figures["at"].isin(risks)], []
    band = band[band["at"].isin(risks)]
    for model in models:
        curve = _curve(figures, model, "net_benefit", RISK)
        line = line_of(assessment.models, model, len(curve))
        handles += axes.plot(curve["at"], curve["value"], **line)
        if model == models[0]:
            _draw_band(axes, curve, line["color"])
    handles += _draw_default_policies(axes, risks, share - (1 - share) * risks / (1 - risks))
    axes.set(xlabel="threshold: the risk at which one would act", ylabel="net benefit")
    span = min(band["low"].min(), -0.1 * share), max(band["high"].max(), share)
    axes.set(ylim=1.05 * np.array(span), xscale="log" if share < RARE else "linear")
    handles.append(axes.axvline(assessment.threshold, color="0.2", linestyle=":", linewidth=1))
    as_percent(axes.xaxis)
    marked = f"threshold of {percent(assessment.threshold)}"
    add_legend([*models, "alert on all", "alert on none", marked], figure, handles, beside=True)
    return (
        "Decision curves. Net benefit is the hits per row, less the false alarms per row times the "
        "odds of the threshold. A model helps where it lies above both grey lines. The band is the "
        f"95% interval of {models[0]}; on these rows, no model could exceed {share:.3g}."
    )


def mean_decision_curve(pooled: pd.DataFrame, models: list[str], figure: Figure) -> str | None:
    """Draw the median net benefit of a suite, on scales that its data sets share."""
    curves = pooled.groupby("model")[list(ODDS_FACTORS)].median()
    if not (shown := [model for model in models if model in curves.index]):
        return None
    figure.set_size_inches(WIDTH - 0.8, 3.6)
    axes = figure.subplots()
    handles = []
    for model in shown:
        handles += axes.plot(
            ODDS_FACTORS, curves.loc[model], **line_of(models, model, curves.shape[1])
        )
    handles += _draw_default_policies(axes, ODDS_FACTORS, 1 - ODDS_FACTORS)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="odds of the threshold, as a multiple of the prevalence's odds")
    axes.set(ylabel="net benefit / prevalence", ylim=(-0.15, 1.02))
    add_legend([*shown, "alert on all", "alert on none"], figure, handles, beside=True)
    return "Decision curves: medians over the data sets. A model helps above both grey lines."


def money(assessment: Assessment, figure: Figure) -> str | None:
    """Draw the share of the money that is caught against the number of alerts."""
    figures, models = shown_figures(assessment), assessment.ranking_models
    orders = {TOP: "alerts by risk", TOP_LOSS: "alerts by risk × amount"}
    rules = [r for r in orders if ((figures["rule"] == r) & (figures["figure"] == "money")).any()]
    if not rules or assessment.data.amount is None:
        return None
    figure.set_size_inches(WIDTH, 3.3)
    panels, handles = figure.subplots(1, len(rules), sharey=True, squeeze=False)[0], {}
    for axes, rule in zip(panels, rules, strict=True):
        for model in models:
            curve = _curve(figures, model, "money_share", rule)
            line = line_of(models, model, len(curve))
            (handles[model],) = axes.plot(curve["at"], curve["value"], **line)
            if model == models[0] and len(curve):
                _draw_band(axes, curve, line["color"])
        tops = np.array(assessment.request.tops)
        chance = axes.plot(tops, tops / assessment.tested.sum(), **REFERENCE)
        axes.set(xscale="log", xlabel="number of alerts", title=orders[rule], ylim=(0, 1.02))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.tick_params(which="minor", labelbottom=False)
        axes.grid()
    panels[0].set_ylabel(f"{shorten(str(assessment.data.amount.name), 20)} caught")
    as_percent(panels[0].yaxis)
    add_legend([*models, "at random"], figure, [*handles.values(), *chance])
    total, step = map(short_number, ((sums := Money.of(assessment)).rounded_total, sums.step))
    return (
        f"The share of the positive rows' {total} that the alerts catch, in steps of {step}. "
        f"The band is the 95% interval of {models[0]}."
    )


def _curve(figures: pd.DataFrame, model: str, figure: str, rule: str) -> pd.DataFrame:
    own = figures[figures["model"] == model]
    return own[(own["figure"] == figure) & (own["rule"] == rule)]


def _draw_band(axes: Axes, curve: pd.DataFrame, colour: str) -> None:
    axes.fill_between(curve["at"], curve["low"], curve["high"], color=colour, alpha=0.15, lw=0)


def _draw_default_policies(axes: Axes, thresholds: np.ndarray, of_all: np.ndarray) -> list:
    axes.grid()
    return [*axes.plot(thresholds, of_all, **REFERENCE), axes.axhline(0, color="0.72", lw=2.2)]
