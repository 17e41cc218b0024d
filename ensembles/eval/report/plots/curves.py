"""ROC, precision-recall and calibration curves. Each function returns its figure's caption."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from ensembles.eval.metrics.scoring import CALIBRATION, GRID, PRECISION, ROC, mean_curves
from ensembles.eval.report.comparison import Comparison
from ensembles.eval.report.plots.style import WIDTH, add_legend, shorten, style_of

MOST_PANELS = 6  # with more data sets, curves are averaged
_DASHES = ("-", "--", "-.", ":")


def roc(result: Comparison, figure: Figure) -> str:
    """Draw recall against the false-alarm rate."""
    how = _draw(result, figure, lambda curves: ([0, *GRID], [0, *curves[ROC]]))
    for axes in figure.axes:
        axes.set(xlabel="false-alarm rate", ylabel="recall")
        axes.plot([0, 1], [0, 1], color="0.75", linewidth=0.7)
    return f"ROC curves, averaged {how}."


def precision_recall(result: Comparison, figure: Figure) -> str:
    """Draw precision against recall."""
    how = _draw(result, figure, lambda curves: (GRID, curves[PRECISION]))
    for axes in figure.axes:
        axes.set(xlabel="recall", ylabel="precision", ylim=(0, 1.02))
    return f"Precision-recall curves, averaged {how}."


def calibration(result: Comparison, figure: Figure) -> str:
    """Draw the observed share of positives against the predicted risk."""
    how = _draw(result, figure, _calibration_points, marker_size=3)
    for axes in figure.axes:
        axes.set(xlabel="predicted risk", ylabel="observed share")
        axes.plot([0, 1], [0, 1], color="0.75", linewidth=0.7)
    return f"Calibration, with rows pooled {how}. A true risk lies on the diagonal."


def _calibration_points(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, risk, positives = curves[CALIBRATION].reshape(3, -1)
    shown = rows >= min(2, rows.max() / 10)  # a share of a handful of rows is noise
    return risk[shown] / rows[shown], positives[shown] / rows[shown]


def _draw(result: Comparison, figure: Figure, points: Callable, marker_size: int = 0) -> str:
    """Draw each model's curve in a panel a data set or, with many, their mean in one panel.

    ``points`` takes x and y from a model's curves. Returns what they were averaged over, in words.
    """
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
            curves = mean_curves([result.curves[name, model] for name in names])
            style = style_of(result, model)
            style["linestyle"] = _DASHES[place % len(_DASHES)]
            handles += axes.plot(*points(curves), markersize=marker_size, linewidth=1.1, **style)
        axes.set_title(shorten(title))
        axes.locator_params(nbins=5)
        axes.grid()
    add_legend(result, figure, handles, beside=alone)
    how = "over folds" if len(sets) <= MOST_PANELS else "over folds and data sets"
    if result.datasets["positive"].isna().any():
        how += ", and over each class against the rest"
    return how
