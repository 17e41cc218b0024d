"""The columns that a fitted model leans on, and how its risk goes with each, on held-out rows."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ensembles.eval.metrics.columns import level_name, typed_table
from ensembles.eval.metrics.predictions import class_scores, raw_output
from ensembles.eval.metrics.privacy import MIN_ROWS, MOST_LEVELS
from trees.data.ranking import Ranking
from trees.data.schema.profile import sample_of
from trees.logic import Examples
from trees.typing import Label, State

MOST_SHUFFLED, MOST_TRACED, MOST_TRACED_LEVELS = 40, 8, 9
# Far into the tails, which is where a rare class often lies.
_QUANTILES = np.array([0.002, 0.02, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.97, 0.993, 0.998])
_SHUFFLED_ROWS, _TRACED_ROWS, _GRID_ROWS = 500, 150, 5000  # the first two are of each outcome


def inspect_columns(
    model: Any,
    X: pd.DataFrame | Examples,
    happened: np.ndarray,
    weights: np.ndarray,
    label: Label,
    whole: pd.DataFrame | Examples,
) -> list[State]:
    """Return each column's ``importance``, and for the leading ones its partial dependence.

    The importance is the AUROC that ``label`` loses when the column is shuffled. The dependence is
    the mean score, ``risks``, when all rows are given each of the ``values``. These are taken from
    the ``whole`` table, so that every fold has the same.
    """
    if happened.all() or not happened.any() or label not in model.classes_.tolist():
        return []
    if isinstance(X, Examples) and getattr(model, "flattening_", None) is None:
        return []
    column = model.classes_.tolist().index(label)

    def score(table: pd.DataFrame) -> np.ndarray:
        return class_scores(model, raw_output(model, table), model.classes_)[:, column]

    rng = np.random.default_rng(0)
    rows, weights = _of_each_outcome(happened, weights, _SHUFFLED_ROWS, rng)
    try:
        table = model.table_of(X[rows]) if isinstance(X, Examples) else X.iloc[rows]
        source = table if isinstance(whole, Examples) else whole
        found = _importances(model, score, table, happened[rows], weights, rng)
        few, weights = _of_each_outcome(happened[rows], weights, _TRACED_ROWS, rng)
        for j in sorted(found, key=lambda j: -found[j]["importance"])[:MOST_TRACED]:
            found[j] |= _dependence(score, table.iloc[few], weights, j, source.iloc[:, j])
    except Exception as error:  # a user's model may refuse rows that were made up
        warnings.warn(f"The leading columns could not be found: {error}", stacklevel=1)
        return []
    return list(found.values())


def _of_each_outcome(
    happened: np.ndarray, weights: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw rows of either outcome, with weights that restore the share of each."""
    drawn = [rng.permutation(np.flatnonzero(each))[:most] for each in (happened, ~happened)]
    rows = np.sort(np.concatenate(drawn))
    factors = np.bincount(happened, weights) / np.bincount(happened[rows], weights[rows])
    return rows, weights[rows] * factors[happened[rows].astype(int)]


def _importances(
    model: Any,
    score: Callable[[pd.DataFrame], np.ndarray],
    table: pd.DataFrame,
    happened: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> dict[int, State]:
    def auroc(rows: pd.DataFrame) -> float:
        return Ranking.of_scores(score(rows), happened, weights).auroc()

    candidates = _candidates(model, table, happened)
    # A small table is shuffled several times over, to steady the figure.
    copies = np.tile(np.arange(len(table)), min(max(2 * _SHUFFLED_ROWS // len(table), 1), 10))
    table, happened, weights = table.iloc[copies], happened[copies], weights[copies]
    donors = rng.choice(len(table), len(table), p=weights / weights.sum())
    intact, found = auroc(table), {}
    for j in candidates:
        shuffled = _with_column(table, j, table.iloc[donors, j])
        found[j] = {"column": str(table.columns[j]), "importance": intact - auroc(shuffled)}
    return found


def _candidates(model: Any, table: pd.DataFrame, happened: np.ndarray) -> list[int]:
    """Return the columns to shuffle: of a wide table, those that the model or the outcome picks."""
    if table.shape[1] <= MOST_SHUFFLED:
        return list(range(table.shape[1]))
    promise = np.asarray(getattr(model, "feature_importances_", ()))
    if promise.shape != table.shape[1:]:
        ranks = (
            typed_table(table).apply(lambda column: _as_numbers(column, happened)).rank(pct=True)
        )
        promise = (ranks[happened].mean() - ranks[~happened].mean()).abs().fillna(0).to_numpy()
    return sorted(np.argsort(-promise, kind="stable")[:MOST_SHUFFLED].tolist())


def _as_numbers(column: pd.Series, happened: np.ndarray) -> pd.Series:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.rank()
    return pd.Series(happened).groupby(column.cat.codes).transform("mean")


def _dependence(
    score: Callable[[pd.DataFrame], np.ndarray],
    table: pd.DataFrame,
    weights: np.ndarray,
    j: int,
    source: pd.Series,
) -> State:
    cells = source.iloc[sample_of(np.arange(len(source)), _GRID_ROWS)]
    typed = typed_table(cells.to_frame()).iloc[:, 0]
    places, is_ordered = _grid(typed)
    if len(places) < 2:
        return {}
    repeated = table.iloc[np.tile(np.arange(len(table)), len(places))]
    scores = score(_with_column(repeated, j, cells.iloc[np.repeat(places, len(table))]))
    values = typed.iloc[places]
    return {
        "values": values.tolist() if is_ordered else list(map(level_name, values)),
        "risks": np.average(scores.reshape(len(places), -1), axis=1, weights=weights).tolist(),
    }


def _grid(column: pd.Series) -> tuple[np.ndarray, bool]:
    """Return the rows whose values a column is traced at, and whether these are numbers."""
    known = column.dropna()
    counts = known.value_counts()
    is_text = isinstance(column.dtype, pd.CategoricalDtype)
    if is_text or len(counts) <= 2:
        n_levels = MOST_TRACED_LEVELS if len(counts) <= MOST_LEVELS else 0
        common = counts.index[counts >= MIN_ROWS][:n_levels]
        return known[known.isin(common)].drop_duplicates().sort_values().index.to_numpy(), False
    if len(known) < 2 * MIN_ROWS:
        return np.array([], int), False
    ends = MIN_ROWS // 2  # the extremes belong to a few rows
    ranks = (_QUANTILES * len(known)).clip(ends, len(known) - 1 - ends).astype(int)
    places = known.sort_values(kind="stable").iloc[ranks].drop_duplicates().index.to_numpy()
    return places, column.dtype.kind == "f"


def _with_column(table: pd.DataFrame, j: int, cells: pd.Series) -> pd.DataFrame:
    changed = table.copy(deep=False)
    changed.isetitem(j, cells.array)
    return changed
