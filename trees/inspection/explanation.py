"""What each column contributes to the log-odds of a row's risk."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from trees.data.schema import Schema
from trees.inspection.cells import describe_cell
from trees.inspection.shapley import Contributions
from trees.typing import Label, TableLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEAST_REASON = 0.01  # on the log-odds: under 1% more odds
LEAST_SHARE = 0.02  # of the top reason; below it, a contribution may be all sampling error


@dataclass(frozen=True)
class Explanation:
    """For each row, ``baseline`` plus its ``contributions`` is the log-odds of its ``risk``.

    A contribution is a Shapley value: what the column's value adds to the log-odds, against the
    values that the training rows had.

    Attributes
    ----------
    label : class label
        The class that is explained.
    baseline : float
        The log-odds of the average row: their mean over rows like the training rows.
    contributions : DataFrame of shape (n_rows, n_columns)
        What each column adds to each row's log-odds.
    score : ndarray of shape (n_rows,)
        The log-odds of the risk. A mean vote of 0 or 1 counts as a millionth away from that.
    risk : ndarray of shape (n_rows,)
        What ``predict_proba`` gives for ``label``.
    data : DataFrame of shape (n_rows, n_columns)
        The rows that are explained.

    Examples
    --------
    >>> import keel
    >>> from ensembles import UBEATClassifier
    >>> X, y = keel.load("pima")
    >>> explanation = UBEATClassifier(random_state=0).fit(X, y).explain(X.nlargest(1, "Plas"))
    >>> explanation.top_reasons(1)[0].startswith("Plas = 199 (+")
    True
    """

    label: Label
    baseline: float
    contributions: pd.DataFrame
    score: np.ndarray
    risk: np.ndarray
    data: pd.DataFrame = field(repr=False)
    units: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(
        cls, X: TableLike, schema: Schema, label: Label, risk: np.ndarray, parts: Contributions
    ) -> Explanation:
        """Return the explanation of the rows ``X``, which have these risks and contributions."""
        index = X.index if isinstance(X, pd.DataFrame) else None
        contributions = pd.DataFrame(parts.credit, index, schema.names, copy=False)
        score = parts.baseline + parts.credit.sum(axis=1)
        units = tuple(each.unit for each in schema.formats) or ("",) * len(schema.names)
        data = pd.DataFrame(schema.align(X))
        return cls(label, parts.baseline, contributions, score, risk, data, units)

    def top_reasons(self, k: int = 3) -> list[str]:
        """Return, for each row, up to ``k`` columns that raise its risk most, with their values."""
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}.")
        contributions = self.contributions.to_numpy()
        leading = np.argsort(-contributions, axis=1, kind="stable")[:, :k].tolist()
        reasons = []
        for row, (parts, top) in enumerate(zip(contributions, leading, strict=True)):
            least = max(LEAST_REASON, LEAST_SHARE * parts[top[0]])
            shown = (f"{self._fact(row, j)} ({parts[j]:+.2f})" for j in top if parts[j] >= least)
            reasons.append("; ".join(shown))
        return reasons

    def plot(self, row: int = 0, max_columns: int = 10) -> Figure:
        """Draw the steps from the average row to the risk of the row at this position."""
        from trees.inspection.waterfall import draw_steps

        parts = self.contributions.iloc[row].to_numpy()
        order = np.argsort(-np.abs(parts), kind="stable")[: np.count_nonzero(parts)]
        shown, others = order[:max_columns], order[max_columns:]
        names, steps = [self._fact(row, j) for j in shown], parts[shown].tolist()
        if len(others):
            names.append(f"{len(others):,} other column{'s' * (len(others) > 1)}")
            steps.append(parts[others].sum())
        return draw_steps(names, steps, self.baseline, float(self.risk[row]), self.label)

    def _fact(self, row: int, j: int) -> str:
        return describe_cell(self.contributions.columns[j], self.data.iat[row, j], self.units[j])
