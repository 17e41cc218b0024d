"""A report's figures, sized for a paper's page."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import matplotlib
from matplotlib.figure import Figure

from ensembles.eval.assessment.assessment import Assessment
from ensembles.eval.report.comparison import Comparison
from ensembles.eval.report.plots import columns, curves, risks, scores
from ensembles.eval.report.plots.style import RC_PARAMS
from ensembles.eval.report.validation import Validation

# By name, what draws on a figure and returns its caption, or None if there is nothing to draw.
Drawings: TypeAlias = dict[str, Callable[[Figure], str | None]]


class Plot(NamedTuple):
    """A figure in both formats, and its width."""

    name: str
    caption: str
    inches: float
    png: bytes
    pdf: bytes


def draw_all(result: Comparison | Validation, names: Sequence[str] = ()) -> Iterator[Plot]:
    """Yield each figure that these results allow, or only those of ``names``."""
    drawings = _of_comparison(result) if isinstance(result, Comparison) else _of_validation(result)
    for name in names or drawings:
        with matplotlib.rc_context(RC_PARAMS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = Figure(layout="constrained")
            if (caption := drawings[name](figure)) is None:
                continue
            png, pdf = io.BytesIO(), io.BytesIO()
            figure.savefig(png, format="png", dpi=200)
            figure.set_layout_engine("none")  # laid out once is enough
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        yield Plot(name, caption, figure.get_figwidth(), png.getvalue(), pdf.getvalue())


def _of_comparison(result: Comparison) -> Drawings:
    drawings: Drawings = {}
    if not result.ranked.empty:
        drawings |= {
            "per-dataset": partial(scores.per_dataset, result),
            "critical-difference": partial(scores.critical_difference, result),
            "scatter": partial(scores.scatter, result),
            "time": partial(scores.against_time, result),
        }
    if len(result.datasets) == 1:
        for assessment in result.detailed.values():
            drawings |= _ranking_curves(curves.Panels.of_assessment(assessment))
    elif not result.ranked.empty:
        panels, models = curves.Panels.of_comparison(result), list(result.ranked.columns)
        drawings |= _ranking_curves(panels) | {
            "calibration": partial(curves.calibration, result),
            "decision-curve": lambda on: risks.mean_decision_curve(result.pooled, models, on),
        }
    for prefix, assessment in result.detailed.items():
        drawings |= {prefix + name: each for name, each in _of_assessment(assessment).items()}
    return drawings


def _of_validation(result: Validation) -> Drawings:
    drawings = _ranking_curves(curves.Panels.of_assessment(result.assessment))
    drawings["shift"] = partial(columns.shift, result.shift)
    return drawings | _of_assessment(result.assessment)


def _of_assessment(assessment: Assessment) -> Drawings:
    drawings: Drawings = {
        "calibration": partial(risks.calibration, assessment),
        "decision-curve": partial(risks.decision_curve, assessment),
        "money": partial(risks.money, assessment),
        "effects": partial(columns.effects, assessment),
    }
    for i, by in enumerate(() if assessment.data.by is None else assessment.data.by.columns):
        name = f"subgroups-{i + 1}" if i else "subgroups"
        drawings[name] = partial(columns.subgroups, assessment, str(by))
    return drawings


def _ranking_curves(panels: curves.Panels) -> Drawings:
    return {
        "roc": partial(curves.roc, panels),
        "precision-recall": partial(curves.precision_recall, panels),
    }
