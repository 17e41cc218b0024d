import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from ensembles import BEATClassifier, BlendClassifier, UBEATClassifier
from trees.data.folds import read_moments


def drifting(seed, n=9000):
    """Fraud moves from one column to the next, and a column of no use drifts with it."""
    rng = np.random.default_rng(seed)
    X, phase = pd.DataFrame(rng.normal(size=(n, 7))).add_prefix("c"), np.arange(n) / n
    pulls = np.maximum(1 - np.abs(5 * phase[:, None] - np.arange(7)) / 2, 0)
    y = rng.random(n) < expit(2 * (pulls * X).sum(axis=1) - 3.5)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta((phase * 300).astype(int), "D")
    return X.assign(day=day), y.to_numpy()


def test_the_figures_and_the_threshold_come_from_later_rows():
    gaps, plain_gaps, alarms = [], [], []
    for seed in range(3):
        X, y = drifting(seed)
        old, new = slice(7000), slice(7000, None)
        model = UBEATClassifier(false_alarm_rate=0.05, random_state=0)
        plain = model.fit(X[old].drop(columns="day"), y[old]).oob_score_
        model.fit(X[old], y[old], time="day")
        later = roc_auc_score(y[new], model.predict_proba(X[new].drop(columns="day"))[:, 1])
        gaps.append(model.oob_score_ - later)
        plain_gaps.append(plain - later)
        alarms.append(model.predict(X[new])[~y[new]].mean())
    assert np.mean(plain_gaps) > np.mean(gaps) + 0.05
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.02)


def test_risks_follow_the_later_prevalence():
    rng = np.random.default_rng(0)
    X, time = rng.normal(size=(4000, 3)), np.arange(4000)
    y = rng.random(4000) < np.where(time < 2000, 0.02, 0.1)
    order = rng.permutation(4000)  # the rows need not be in order
    model = UBEATClassifier(random_state=0).fit(X[order], y[order], time=time[order])
    assert model.predict_proba(rng.normal(size=(2000, 3)))[:, 1].mean() == pytest.approx(
        0.1, rel=0.15
    )


@pytest.mark.parametrize(
    ("time", "problem"),
    [
        ("when", "not a column"),
        (["soon"] * 100, "numbers or dates"),
        ([1, None] * 50, "missing in row 1"),
        ([1] * 100, "the same time"),
        (np.arange(100), "10 rows to train on and 0 to test on"),
    ],
)
def test_times_that_cannot_be_used_are_refused(time, problem):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)))
    with pytest.raises(ValueError, match=problem):
        UBEATClassifier().fit(X, np.arange(100) < 10, time=time)


@pytest.mark.parametrize("kind", [BlendClassifier, UBEATClassifier, BEATClassifier])
def test_a_rise_in_prevalence_is_counted_once(kind):
    time, figures = np.arange(4000), []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, new = rng.normal(size=(2, 4000, 3))
        y = rng.random(4000) < expit(X[:, 0] + np.where(time < 2000, -4.3, -2.5))
        truth = rng.random(4000) < expit(new[:, 0] - 2.5)
        model = kind(false_alarm_rate=0.05, random_state=0).fit(X, y, time=time)
        risk = model.predict_proba(new)[:, 1].mean()
        figures.append([risk - truth.mean(), model.predict(new[~truth]).mean()])
    assert np.mean(figures, axis=0) == pytest.approx([0, 0.05], abs=0.02)


@pytest.mark.parametrize("form", ["%d%m%Y", "%m%d%Y", "%m.%Y"])
def test_numbers_that_are_dates_out_of_order_are_refused(form):
    days = pd.Series(pd.date_range("2023-06-01", periods=400))
    with pytest.raises(ValueError, match="year last"):
        read_moments(days.dt.strftime(form).astype(float))
    for sound in "%Y%m%d", "%Y-%m", "%m/%Y":
        assert pd.Series(read_moments(days.dt.strftime(sound))).is_monotonic_increasing
