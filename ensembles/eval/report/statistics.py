"""Intervals and significance tests.

Across data sets, a set is one observation. Within one, folds share rows, so only tests that allow
for that are used.
"""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ensembles.eval.metrics.names import LEVEL


class Interval(NamedTuple):
    """The ends of a confidence interval."""

    low: float
    high: float


class Significance(NamedTuple):
    """Every pair of models, tested by ``method``. ``friedman`` is the overall p, if any.

    ``powerless`` holds the pairs that could not be significant even if one model always won.
    """

    method: str
    pairs: pd.DataFrame
    friedman: float | None = None
    powerless: frozenset[frozenset[str]] = frozenset()

    @property
    def has_power(self) -> bool:
        """Whether any pair could have been significant."""
        return len(self.powerless) < len(self.pairs)

    def pair(self, model: str, other: str) -> pd.Series:
        """Return the row of ``pairs`` for two models, in whichever order it has them."""
        return self.pairs[self.pairs[["model", "other"]].isin([model, other]).all(axis=1)].iloc[0]

    def p(self, model: str, other: str) -> float:
        """Return a pair's corrected p, which is never below that of the overall test."""
        return max(float(self.pair(model, other)["p_holm"]), self.friedman or 0.0)


def across_sets(means: pd.DataFrame, direction: int = 1) -> Significance:
    """Test a table with a row a data set and a column a model."""
    means = _complete(means)
    pairs = _pairs(means, direction, lambda gap: np.sign(gap) @ stats.rankdata(abs(gap)))
    gaps = [means[a] - means[b] for a, b in combinations(means.columns, 2)]
    pairs["p"] = [_signed_rank(gap) for gap in gaps]
    # Two models that always tie are judged by what this many sets could have shown.
    least = [_signed_rank(gap.abs()) if gap.any() else 2.0 ** (1 - len(gap)) for gap in gaps]
    powerless = _names(pairs[corrected(pairs.assign(p=least))["p_holm"] >= LEVEL])
    method = f"Wilcoxon signed-rank tests over {len(means)} data sets, Holm-corrected"
    if means.shape[1] < 3:
        return Significance(method, corrected(pairs), None, powerless)
    differ = (means.nunique(axis=1) > 1).any()
    friedman = stats.friedmanchisquare(*means.to_numpy().T).pvalue if differ else 1.0
    return Significance(
        f"Friedman test, then {method}", corrected(pairs), float(friedman), powerless
    )


def within_set(folds: pd.DataFrame, test_ratio: float, direction: int = 1) -> Significance:
    """Test one data set's table, with a row a (repeat, fold) and a column a model."""
    folds = _complete(folds).sort_index()
    pairs = _pairs(folds, direction, np.mean)
    gaps = [(folds[a] - folds[b]).to_numpy() for a, b in combinations(folds.columns, 2)]
    if folds.index.get_level_values("repeat").value_counts().tolist() == [2] * 5:
        method, pairs["p"] = "Combined 5x2 F-tests", [combined_f_test(gap) for gap in gaps]
    else:
        method = "Corrected resampled t-tests"
        pairs["p"] = [corrected_t_test(gap, test_ratio) for gap in gaps]
    powerless = _names(pairs) if len(folds) < 2 else frozenset()
    return Significance(f"{method}, Holm-corrected", corrected(pairs), None, powerless)


def combined_f_test(gaps: np.ndarray) -> float:
    """Return the p of Alpaydin's test on the ten differences of a 5x2, a repeat's two adjacent."""
    variance = gaps.reshape(5, 2).var(axis=1, ddof=1).sum()
    if variance == 0:
        return float(not gaps.any())
    return float(stats.f.sf((gaps**2).sum() / (2 * variance), 10, 5))


def corrected_t_test(gaps: np.ndarray, test_ratio: float) -> float:
    """Return the p of Nadeau and Bengio's test. ``test_ratio`` is test rows per training row."""
    if len(gaps) < 2 or not gaps.any():
        return 1.0
    error = _standard_error(gaps, test_ratio)
    return float(2 * stats.t.sf(abs(gaps.mean()) / error, len(gaps) - 1)) if error else 0.0


def interval(values: np.ndarray, test_ratio: float = 0.0) -> Interval:
    """Return a t interval for the mean, widened as in ``corrected_t_test`` if these are folds."""
    if len(values) < 2:
        return Interval(np.nan, np.nan)
    half = stats.t.ppf(1 - LEVEL / 2, len(values) - 1) * _standard_error(values, test_ratio)
    return Interval(float(values.mean() - half), float(values.mean() + half))


def share_interval(share: float, n: int) -> Interval:
    """Return Wilson's interval for a share of ``n`` rows."""
    return Interval(*stats.binomtest(round(share * n), n).proportion_ci(1 - LEVEL, "wilson"))


def _standard_error(values: np.ndarray, test_ratio: float) -> float:
    return float(np.sqrt(values.var(ddof=1) * (1 / len(values) + test_ratio)))


def _complete(table: pd.DataFrame) -> pd.DataFrame:
    if table.isna().any(axis=None):
        raise ValueError("A significance test needs a score from every model on every row.")
    return table.round(12)  # or the order of a sum would break a tie


def _pairs(
    table: pd.DataFrame, direction: int, effect: Callable[[np.ndarray], float]
) -> pd.DataFrame:
    """Count each pair's wins. ``effect`` has the test's sign, which the mean may lack."""
    rows = []
    for a, b in combinations(table.columns, 2):
        gap = (table[a] - table[b]).to_numpy().round(12)
        counts = [(np.sign(gap) == direction * sign).sum() for sign in (1, 0, -1)]
        advantage = direction * effect(gap[gap != 0]) if gap.any() else 0
        rows.append(
            [a, b, gap.mean(), *counts, a if advantage > 0 else b if advantage < 0 else None]
        )
    columns = ["model", "other", "difference", "wins", "ties", "losses", "favours"]
    return pd.DataFrame(rows, columns=columns)


def _names(pairs: pd.DataFrame) -> frozenset[frozenset[str]]:
    return frozenset(map(frozenset, zip(pairs["model"], pairs["other"], strict=True)))


def _signed_rank(gaps: pd.Series) -> float:
    gaps = gaps[gaps != 0].round(12)
    if gaps.empty:
        return 1.0
    # With tied ranks, "auto" enumerates every sign pattern, which takes seconds.
    method = "asymptotic" if len(gaps) > 9 and gaps.abs().duplicated().any() else "auto"
    return float(stats.wilcoxon(gaps, method=method).pvalue) if len(gaps) > 1 else 1.0


def corrected(pairs: pd.DataFrame) -> pd.DataFrame:
    """Add Holm's correction of the column ``p``, for all rows as one family."""
    from statsmodels.stats.multitest import multipletests

    return pairs.assign(p_holm=multipletests(pairs["p"], method="holm")[1] if len(pairs) else [])
