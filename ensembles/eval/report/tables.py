"""A comparison's tables, and how their cells read. The page gives them titles and captions."""

import re
from numbers import Integral, Real

import pandas as pd

from ensembles.eval.metrics.names import FALSE_ALARM_RATES, METRICS, TIMINGS
from ensembles.eval.report.comparison import Comparison

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a line break, these would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "α": r"$\alpha$",
}


def make_tables(result: Comparison) -> dict[str, pd.DataFrame]:
    """Return every table that these results allow, by file name. None has an index."""
    facts = result.datasets.drop(columns=["forward", "control", "notes"])
    tables = {
        "per-dataset": result.means(),
        "datasets": _spaced(facts.astype({"columns": "Int64"})),
        "notes": result.datasets.loc[result.datasets["notes"] != "", ["notes"]],
    }
    if not result.ranked.empty:
        others = [name for name in METRICS if name not in FALSE_ALARM_RATES]
        tables["ranking"] = result.ranking()
        tables["significance"] = _spaced(result.significance.pairs)
        tables["recall"] = result.summary[list(FALSE_ALARM_RATES)].rename(columns=METRICS)
        tables["metrics"] = result.summary[others].rename(columns=METRICS)
        tables["timings"] = _spaced(result.summary[list(TIMINGS)])
        tables["copies-together"] = result.copies_together
        if result.needs_tests_per_dataset:
            each = {name: tests.pairs for name, tests in result.significance_per_dataset.items()}
            pairs = pd.concat(each, names=["dataset", None]).droplevel(1)
            tables["significance-per-dataset"] = _spaced(pairs)
    return {
        name: table.reset_index(drop=table.index.name is None, allow_duplicates=True)
        for name, table in tables.items()
        if not table.empty
    }


def _spaced(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=lambda c: "corrected p" if c == "p_holm" else c.replace("_", " "))


def cells(frame: pd.DataFrame) -> list[list[str]]:
    """Return the rows as text, with as many digits as a reader can use."""
    return [
        [_cell(str(column), value) for column, value in zip(frame.columns, row, strict=True)]
        for row in frame.itertuples(index=False, name=None)
    ]


def numeric(frame: pd.DataFrame) -> list[bool]:
    """Return which columns hold numbers."""
    return [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]


def _cell(column: str, value: object) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, Integral):
        return f"{value:,}"
    if not isinstance(value, Real):
        return str(value)
    if column in ("p", "corrected p"):
        return f"{value:.2g}"
    if column.endswith("share"):
        return f"{value:.1%}"
    return f"{value:,.2f}" if column.endswith(("seconds", "rank")) else f"{value:.4f}"


def to_latex(frame: pd.DataFrame) -> str:
    """Return a ``tabular`` for the booktabs package. pandas' own leaves ``<`` and ``[`` active."""
    head, *body = (
        " & ".join(re.sub(r"\s+", " ", text).translate(str.maketrans(_LATEX)) for text in row)
        + r" \\"
        for row in [list(map(str, frame.columns)), *cells(frame)]
    )
    alignment = "".join("r" if is_number else "l" for is_number in numeric(frame))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
