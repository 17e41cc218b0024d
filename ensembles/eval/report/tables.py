"""A report's tables, and how their cells read. The page gives them titles and captions."""

from collections.abc import Iterator
from numbers import Integral, Real

import pandas as pd

from ensembles.eval.metrics.names import FALSE_ALARM_RATES, METRICS, TIMINGS
from ensembles.eval.metrics.privacy import MIN_ROWS
from ensembles.eval.report import suite
from ensembles.eval.report.comparison import Comparison
from ensembles.eval.report.figure_tables import assessment_tables, numbers
from ensembles.eval.report.validation import Validation
from ensembles.eval.report.wording import OPERATING


def make_numbers(result: Comparison | Validation) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the results as tidy numbers with their file names, the quickest first."""
    if isinstance(result, Validation):
        yield from numbers(result.assessment).items()
        return
    yield "scores", _without_small_sites(result.scores)
    if not result.ranked.empty:
        yield "summary", result.summary.reset_index()
    if len(result.datasets) > 1:
        yield "pooled", result.pooled.drop(columns=list(suite.ODDS_FACTORS))
    parts = [(each.data.name, numbers(each)) for each in result.detailed.values()]
    for name in dict.fromkeys(name for _, tables in parts for name in tables):
        own = {dataset: tables[name] for dataset, tables in parts if name in tables}
        yield name, pd.concat(own, names=["dataset"]).reset_index("dataset")


def make_tables(result: Comparison | Validation) -> dict[str, pd.DataFrame]:
    """Return every table that these results allow, by file name. None has an index."""
    if isinstance(result, Validation):
        shift = _spaced(result.shift).rename(columns={"psi": "PSI"})
        tables = assessment_tables(result.assessment) | {"shift": shift}
    else:
        tables = _comparison_tables(result)
        for prefix, assessment in result.detailed.items():
            tables |= {prefix + name: each for name, each in assessment_tables(assessment).items()}
    return {
        name: table.reset_index(drop=table.index.name is None, allow_duplicates=True)
        for name, table in (tables | {"warnings": result.warnings}).items()
        if not table.empty
    }


def _comparison_tables(result: Comparison) -> dict[str, pd.DataFrame]:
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
    if len(result.datasets) > 1:
        tables["median-calibration"] = suite.medians(result.pooled, suite.CALIBRATION)
        tables["median-at-risk"] = suite.medians(result.pooled, OPERATING)
    return tables | {"sites": _sites(result)}


def _sites(result: Comparison) -> pd.DataFrame:
    """Return each model's score on each fold that has a name."""
    scores = _without_small_sites(result.scores)
    named = scores[_is_site(scores)]
    keys = ["dataset", "fold", "n_test"][len(result.datasets) == 1 :]
    table = named.pivot(index=keys, columns="model", values=result.metric)
    table = table.rename_axis(index={"fold": "site", "n_test": "rows"})
    table = table.sort_index(key=_in_natural_order)
    return table.reset_index(allow_duplicates=True)


def _in_natural_order(names: pd.Index) -> pd.Index:
    numbers = pd.Index(pd.to_numeric(names, errors="coerce"))
    return names if numbers.hasnans else numbers


def _is_site(scores: pd.DataFrame) -> pd.Series:
    return scores["fold"].map(lambda fold: isinstance(fold, str)).astype(bool)


def _without_small_sites(scores: pd.DataFrame) -> pd.DataFrame:
    """Leave out the named folds whose scores would tell of a few known rows."""
    return scores[~_is_site(scores) | (scores["n_test"] >= MIN_ROWS)]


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
    return f"{value:,.2f}" if column.endswith(("seconds", "rank")) else f"{value:z.4f}"
