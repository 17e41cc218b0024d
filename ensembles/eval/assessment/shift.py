"""How far each column of a cohort has moved from the rows that trained a model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ensembles.eval.metrics.columns import short_number
from ensembles.eval.metrics.privacy import MIN_ROWS, MOST_LEVELS
from trees.data.schema import Schema
from trees.data.schema.profile import N_CUTS, histogram
from trees.logic import Examples
from trees.logic.query.database import Database

MODERATE, LARGE = 0.1, 0.25  # the usual limits of the population stability index
_CHANCE = 0.001  # an index that so many unshifted columns would reach counts as no shift
COLUMNS = [
    *("column", "shift", "psi", "training", "now"),
    *("training_missing_share", "missing_share", "new_level_share", "out_of_range_share"),
]


def shift_table(model: Any, X: pd.DataFrame | Examples) -> pd.DataFrame:
    """Return a row for each column that the model has a record of, the most shifted first."""
    lines = [
        line | {"column": prefix + line["column"]}
        for prefix, schema, X in _tables(model, X)
        for line in _columns(schema, X)
    ]
    table = pd.DataFrame(lines, columns=COLUMNS)
    return table.sort_values(["psi", "new_level_share"], ascending=False, ignore_index=True)


def _tables(model: Any, X: pd.DataFrame | Examples) -> Iterator[tuple[str, Schema, pd.DataFrame]]:
    """Yield each table that has a schema, with the prefix of its columns' names."""
    if isinstance(X, pd.DataFrame):
        if isinstance(schema := getattr(model, "schema_", None), Schema):
            yield "", schema, X
    elif isinstance(X.store, Database) and hasattr(model, "schemas_"):
        for name, schema in model.schemas_.by_table.items():
            if name == X.store.main:
                yield "", schema, X.store.tables[name].cells.iloc[X.codes]
            elif name in X.store.tables and len(cells := X.store.tables[name].cells):
                yield f"{name}.", schema, cells


def _columns(schema: Schema, X: pd.DataFrame) -> Iterator[dict[str, Any]]:
    encoded, profile, is_text = schema.encode_and_count(X), schema.profile, schema.n_levels > 0
    values = encoded.values.copy()
    for j, is_new in encoded.new_rows.items():
        values[is_new, j] = schema.n_levels[j]  # a code that no level has
    counts = None if profile is None else histogram(values, profile.cuts, is_text)
    for j, name in enumerate(schema.names):
        known = values[~np.isnan(values[:, j]), j]
        line: dict[str, Any] = {"column": name, "missing_share": 1 - len(known) / len(values)}
        if is_text[j]:
            line["new_level_share"] = encoded.n_new[j] / len(values)
        elif len(known) >= MIN_ROWS:
            line["now"] = _median(schema, j, float(np.median(known)))
        if profile is not None and counts is not None:
            before, cuts = profile.counts[:, j], profile.cuts[:, j]
            line |= _stability(before, counts[:, j])
            line["training_missing_share"] = profile.missing[j]
            if is_text[j]:
                line |= _most_moved_level(schema, j, cuts, before, counts[:, j])
            elif before[:-1].sum() >= MIN_ROWS:
                line["training"] = _median(schema, j, cuts[N_CUTS // 2])
                if (profile.low[j], profile.high[j]) == (0, 1) and np.isin(known, (0, 1)).all():
                    line |= _shares_of_ones(cuts, before, known)
                beyond = (known < profile.low[j]) | (known > profile.high[j])
                line["out_of_range_share"] = beyond.sum() / len(values)
        yield line


def _stability(before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
    """Return the population stability index of two histograms, and what it amounts to."""
    used = before + after > 0
    old, new = ((each[used] + 0.5) / (each[used] + 0.5).sum() for each in (before, after))
    psi = float((new - old) @ np.log(new / old))
    by_chance = stats.chi2.isf(_CHANCE, max(used.sum() - 1, 1))
    is_real = psi > by_chance * (1 / max(before.sum(), 1) + 1 / after.sum())
    size = "large" if psi > LARGE else "moderate" if psi > MODERATE else "small"
    return {"psi": psi, "shift": size if is_real or size == "small" else "uncertain"}


def _shares_of_ones(cuts: np.ndarray, before: np.ndarray, known: np.ndarray) -> dict[str, str]:
    """Describe a column of 0 and 1, whose median says little."""
    if len(known) < MIN_ROWS:
        return {}
    zeros = before[: max((cuts == 0).sum(), 1)].sum()  # under cuts that are all 1, the first bin
    return {
        "training": f"{1 - zeros / before[:-1].sum():.1%} are 1",
        "now": f"{known.mean():.1%} are 1",
    }


def _median(schema: Schema, j: int, median: float) -> str:
    if schema.kinds[j] == "date":
        return f"median {schema.show(j, median).partition(' ')[0]}"
    return f"median {short_number(median)}"


def _most_moved_level(
    schema: Schema, j: int, codes: np.ndarray, before: np.ndarray, after: np.ndarray
) -> dict[str, str]:
    old, new = (each[:N_CUTS] / max(each.sum(), 1) for each in (before, after))
    may_be_named = (before[:N_CUTS] >= MIN_ROWS) & (codes >= 0) & (codes < schema.n_levels[j])
    if schema.n_levels[j] > MOST_LEVELS or after.sum() < MIN_ROWS or not may_be_named.any():
        return {}
    i = np.where(may_be_named, np.abs(new - old), -1).argmax()
    level = schema.show(j, codes[i])
    return {"training": f"{old[i]:.1%} are {level}", "now": f"{new[i]:.1%} are {level}"}
