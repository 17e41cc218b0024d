"""A table gets the same decisions from an ensemble's ``fit`` as from ``from_frame``."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import VotingClassifier

from ensembles import UBEATClassifier
from ensembles.datasets import from_frame
from ensembles.decision.training import FitArguments, screened_training
from ensembles.eval import compare
from trees.data.screening import Overrules

WHO = np.repeat(range(300), 8)
N = len(WHO)


def visits(**columns):
    rng = np.random.default_rng(0)
    ill = (rng.random(300) < 0.3)[WHO].astype(int)
    return pd.DataFrame({"pulse": rng.normal(size=N), **columns}), ill


def both_ways(X, y, groups=None, time=None):
    given = FitArguments(X, y, None, groups, time)
    training = screened_training(given, None, Overrules(), screen=True, drop_unlabelled=False)
    data = from_frame("visits", X, y, groups=groups, time=time)
    assert list(training.schema.names) == list(data.X)
    assert training.screening.notes == data.notes
    assert np.array_equal(training.groups, data.groups)
    assert np.array_equal(training.time, data.time)
    return data


@pytest.mark.parametrize("name", ["income", "age"])
def test_naming_the_group_leaves_its_traits_as_numbers(name):
    rng = np.random.default_rng(1)
    traits = {"income": rng.lognormal(10, 0.5, 300).astype(int), "age": rng.integers(18, 95, 300)}
    X, y = visits(who=WHO, code=[f"P{each}" for each in WHO], **{name: traits[name][WHO]})
    data = both_ways(X.drop(columns="code"), y, groups="who")
    assert (data.X[name].tolist(), data.notes) == (X[name].tolist(), ())
    assert list(both_ways(X, y, groups="who").X) == ["pulse", name]


def test_the_spellings_of_a_group_stay_together():
    X, y = visits(who=[f"{'pP'[row % 2]}{each}" for row, each in enumerate(WHO)])
    assert both_ways(X, y, groups="who").groups.tolist() == WHO.tolist()


def test_a_group_is_known_by_its_values_whatever_their_index():
    X, y = visits(bed=np.arange(N) % 7)
    assert list(both_ways(X.set_axis(range(5, N + 5)), y, groups=X["bed"]).X) == ["pulse"]


@pytest.mark.parametrize(
    "time",
    [
        pd.date_range("2024-01-01", periods=300)[WHO].astype(str),
        pd.period_range("2000-01", periods=300, freq="M")[WHO],
        pd.Categorical(WHO),
        [f"{each:03}" for each in WHO],
    ],
    ids=["text", "months", "categories", "padded"],
)
def test_the_time_is_read_alike_and_is_no_subject(time):
    data = both_ways(*visits(day=time), time="day")
    assert pd.factorize(data.time, sort=True)[0].tolist() == WHO.tolist()
    assert data.notes == ()


@pytest.mark.parametrize("asked", [{"drop": ["pulse"]}, {"groups": WHO}, {"no_group": True}])
def test_compare_refuses_what_cannot_change_a_dataset(asked):
    with pytest.raises(ValueError, match=f"{next(iter(asked))} cannot change a Dataset"):
        compare(from_frame("visits", *visits()), models="cart", n_jobs=0, **asked)


def test_a_kept_column_reaches_an_ensemble_inside_another_model():
    X, _ = visits(line=range(N))
    vote = VotingClassifier([("inner", UBEATClassifier(n_estimators=5))], voting="soft")
    result = compare(X, X["line"].to_numpy() > 2000, keep=["line"], models=vote, cv=2, n_jobs=0)
    assert result.scores["auroc"].min() > 0.99


def test_a_subject_numbered_by_site_is_found():
    X, y = visits(SUBJID=101 + WHO % 7 + WHO / 1000)
    model = UBEATClassifier(random_state=0).fit(X, y)
    assert [each.name for each in model.schema_.left_out] == ["SUBJID"]
    assert model.oob_score_ < 0.56


@pytest.mark.parametrize("labels", [("negative", "positive"), ("nein", "ja")])
def test_the_label_that_says_so_is_positive_though_it_is_the_commoner(labels):
    X, y = visits()
    y = np.array(labels)[1 - y]
    assert (
        from_frame("d", X, y).positive == UBEATClassifier(None, 4).fit(X, y).pos_label_ == labels[1]
    )
