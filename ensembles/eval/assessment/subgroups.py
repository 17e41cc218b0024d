"""From a column to the subgroups that a report names."""

from itertools import pairwise

import numpy as np
import pandas as pd

from ensembles.eval.metrics.columns import level_name, short_number, typed_table
from ensembles.eval.metrics.privacy import MIN_ROWS

MOST_SUBGROUPS = 30
OTHERS, MISSING = "(others)", "(missing)"


def subgroups_of(column: pd.Series, are_codes: bool) -> dict[str, np.ndarray]:
    """Return a mask of rows by name. Measurements are cut at their quartiles, and dates by period.

    Small subgroups are pooled, as are those beyond the largest thirty.
    """
    values = typed_table(column.to_frame(str(column.name))).iloc[:, 0]
    if values.dtype.kind == "M":
        periods = [values.dt.to_period(length) for length in "DMQY"]
        values = next((each for each in periods if each.nunique() <= MOST_SUBGROUPS), periods[-1])
    elif values.dtype.kind == "f" and values.nunique() > MOST_SUBGROUPS and not are_codes:
        values = _quarters(values)
    codes, levels = pd.factorize(values, sort=True)
    # Values that read alike, as 0.3 and 0.1 + 0.2 do, are one subgroup. A gap has the code -1.
    places, names = pd.factorize(pd.Index([*map(level_name, levels), MISSING]))
    codes = places[codes]
    sizes = np.bincount(codes)
    largest = np.argsort(-sizes, kind="stable")[:MOST_SUBGROUPS]
    named = np.sort(largest[sizes[largest] >= MIN_ROWS])
    masks = {names[code]: codes == code for code in named}
    if (rest := ~np.isin(codes, named)).sum() >= MIN_ROWS:
        masks[OTHERS] = rest
    return masks


def _quarters(values: pd.Series) -> pd.Series:
    words = list(dict.fromkeys(map(short_number, values.quantile([0.25, 0.5, 0.75]))))
    cuts = [float(word.replace(",", "")) for word in words]
    middle = [f"over {low}, up to {high}" for low, high in pairwise(words)]
    names = [f"up to {words[0]}", *middle, f"over {words[-1]}"]
    return pd.cut(values, [-np.inf, *cuts, np.inf], labels=names)
