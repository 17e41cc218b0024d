"""Users' columns as a report reads and writes them."""

import pandas as pd

from trees.data.schema import Schema


def typed_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns as a model reads them: numbers, dates, flags and categories."""
    schema = Schema.learn(table)
    return schema.decode(schema.encode_and_count(table).values)


def level_name(value: object) -> str:
    """Return a value as a label: a whole number without its point, a moment as its day."""
    if isinstance(value, pd.Timestamp):
        return str(value.date())
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def short_number(value: float) -> str:
    """Return three or four digits of a number, without an exponent if it is of a usual size."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
