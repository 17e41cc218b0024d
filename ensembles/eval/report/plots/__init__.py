"""A comparison's figures, sized for a paper's page."""

import io
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

from ensembles.eval.report.comparison import Comparison
from ensembles.eval.report.plots import curves, scores
from ensembles.eval.report.plots.style import RC_PARAMS

_FIGURES = {
    "per-dataset": scores.per_dataset,
    "critical-difference": scores.critical_difference,
    "scatter": scores.scatter,
    "time": scores.against_time,
    "roc": curves.roc,
    "precision-recall": curves.precision_recall,
    "calibration": curves.calibration,
}


class Plot(NamedTuple):
    """A figure in both formats, and its width."""

    name: str
    caption: str
    inches: float
    png: bytes
    pdf: bytes


def draw_all(result: Comparison, names: Sequence[str] = ()) -> Iterator[Plot]:
    """Yield each figure that these results allow, or only those of ``names``."""
    for name in () if result.ranked.empty else names or _FIGURES:
        with matplotlib.rc_context(RC_PARAMS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = Figure(layout="constrained")
            if (caption := _FIGURES[name](result, figure)) is None:
                continue
            png, pdf = io.BytesIO(), io.BytesIO()
            figure.savefig(png, format="png", dpi=200)
            figure.set_layout_engine("none")  # laid out once is enough
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        yield Plot(name, caption, figure.get_figwidth(), png.getvalue(), pdf.getvalue())
