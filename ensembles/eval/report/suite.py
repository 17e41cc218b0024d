"""Calibration and net benefit over many data sets, each of which is one observation."""

import numpy as np
import pandas as pd
from scipy import stats

from ensembles.eval.assessment.assessment import Assessment
from ensembles.eval.assessment.figures import RISK, Key
from ensembles.eval.metrics.names import LEVEL
from ensembles.eval.report.wording import NAMES, OPERATING, with_interval

ODDS_FACTORS = 2.0 ** np.arange(-2, 4.5, 0.5)  # thresholds, as multiples of the prevalence's odds
CALIBRATION = ["calibration_slope", "calibration_intercept", "observed_expected"]


def pooled_figures(assessments: dict[str, Assessment]) -> pd.DataFrame:
    """Return a row for each data set and model that gives risks, without intervals.

    The columns named by ``ODDS_FACTORS`` hold the net benefit, as a share of the prevalence.
    """
    lines = []
    for name, each in assessments.items():
        odds = ODDS_FACTORS * each.prevalence
        risks = (odds / (odds + 1 - each.prevalence)).clip(1e-9, 1 - 1e-9).tolist()
        for model in each.risk_models:
            found = each.point_estimates(model, (each.threshold, *risks))
            line = {"dataset": name, "model": model, "threshold": each.threshold}
            line |= {figure: found[Key(figure)] for figure in CALIBRATION}
            line |= {figure: found[Key(figure, RISK, each.threshold)] for figure in OPERATING}
            benefits = np.array([found[Key("net_benefit", RISK, risk)] for risk in risks])
            lines.append(line | dict(zip(ODDS_FACTORS, benefits / each.prevalence, strict=True)))
    columns = ["dataset", "model", "threshold", *CALIBRATION, *OPERATING, *ODDS_FACTORS]
    return pd.DataFrame(lines, columns=columns)


def medians(pooled: pd.DataFrame, figures: list[str]) -> pd.DataFrame:
    """Return each model's median over the data sets, with the sign test's interval."""
    lines = [
        {"model": model} | {NAMES[f]: with_interval(f, _median(rows[f].dropna())) for f in figures}
        for model, rows in pooled.groupby("model", sort=False)
    ]
    return pd.DataFrame(lines)


def _median(values: pd.Series) -> pd.Series:
    low = high = np.nan
    if len(values):
        low, high = stats.quantile_test(values.to_numpy(float)).confidence_interval(1 - LEVEL)
    return pd.Series({"value": values.median(), "low": low, "high": high})
