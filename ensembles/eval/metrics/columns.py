"""Users' columns as a report reads and writes them."""

import pandas as pd

from trees.data.schema import Schema


def typed_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns as a model reads them: numbers, dates and categories."""
    schema = Schema.learn(table)
    typed = schema.decode(schema.encode_and_count(table).values)
    for name, kind, dtype in zip(schema.names, schema.kinds, table.dtypes, strict=True):
        if kind == "flag" and dtype.kind in "iuf":
            typed[name] = typed[name].astype(float)
        elif kind == "flag":
            typed[name] = typed[name].map(str, na_action="ignore").astype("category")
        elif kind == "text" and dtype != "category":  # which has an order of its own
            typed[name] = typed[name].cat.reorder_categories(sorted(typed[name].cat.categories))
    return typed


def level_name(value: object) -> str:
    """Return a value as a label: a whole number without its point, a moment as its day."""
    if isinstance(value, pd.Timestamp):
        return str(value.date())
    if not isinstance(value, float):
        return str(value)
    return f"{value:z.0f}" if value.is_integer() and abs(value) < 1e20 else f"{value:.10g}"


def short_number(value: float) -> str:
    """Return three or four digits of a number, without an exponent if it is of a usual size."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
