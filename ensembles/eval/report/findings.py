"""The few sentences with which a page opens."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ensembles.eval.assessment.assessment import Assessment
from ensembles.eval.assessment.estimates import FEW
from ensembles.eval.assessment.figures import OWN, RISK, TOP, Key
from ensembles.eval.metrics.names import METRICS
from ensembles.eval.models import DEFAULT_MODELS
from ensembles.eval.report import suite
from ensembles.eval.report.figure_tables import main_top
from ensembles.eval.report.money import shown_figures
from ensembles.eval.report.wording import NAMES, OPERATING, percent, with_interval

_FAR_APART = 0.03  # a pooled AUROC and the mean over the folds
_FEWEST = 10  # rows of each class, for a word on a slope or on a subgroup's AUROC
_TOO_FEW = "these rows are too few to tell whether the risks are true"


def on_model(assessment: Assessment, model: str, fold_auroc: float = np.nan) -> Iterator[str]:
    """Say who was studied, and how well one model ranks, is calibrated and decides."""

    def show(figure: str, rule: str = "", at: float = 0.0) -> str:
        return with_interval(figure, assessment.get(model, figure, rule, at))

    yield _on_rows(assessment)
    if not np.isnan(pooled := assessment.get(model, "auroc")["value"]):
        ranks = f"AUROC {show('auroc')}, average precision {show('average_precision')}"
        yield f"{model}: {ranks}. Brackets hold 95% intervals."
    if abs(pooled - fold_auroc) > _FAR_APART:
        yield (
            f"Within a fold its AUROC is {fold_auroc:.3f} on average. The pooled figures also "
            "compare rows of different folds, whose prevalences or fitted models differ."
        )
    rule, at, where = OWN, 0.0, f"{model} gives no probabilities. By its own decisions"
    if model in assessment.risk_models:
        calibration = f"slope {show('calibration_slope')}, O/E {show('observed_expected')}"
        yield f"Calibration {calibration}: {_on_calibration(assessment, model)}."
        rule, at, where = (
            RISK,
            assessment.threshold,
            f"At a risk of {percent(assessment.threshold)}",
        )
    yield f"{where}: {', '.join(f'{NAMES[name]} {show(name, rule, at)}' for name in OPERATING)}."
    yield from _on_money(assessment, model)
    yield from _on_subgroups(assessment.subgroups, model)


def on_default(summary: pd.DataFrame, metric: str) -> list[str]:
    """Say how the default model does, if another ranks first."""
    default, models = DEFAULT_MODELS[0], summary.index.tolist()
    if default not in models[1:]:
        return []
    mean = with_interval("auroc", summary.iloc[models.index(default)].rename({metric: "value"}))
    return [
        f"The default model, {default}, is number {models.index(default) + 1} of {len(models)}, "
        f"with a mean {METRICS[metric]} of {mean} against {summary[metric].iloc[0]:.3f}."
    ]


def on_suite(
    summary: pd.DataFrame, metric: str, n_sets: int, pooled: pd.DataFrame
) -> Iterator[str]:
    """Say how the best model does over several data sets."""
    best, first = summary.index[0], summary.iloc[0]
    mean = with_interval("auroc", first.rename({metric: "value"}))
    yield f"Over {n_sets:,} data sets, {best} has a mean {METRICS[metric]} of {mean}."
    own = pooled[pooled["model"] == best]
    if len(own):
        middle = suite.medians(own, [*suite.CALIBRATION, *OPERATING]).iloc[0]
        for opening, figures in (
            ("Its median", ["calibration_slope", "observed_expected"]),
            ("At one risk for all models, its median", ["sensitivity", "specificity"]),
        ):
            yield f"{opening} {' and '.join(f'{NAMES[f]} is {middle[NAMES[f]]}' for f in figures)}."


def on_warnings(warnings: pd.DataFrame) -> list[str]:
    """Name the models that raised warnings."""
    if warnings.empty:
        return []
    first, models = warnings.iloc[0], ", ".join(warnings["model"].unique())
    if len(warnings) == 1:
        return [f"{models} warned: {first['warning']}"]
    return [f"{len(warnings):,} different warnings came from {models}, such as: {first['warning']}"]


def _on_rows(assessment: Assessment) -> str:
    n_rows, n_positive = assessment.tested.sum(), assessment.happened[assessment.tested].sum()
    groups, label = assessment.groups, str(assessment.label)
    n_groups = 0 if groups is None else len(pd.unique(groups[assessment.tested]))
    within = f" in {n_groups:,} group{'s' * (n_groups > 1)}" if n_groups else ""
    weighted = "" if assessment.data.weights is None else " by weight"
    line = (
        f"{n_rows:,} rows{within} were tested, of which {n_positive:,} are {label!r} "
        f"({percent(assessment.prevalence)}{weighted})."
    )
    if assessment.data.positive is None:
        line += " That is the rarest class, which is set against the rest."
    if min(n_positive, n_rows - n_positive) < FEW:
        line += " With so few of one class, every figure is rough."
    return line


def _on_money(assessment: Assessment, model: str) -> Iterator[str]:
    if (amount := assessment.data.amount) is None or not (k := main_top(assessment)):
        return
    precision = with_interval("ppv", assessment.get(model, "ppv", TOP, k))
    line = f"Its top {k:,} alerts have a precision of {precision}"
    shown = shown_figures(assessment).set_index(["model", *Key._fields])
    if (key := (model, "money_share", TOP, k)) in shown.index:
        share = with_interval("money_share", shown.iloc[shown.index.get_indexer([key])[0]])
        line += f", and catch about {share} of the positive rows' {amount.name}."
    else:
        line += f". Too few positive rows have any {amount.name} for a sum to be shown."
    if (amount.to_numpy()[assessment.tested] < 0).any():
        line += " Negative amounts, such as refunds, count as 0."
    yield line


def _on_calibration(assessment: Assessment, model: str) -> str:
    slope, ratio = (assessment.get(model, f) for f in ("calibration_slope", "observed_expected"))
    if assessment.get(model, "auroc")["high"] < 0.5 and slope["value"] < 0:
        return "the ranking is reversed, as rows with higher risks are less often positive"
    has_slope = np.bincount(assessment.happened[assessment.tested], minlength=2).min() >= _FEWEST
    faults = {
        "too low on average": ratio["low"] > 1,
        "too high on average": ratio["high"] < 1,
        "too extreme": has_slope and slope["value"] > 0 and slope["high"] < 1,
        "no guide to the outcome": has_slope and slope["value"] <= 0 and slope["high"] < 1,
        "too close together": has_slope and slope["low"] > 1,
    }
    if found := " and ".join(words for words, holds in faults.items() if holds):
        return f"the risks are {found}"
    is_vague = slope["high"] - slope["low"] > 1 or ratio["high"] > 2 * ratio["low"]
    return "these rows show no clear fault" if has_slope and not is_vague else _TOO_FEW


def _on_subgroups(subgroups: pd.DataFrame, model: str) -> Iterator[str]:
    areas = subgroups[(subgroups["model"] == model) & (subgroups["figure"] == "auroc")]
    for name, rows in areas.dropna(subset="value").groupby("by", sort=False):
        is_enough = np.minimum(rows["positives"], rows["rows"] - rows["positives"]) >= _FEWEST
        among = "" if is_enough.all() else f" among subgroups with {_FEWEST} rows of each class"
        if is_enough.sum() > 1:
            low, high = (
                f"{with_interval('auroc', row)} in {row['subgroup']!r}"
                for _, row in rows[is_enough].sort_values("value").iloc[[0, -1]].iterrows()
            )
            yield f"By {name}, the AUROC{among} runs from {low} to {high}."
        elif len(rows) > 1:
            yield f"By {name}, the subgroups have too few cases to compare."
