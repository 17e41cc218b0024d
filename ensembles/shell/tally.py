"""How the values that were scored compare with those of training."""

from typing import NamedTuple

import numpy as np

from trees.data.schema import Schema
from trees.data.schema.familiarity import check_columns, out_of_range, range_note
from trees.typing import TableLike

_COLUMNS_LISTED = 20


class ColumnTally(NamedTuple):
    """How many of a column's values were new levels, gaps, or beyond its training range."""

    name: str
    n_rows: int
    unknown: int
    missing: int
    out_of_range: int
    against: str  # what training had, in words


class Tally(NamedTuple):
    """The counts of each column, and a note on each that is out of range as a whole."""

    columns: list[ColumnTally]
    notes: list[str]
    has_ranges: bool = True


def tally(tables: list[tuple[str, Schema, TableLike]]) -> Tally:
    """Count the values of some tables, each with its prefix. Refuse what cannot be reconciled."""
    columns, notes = [], []
    for prefix, schema, X in tables:
        values, n_new, _ = schema.encode_and_count(X)
        names, profile = [prefix + name for name in schema.names], schema.profile
        n_missing, n_beyond = np.isnan(values).sum(axis=0) - n_new, np.zeros(len(names), int)
        if profile is not None:
            check_columns(values, n_new, profile, names)
            n_beyond = ((values < profile.low) | (values > profile.high)).sum(axis=0)
            n_beyond[np.array(schema.kinds) == "text"] = 0
            far = out_of_range(values, profile, schema.is_number)
            notes += [range_note(names[j], values, profile, j) for j in far]
        for j in np.flatnonzero(n_new + n_missing + n_beyond).tolist():
            counts = int(n_new[j]), int(n_missing[j]), int(n_beyond[j])
            columns.append(ColumnTally(names[j], len(values), *counts, _in_training(schema, j)))
    has_ranges = all(schema.profile is not None for _, schema, _ in tables)
    return Tally(columns, notes, has_ranges)


def describe(counted: Tally) -> str:
    """Return the totals, and a line for each of the columns that add most to them."""
    columns = counted.columns
    beyond = f"{sum(each.out_of_range for each in columns):,} out of range"
    lines = [
        f"Values, against training: {sum(each.unknown for each in columns):,} unknown, "
        f"{sum(each.missing for each in columns):,} missing, "
        f"{beyond if counted.has_ranges else 'and this model stores no ranges'}."
    ]
    worst = sorted(columns, key=lambda each: -(each.unknown + each.missing + each.out_of_range))
    lines += map(_line, worst[:_COLUMNS_LISTED])
    if len(worst) > _COLUMNS_LISTED:
        lines.append(f"  ... and {len(worst) - _COLUMNS_LISTED:,} more columns.")
    return "\n".join([*lines, *counted.notes])


def _line(column: ColumnTally) -> str:
    counts = {
        "unknown": column.unknown,
        "missing": column.missing,
        "out of range": column.out_of_range,
    }
    found = ", ".join(f"{n:,} {what} ({n / column.n_rows:.1%})" for what, n in counts.items() if n)
    return f"  {column.name!r}: {found}{column.against}."


def _in_training(schema: Schema, j: int) -> str:
    if schema.profile is None:
        return ""
    missing, ends = schema.profile.missing[j], (schema.profile.low[j], schema.profile.high[j])
    if schema.kinds[j] == "text":
        return f"; training had {schema.n_levels[j]:,} levels, and {missing:.1%} missing"
    if np.isnan(ends).any():
        return "; it was empty in training"
    low, high = (schema.show(j, end) for end in ends)
    return f"; training had {low} to {high}, and {missing:.1%} missing"
