"""One model's predictions for rows that did not train it, gathered from its folds."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ensembles.datasets import Dataset
from ensembles.eval.metrics.predictions import Prediction
from trees.typing import State

COLUMNS = ["dataset", "model", "repeat", "fold", "row", "label", "risk"]


class TestedFold(NamedTuple):
    """What a model said of one fold's test rows, and what ``inspect_columns`` found there."""

    repeat: int
    fold: int | str
    rows: np.ndarray
    prediction: Prediction
    effects: Sequence[State] = ()


class HeldOut(NamedTuple):
    """The folds end to end. ``folds`` has each one's ``repeat``, ``fold`` and ``size``.

    ``ranks`` is False for a recalibration: it keeps the rows' order, but its folds' maps would not.
    """

    rows: np.ndarray
    prediction: Prediction
    folds: pd.DataFrame
    effects: list[State]
    ranks: bool = True

    @classmethod
    def of(cls, folds: list[TestedFold]) -> Self:
        """Join the folds."""
        scores, decided, is_risk = zip(*(each.prediction for each in folds), strict=True)
        sizes = [(each.repeat, each.fold, len(each.rows)) for each in folds]
        return cls(
            np.concatenate([each.rows for each in folds]),
            Prediction(np.concatenate(scores), np.concatenate(decided), all(is_risk)),
            pd.DataFrame(sizes, columns=["repeat", "fold", "size"]),
            [effect for each in folds for effect in each.effects],
        )

    def to_frame(self, data: Dataset, judged: int, classes: np.ndarray | None) -> pd.DataFrame:
        """Return a row for each entry. With ``classes``, each has a column besides ``judged``."""
        scores, name = self.prediction.scores, "risk" if self.prediction.is_risk else "score"
        frame = self.folds.loc[self.folds.index.repeat(self.folds["size"]), ["repeat", "fold"]]
        frame = frame.assign(row=data.positions[self.rows], label=data.y[self.rows], risk=np.nan)
        if classes is None:
            return frame.assign(**{name: scores[:, 0]})
        each = {f"{name}_{label}": scores[:, code] for code, label in enumerate(classes.tolist())}
        return frame.assign(**{name: scores[:, judged]}, **each)


def in_order(predictions: pd.DataFrame) -> pd.DataFrame:
    """Put the columns that every table of predictions has first."""
    return predictions.reindex(columns=[*COLUMNS, *predictions.columns.difference(COLUMNS)])


def mean_effects(effects: list[State]) -> pd.DataFrame:
    """Return a row for each column: its means over the folds, the most important first."""
    table = pd.DataFrame(effects, columns=["column", "importance", "values", "risks"])
    means = {}
    for name, folds in table.groupby("column", sort=False):
        means[name] = {"importance": folds["importance"].mean(), "values": [], "risks": []}
        if len(traced := folds.dropna()):
            values = traced["values"].iloc[0]
            alike = [risks for own, risks in traced[["values", "risks"]].values if own == values]
            means[name] |= {"values": values, "risks": np.mean(alike, axis=0).tolist()}
    ordered = sorted(means, key=lambda name: -means[name]["importance"])
    return pd.DataFrame([means[name] for name in ordered], ordered)
