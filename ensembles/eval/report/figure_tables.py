"""An assessment's tables. The page gives them titles and captions."""

from collections.abc import Iterable

import pandas as pd

from ensembles.eval.assessment.assessment import RARE, Assessment
from ensembles.eval.assessment.figures import FALSE_ALARMS, OWN, RISK, TOP, TOP_LOSS, Key
from ensembles.eval.report import money
from ensembles.eval.report.wording import DASH, NAMES, OPERATING, percent, with_interval

CALIBRATION = ("calibration_slope", "calibration_intercept", "observed_expected", "brier")
MOST_LEADING = 15
_VALUES = ["value", "low", "high"]


def false_alarm_rate(assessment: Assessment) -> float:
    """Return the rate at which models are compared whatever their calibration."""
    return 0.01 if assessment.prevalence < RARE else 0.1


def listed_tops(assessment: Assessment) -> list[int]:
    """Return a few round numbers of alerts, up to about the number that a study might want."""
    most = max(10 * assessment.happened.sum(), 100)
    return [k for k in assessment.request.tops if f"{k}"[:2] in ("10", "50") and k <= most][-5:]


def main_top(assessment: Assessment) -> int | None:
    """Return the one of those numbers that a summary gives; None for a handful of rows."""
    return next(iter(listed_tops(assessment)[-3:]), None)


def assessment_tables(assessment: Assessment) -> dict[str, pd.DataFrame]:
    """Return the tables by file name. A cell holds a figure with its interval."""
    figures = money.shown_figures(assessment)
    risk, rate = assessment.threshold, false_alarm_rate(assessment)
    tops, shown = listed_tops(assessment), (*OPERATING, "alert_share")
    recalls = {
        f"{percent(each)} false alarms": Key("sensitivity", FALSE_ALARMS, each)
        for each in assessment.request.false_alarm_rates
    }
    main = _named(["auroc", "calibration_slope", "observed_expected"])
    return {
        "discrimination": _wide(figures, _named(["auroc", "average_precision"])),
        "calibration": _wide(figures, _named(CALIBRATION)),
        "at-risk": _wide(figures, _named([*shown, "net_benefit"], RISK, risk)),
        "at-false-alarm-rate": _at_false_alarm_rate(assessment, _named(shown, FALSE_ALARMS, rate)),
        "own-decisions": _wide(figures, _named(shown, OWN)),
        "pooled-recall": _wide(figures, recalls),
        "precision-at-k": _wide(figures, {f"top {k:,}": Key("ppv", TOP, k) for k in tops}),
        "money": _money(figures, tops),
        "differences": _differences(assessment),
        "subgroups": _wide(assessment.subgroups, main),
        "subgroups-at-risk": _wide(assessment.subgroups, _named(OPERATING, RISK, risk)),
        "classes": _wide(assessment.by_class, main),
        "cohort": assessment.cohort,
        "leading-columns": assessment.importances.head(MOST_LEADING),
    }


def numbers(assessment: Assessment) -> dict[str, pd.DataFrame]:
    """Return the figures of the tables and the curves as numbers, by file name."""
    found = {
        "figures": money.shown_figures(assessment),
        "differences": money.Money.of(assessment).rounded(assessment.differences),
        "subgroups": assessment.subgroups[~assessment.subgroups["figure"].isin(money.FIGURES)],
    }
    return {name: _reported(table, assessment) for name, table in found.items() if len(table)}


def _reported(table: pd.DataFrame, assessment: Assessment) -> pd.DataFrame:
    figure, rule, at = (table[name] for name in Key._fields)
    return table[
        rule.isin(["", OWN])
        | ((rule == RISK) & ((at == assessment.threshold) | (figure == "net_benefit")))
        | ((rule == FALSE_ALARMS) & (at == false_alarm_rate(assessment)))
        | ((rule == FALSE_ALARMS) & (figure == "sensitivity"))
        | (rule.isin([TOP, TOP_LOSS]) & figure.isin(["ppv", "money"]))
    ]


def _named(figures: Iterable[str], rule: str = "", at: float = 0.0) -> dict[str, Key]:
    return {NAMES[figure]: Key(figure, rule, at) for figure in figures}


def _wide(tidy: pd.DataFrame, columns: dict[str, Key], signed: bool = False) -> pd.DataFrame:
    """Return a column of text for each key that occurs, and a row for each model that has any."""
    names = [name for name in tidy.columns if name not in (*Key._fields, *_VALUES)]
    headings = {key: heading for heading, key in columns.items()}
    lines: dict[tuple[object, ...], dict[str, str]] = {}
    wanted = [key in headings for key in zip(*(tidy[name] for name in Key._fields), strict=True)]
    for _, row in tidy.loc[wanted].iterrows():
        heading = headings[Key(*row[list(Key._fields)])]
        text = with_interval(row["figure"], row, signed=signed)
        lines.setdefault(tuple(row[names]), {})[heading] = text
    rows = [[*key, *(cells.get(name, DASH) for name in columns)] for key, cells in lines.items()]
    return pd.DataFrame(rows, columns=[*names, *columns])


def _at_false_alarm_rate(assessment: Assessment, columns: dict[str, Key]) -> pd.DataFrame:
    table, rate = _wide(assessment.figures, columns), false_alarm_rate(assessment)
    cuts = [
        percent(assessment.get(model, "threshold", FALSE_ALARMS, rate)["value"])
        if model in assessment.risk_models
        else DASH
        for model in table["model"]
    ]
    table.insert(1, "risk above", cuts)
    return table


def _money(figures: pd.DataFrame, tops: list[int]) -> pd.DataFrame:
    parts = []
    for rule, order in ((TOP, "risk"), (TOP_LOSS, "risk × amount")):
        parts.append(_wide(figures, {f"top {k:,}": Key("money", rule, k) for k in tops}))
        parts[-1].insert(1, "alerts by", order)
    return pd.concat(parts, ignore_index=True)


def _differences(assessment: Assessment) -> pd.DataFrame:
    """Return a row for each figure, and a column for each model that the first is set against."""
    gaps = money.Money.of(assessment).rounded(assessment.differences)
    risk, rate = assessment.threshold, false_alarm_rate(assessment)
    keys = _named(["auroc", "average_precision", *CALIBRATION])
    for name, key in _named([*OPERATING, "net_benefit"], RISK, risk).items():
        keys[f"{name} at a risk of {percent(risk)}"] = key
    for each in (rate, 0.001):
        keys[f"recall at {percent(each)} false alarms"] = Key("sensitivity", FALSE_ALARMS, each)
    if k := main_top(assessment):
        keys[f"precision in the top {k:,}"] = Key("ppv", TOP, k)
        keys[f"money in the top {k:,}"] = Key("money", TOP, k)
    table = _wide(gaps[gaps["model"] == assessment.models[0]], keys, signed=True)
    table.index = pd.Index([f"{a} − {b}" for a, b in table[["model", "other"]].to_numpy()])
    table = table[list(keys)].T
    return table[(table != DASH).any(axis=1)].rename_axis("figure")
