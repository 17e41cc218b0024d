"""What a fitted model did on another cohort."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from ensembles.decision.recalibration import RecalibratedClassifier
from ensembles.eval.assessment.assessment import Assessment
from ensembles.eval.assessment.figures import OWN
from ensembles.eval.assessment.held_out import in_order
from ensembles.eval.report import findings
from ensembles.eval.report.wording import percent, with_interval
from trees.data.screening.notes import listing

RECALIBRATED = "recalibrated"
_MANY = 0.05  # of a column's values, which are new levels or out of range


@dataclass(frozen=True, repr=False)
class Validation:
    """The result of ``validate``. Printing it gives the summary.

    Attributes
    ----------
    assessment : Assessment
        The figures with their intervals, the subgroups, the cohort and the leading columns.
    shift : DataFrame
        A row for each of the model's columns, against training; the most shifted comes first.
    warnings : DataFrame
        What the model warned of.
    recalibrated : RecalibratedClassifier or None
        The model with its risks and its threshold set on all these rows, if that was asked for.
    versions : dict of str to str
        The versions of Python and of the libraries.
    folder : Path or None
        The results folder, if one was written.
    earlier : Path or None
        Where the folder's earlier results were moved, if it held others.
    figures : DataFrame
        Those of ``assessment``.
    predictions : DataFrame
        A row for each row of the cohort, with the columns of ``Comparison.predictions``.

    Examples
    --------
    >>> import keel
    >>> from ensembles import EATClassifier
    >>> from ensembles.eval import validate
    >>> X, y = keel.load("pima")
    >>> result = validate(EATClassifier().fit(X[:400], y[:400]), X[400:], y[400:])
    >>> len(result.predictions), len(result.shift)
    (368, 8)
    """

    assessment: Assessment
    shift: pd.DataFrame
    warnings: pd.DataFrame
    recalibrated: RecalibratedClassifier | None
    versions: dict[str, str]
    folder: Path | None = None
    earlier: Path | None = None

    @property
    def figures(self) -> pd.DataFrame:
        """Every figure, with its interval."""
        return self.assessment.figures

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each row's risk, and if recalibrated its risk by a map that other rows fitted."""
        return in_order(self.assessment.predictions)

    def heading(self) -> str:
        """Return one line that says what was validated."""
        return f"Validation of {self.assessment.models[0]} on {self.assessment.data.name}"

    def findings(self) -> list[str]:
        """Return the summary, a sentence or two to an item."""
        lines = [*findings.on_model(self.assessment, self.assessment.models[0]), self._on_shift()]
        return [*lines, *self._on_recalibration(), *findings.on_warnings(self.warnings)]

    def __repr__(self) -> str:
        lines = [self.heading(), "", *self.assessment.data.notes, *self.findings()]
        if self.earlier:
            lines.append(f"The folder's earlier results were moved to {self.earlier}.")
        return "\n".join(lines)

    def _on_shift(self) -> str:
        shift = self.shift.set_index("column")
        if shift.empty:
            return "The model keeps no record of its training columns, so no shift is measured."
        marked = {"Levels that training never saw": shift["new_level_share"] >= _MANY}
        if shift["psi"].isna().all():
            start = (
                "The model's file is of format 1, which stores the levels of its columns but not "
                "their distributions: fit it again to measure their shift."
            )
        else:
            marked = {
                "Large shift from training": shift["shift"] == "large",
                "Moderate shift": shift["shift"] == "moderate",
                "Often outside the training range": shift["out_of_range_share"] >= 4 * _MANY,
            } | marked
            is_quiet = not any(each.any() for each in marked.values())
            start = "No column has clearly shifted from training." * is_quiet
        named = (f"{k}: {listing(shift.index[each])}." for k, each in marked.items() if each.any())
        return " ".join([start, *named]).strip()

    def _on_recalibration(self) -> list[str]:
        if self.recalibrated is None:
            return []

        def show(figure: str, rule: str = "") -> str:
            return with_interval(figure, self.assessment.get(RECALIBRATED, figure, rule))

        threshold = self.recalibrated.threshold_
        alerts = "decides" if threshold is None else f"alerts above a risk of {percent(threshold)}"
        return [
            f"Recalibrated, it {alerts} with sensitivity {show('sensitivity', OWN)} and "
            f"specificity {show('specificity', OWN)}, and has a Brier score of {show('brier')}. "
            "These come from rows left out of the recalibration, but of this same cohort."
        ]
