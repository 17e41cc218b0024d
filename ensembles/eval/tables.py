"""A comparison's tables, and how their cells read."""

import re
from numbers import Integral, Real
from typing import Any, NamedTuple

import pandas as pd

from ensembles.eval.protocol import FALSE_ALARM_RATES, METRICS
from ensembles.eval.results import TIMINGS, Comparison
from ensembles.eval.statistics import FEWEST_SETS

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


class Sheet(NamedTuple):
    """A table, with its file name, title and explanation."""

    name: str
    title: str
    caption: str
    frame: pd.DataFrame


def sheets(result: Comparison) -> dict[str, Sheet]:
    """Return every table that these results allow, by name."""
    label = METRICS[result.metric]
    facts = result.datasets.drop(columns=["forward", "control", "notes"]).astype(
        {"columns": "Int64"}
    )
    notes = result.datasets.loc[result.datasets["notes"] != "", ["notes"]]
    found = [
        Sheet(
            "per-dataset",
            "Each data set",
            f"Mean {label} over the folds; a dash where a fold has no score.",
            result.means(),
        ),
        Sheet(
            "datasets",
            "Data sets",
            "The repeated share counts rows that equal an earlier row.",
            _spaced(facts),
        ),
        Sheet(
            "notes",
            "Data notes",
            "Columns left out, suspected leaks, and changes to the folds.",
            notes,
        ),
    ]
    if not result.ranked.empty:
        found += _of_the_ranking(result)
    return {
        sheet.name: sheet._replace(
            frame=sheet.frame.reset_index(
                drop=sheet.frame.index.name is None, allow_duplicates=True
            )
        )
        for sheet in found
        if not sheet.frame.empty
    }


def _of_the_ranking(result: Comparison) -> list[Sheet]:
    summary, tests = result.summary, result.significance
    alone = len(result.ranked) == 1
    spread = "allows for the rows that folds share" if alone else "treats the data sets as a sample"
    unit = "folds" if alone else "data sets"
    others = [name for name in METRICS if name not in FALSE_ALARM_RATES]
    found = [
        Sheet(
            "ranking", "Ranking", f"{result.heading()}. The interval {spread}.", result.ranking()
        ),
        Sheet(
            "significance",
            "Significance",
            f"{tests.method}. Wins, ties and losses count {unit}.",
            _spaced(tests.pairs),
        ),
        Sheet(
            "recall",
            "Recall at fixed false-alarm rates",
            "The highest recall on each test fold's ROC curve that stays within the rate.",
            summary[list(FALSE_ALARM_RATES)].rename(columns=METRICS),
        ),
        Sheet(
            "metrics",
            "All metrics",
            "A dash where a fold leaves the metric undefined.",
            summary[others].rename(columns=METRICS),
        ),
        Sheet(
            "timings",
            "Timings",
            "Summed over all folds, on one thread, without imports and compilation. "
            "A peer's encoder is timed apart.",
            _spaced(summary[list(TIMINGS)]),
        ),
    ]
    if 1 < len(result.ranked) < FEWEST_SETS:
        each = {name: result.significance_on(name) for name in result.ranked.index}
        pairs = pd.concat({name: t.pairs for name, t in each.items()}, names=["dataset", None])
        methods = "; ".join(dict.fromkeys(t.method for t in each.values()))
        found.append(
            Sheet(
                "significance-per-dataset",
                "Significance on each data set",
                f"{methods}.",
                _spaced(pairs.droplevel(1)),
            )
        )
    return found


def _spaced(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns={"p_holm": "corrected p"}).rename(
        columns=lambda c: c.replace("_", " ")
    )


def cells(frame: pd.DataFrame) -> list[list[str]]:
    """Return the rows as text, with as many digits as a reader can use."""
    return [
        [_cell(str(column), value) for column, value in zip(frame.columns, row, strict=True)]
        for row in frame.itertuples(index=False, name=None)
    ]


def numeric(frame: pd.DataFrame) -> list[bool]:
    """Return which columns hold numbers."""
    return [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]


def _cell(column: str, value: Any) -> str:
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
