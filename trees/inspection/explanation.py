"""What each column contributes to a row's score."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trees.data.schema import Schema
from trees.model.predictor import Predictor
from trees.typing import Label, TableLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RAISES, LOWERS = "#D55E00", "#0072B2"


@dataclass(frozen=True)
class Explanation:
    """For each row, ``baseline`` plus its ``contributions`` is its ``score`` for ``label``.

    A column's contribution is the change in the score at the tests and terms which read it.

    Attributes
    ----------
    label : class label
        The class that is explained.
    baseline : float
        The score before any test.
    contributions : DataFrame of shape (n_rows, n_columns)
        What each column adds to each row's score.
    score : ndarray of shape (n_rows,)
        The log-odds of the risk for the blend and its parts; otherwise the trees' mean vote.
    data : DataFrame of shape (n_rows, n_columns)
        The rows that are explained.
    scale : {"score", "log-odds"}
        Which of the two it is.

    Examples
    --------
    >>> import keel
    >>> from trees import C45Classifier
    >>> X, y = keel.load("iris0")
    >>> C45Classifier().fit(X, y).explain(X[:1]).top_reasons(1)
    ['PetalWidth = 0.2 (+0.67)']
    """

    label: Label
    baseline: float
    contributions: pd.DataFrame
    score: np.ndarray
    data: pd.DataFrame = field(repr=False)
    scale: str = "score"

    @classmethod
    def of(
        cls,
        X: TableLike,
        schema: Schema,
        label: Label,
        baseline: float,
        credit: np.ndarray,
        scale: str = "score",
    ) -> Explanation:
        """Return the explanation of ``X`` whose contributions are ``credit``."""
        index = X.index if isinstance(X, pd.DataFrame) else None
        contributions = pd.DataFrame(credit, index, schema.names, copy=False)
        data = pd.DataFrame(schema.align(X))
        return cls(label, baseline, contributions, baseline + credit.sum(axis=1), data, scale)

    def top_reasons(self, k: int = 3) -> list[str]:
        """Return, for each row, the ``k`` columns that raise its score most, with their values."""
        contributions, cells = self.contributions.to_numpy(), self.data.to_numpy(dtype=object)
        names = self.contributions.columns.tolist()
        leading = np.argsort(-contributions, axis=1, kind="stable")[:, :k].tolist()
        return [
            "; ".join(f"{_fact(names[j], row[j])} ({part[j]:+.2g})" for j in top if part[j] > 0)
            for row, part, top in zip(cells, contributions, leading, strict=True)
        ]

    def plot(self, row: int = 0, max_columns: int = 10) -> Figure:
        """Draw the steps from the baseline to the score of the row at this position."""
        from matplotlib.figure import Figure

        parts = self.contributions.iloc[row].to_numpy()
        order = np.argsort(-np.abs(parts), kind="stable")
        shown, others = order[:max_columns], order[max_columns:]
        names = [_fact(self.contributions.columns[j], self.data.iloc[row, j]) for j in shown]
        steps = parts[shown].tolist()
        if len(others):
            names.append(f"{len(others)} other columns")
            steps.append(parts[others].sum())
        figure = Figure(figsize=(7.5, 1.4 + 0.32 * len(steps)), layout="constrained")
        axes = figure.subplots()
        starts = self.baseline + np.cumsum([0, *steps[:-1]])
        colours = [RAISES if step > 0 else LOWERS for step in steps]
        bars = axes.barh(range(len(steps)), steps, left=starts, color=colours)
        axes.bar_label(bars, [f"{step:+.3f}" for step in steps], padding=3, fontsize=8)
        axes.set_yticks(range(len(steps)), names, parse_math=False)
        axes.axvline(self.baseline, color="0.5", ls=":", label=f"baseline {self.baseline:.3f}")
        axes.axvline(
            self.score[row], color="0.2", lw=1, label=f"{self.scale} {self.score[row]:.3f}"
        )
        axes.set_xlabel(f"{self.scale} for {self.label}", parse_math=False)
        axes.use_sticky_edges = False
        axes.margins(x=0.15, y=0.02)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
        return figure


def _fact(name: str, value: Any) -> str:
    if pd.isna(value) is True:
        return f"{name} is missing"
    return f"{name} = {value:.10g}" if isinstance(value, float) else f"{name} = {value}"


def explain(predictor: Predictor, X: TableLike, classes: np.ndarray, c: int) -> Explanation:
    """Split each row's mean vote for the class ``classes[c]`` among the columns."""
    matrix, forest = predictor.encode(X), predictor.forest
    credit = np.empty((matrix.n_rows, matrix.n_columns))
    predictor.summed_votes(matrix, np.arange(matrix.n_rows), credit, c)
    credit /= forest.n_trees
    baseline = float(forest.values[forest.starts["nodes"][:-1], c].mean())
    return Explanation.of(X, predictor.schema, classes[c], baseline, credit)
