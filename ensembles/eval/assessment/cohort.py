"""The table of who was studied: each column by outcome, with its gaps."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ensembles.eval.metrics.columns import level_name, short_number, typed_table
from ensembles.eval.metrics.privacy import MIN_CELL, MIN_ROWS, MOST_LEVELS
from trees.logic import Examples
from trees.logic.query.database import Database

MOST_COLUMNS, MOST_SHOWN_LEVELS = 200, 12
HIDDEN = "hidden"
_FEW_VALUES = 5  # numbers with no more different values than this are counted, like levels


def cohort_table(X: pd.DataFrame | Examples, outcomes: dict[str, np.ndarray]) -> pd.DataFrame:
    """Return a column of text for each mask of rows. Rows are counted, whatever their weights."""
    masks = list(outcomes.values())
    lines = [["rows", "", *(f"{mask.sum():,}" for mask in masks)]]
    for name, column in _own_columns(X).iloc[:, :MOST_COLUMNS].items():
        typed = typed_table(column.to_frame(str(name))).iloc[:, 0]
        lines += [[str(name), *line] for line in _describe(typed, masks)]
    return pd.DataFrame(lines, columns=["column", "value", *outcomes])


def _own_columns(X: pd.DataFrame | Examples) -> pd.DataFrame:
    """Return the table, or the columns of the examples' own table that a model may use."""
    if isinstance(X, pd.DataFrame):
        return X
    if not isinstance(X.store, Database):  # a knowledge base has facts instead
        return pd.DataFrame()
    main = X.store.tables[X.store.main]
    return main.cells.loc[:, main.cells.columns.isin(list(main.columns))].iloc[X.codes]


def _describe(column: pd.Series, masks: list[np.ndarray]) -> Iterator[list[str]]:
    parts = [column[mask].dropna() for mask in masks]
    counts = column.value_counts()
    gaps = [[int(column[mask].isna().sum())] * column.hasnans for mask in masks]
    if column.dtype.kind == "M" or (column.dtype.kind == "f" and len(counts) > _FEW_VALUES):
        yield ["median (quartiles)", *map(_quartiles, parts)]
    elif len(counts) > MOST_LEVELS:
        yield ["different values", *(f"{part.nunique():,}" for part in parts)]
    elif len(counts):
        levels = counts.index[counts >= MIN_ROWS][:MOST_SHOWN_LEVELS].sort_values()
        names = list(map(level_name, levels))
        sizes = [part.value_counts().reindex(levels, fill_value=0).tolist() for part in parts]
        if counts.loc[levels].sum() < counts.sum():
            names.append("(others)")
            sizes = [[*each, len(p) - sum(each)] for each, p in zip(sizes, parts, strict=True)]
        # The gaps are counted with the levels, whose sum would otherwise give them away.
        cells = (_counts(each + gap) for each, gap in zip(sizes, gaps, strict=True))
        yield from map(list, zip(names + ["missing"] * column.hasnans, *cells, strict=True))
        return
    if column.hasnans:
        yield ["missing", *(_counts([*g, len(p)])[0] for g, p in zip(gaps, parts, strict=True))]


def _quartiles(known: pd.Series) -> str:
    if len(known) < MIN_ROWS:
        return HIDDEN if len(known) else "–"
    show = level_name if known.dtype.kind == "M" else short_number
    low, median, high = map(show, known.quantile([0.25, 0.5, 0.75]))
    return f"{median} ({low} to {high})".replace("-", "-" if known.dtype.kind == "M" else "−")


def _counts(sizes: list[int]) -> list[str]:
    """Return each count with its share. A small one is hidden, with one that would give it away."""
    if (total := sum(sizes)) < MIN_CELL:
        return [HIDDEN if total else "0"] * len(sizes)
    cells = [f"<{MIN_CELL}" if n < MIN_CELL else f"{n:,} ({n / total:.1%})" for n in sizes]
    small = [n for n in sizes if n < MIN_CELL]
    if small and sum(small) < MIN_CELL:
        cells[sizes.index(min(n for n in sizes if n >= MIN_CELL))] = HIDDEN
    return cells
