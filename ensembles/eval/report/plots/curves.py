"""ROC, precision-recall and binned calibration curves. Each function returns a caption."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from matplotlib.figure import Figure

from ensembles.eval.assessment.assessment import Assessment
from ensembles.eval.metrics.scoring import CALIBRATION, GRID, PRECISION, ROC, mean_curves
from ensembles.eval.report.comparison import Comparison
from ensembles.eval.report.plots.style import (
    REFERENCE,
    WIDTH,
    add_legend,
    line_of,
    shorten,
    style_of,
)

MOST_PANELS = 6  # with more data sets, curves are averaged


class Panels(NamedTuple):
    """Each model's curves by the title of a panel, and in words what they were made from."""

    curves: dict[str, dict[str, np.ndarray]]
    how: str

    @classmethod
    def of_comparison(cls, result: Comparison) -> Self:
        """Give each data set a panel or, with many, one to their mean."""
        sets = list(result.ranked.index)
        panels, how = {name: [name] for name in sets}, "averaged over folds"
        if len(sets) > MOST_PANELS:
            panels, how = {f"Mean over {len(sets)} data sets": sets}, f"{how} and data sets"
        if result.datasets["positive"].isna().any():
            how += ", and over each class against the rest"
        curves = {
            title: {
                m: mean_curves([result.curves[name, m] for name in names]) for m in result.ranked
            }
            for title, names in panels.items()
        }
        return cls(curves, how)

    @classmethod
    def of_assessment(cls, assessment: Assessment) -> Self:
        """Make one panel of the pooled rows."""
        curves = {model: assessment.ranking_curves(model) for model in assessment.ranking_models}
        return cls({"": curves}, "of all tested rows")


def roc(panels: Panels, figure: Figure) -> str | None:
    """Draw recall against the false-alarm rate."""
    if not _draw(panels, figure, lambda curves: ([0, *GRID], [0, *curves[ROC]])):
        return None
    for axes in figure.axes:
        axes.set(xlabel="false-alarm rate", ylabel="recall")
        axes.plot([0, 1], [0, 1], **REFERENCE)
    return f"ROC curves, {panels.how}."


def precision_recall(panels: Panels, figure: Figure) -> str | None:
    """Draw precision against recall."""
    if not _draw(panels, figure, lambda curves: (GRID, curves[PRECISION])):
        return None
    for axes in figure.axes:
        axes.set(xlabel="recall", ylabel="precision", ylim=(0, 1.02))
    return f"Precision-recall curves, {panels.how}."


def calibration(result: Comparison, figure: Figure) -> str | None:
    """Draw the observed share against the predicted risk over all sets, in a panel a model."""
    models = list(result.ranked.columns)
    means = {
        m: mean_curves([result.curves[name, m] for name in result.ranked.index]) for m in models
    }
    means = {model: each for model, each in means.items() if np.isfinite(each[CALIBRATION]).any()}
    if not means:
        return None
    rows = math.ceil(len(means) / 5)
    columns = math.ceil(len(means) / rows)
    side = min(WIDTH / columns, 2.6)
    figure.set_size_inches(side * columns, 0.4 + side * rows)
    for i, (model, curves) in enumerate(means.items()):
        axes = figure.add_subplot(rows, columns, i + 1)
        axes.plot([0, 1], [0, 1], linestyle="--", **REFERENCE)
        axes.plot(*_calibration_points(curves), color=style_of(models, model)["color"])
        axes.set(title=shorten(model, 20), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.tick_params(labelleft=i % columns == 0)
        axes.grid()
    figure.supxlabel("predicted risk", size=8)
    figure.supylabel("observed share", size=8)
    return "Calibration, with the rows of all data sets in bins. True risks lie on the diagonal."


def _calibration_points(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, risk, positives = curves[CALIBRATION].reshape(3, -1)
    shown = rows >= min(2, rows.max() / 10)  # a share of a handful of rows is noise
    return risk[shown] / rows[shown], positives[shown] / rows[shown]


def _draw(panels: Panels, figure: Figure, points: Callable) -> bool:
    """Draw the x and y that ``points`` takes from each model's curves; tell if there were any."""
    columns = min(len(panels.curves), 3)
    rows = math.ceil(len(panels.curves) / columns)
    alone, is_empty = len(panels.curves) == 1, True
    figure.set_size_inches((5.2, 3.7) if alone else (WIDTH, 0.5 + rows * WIDTH / columns))
    for i, (title, by_model) in enumerate(panels.curves.items()):
        axes, handles, models = figure.add_subplot(rows, columns, i + 1), [], list(by_model)
        for model, curves in by_model.items():
            across, up = points(curves)
            is_empty &= np.isfinite(up).sum() < 2
            handles += axes.plot(across, up, **line_of(models, model, len(up)))
        axes.set_title(shorten(title))
        axes.locator_params(nbins=5)
        axes.grid()
    add_legend(models, figure, handles, beside=alone)
    return not is_empty
