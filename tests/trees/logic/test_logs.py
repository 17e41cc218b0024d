"""``Examples.from_log``, and logical trees on a log."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from ensembles import load, save
from tests.logs import DAY, awkward, log, payments
from tests.trees.logic.helpers import assert_prolog_agrees, bank, link, needs_prolog
from trees.logic import Examples, LogicalTreeClassifier
from trees.logic.query import bindings


@pytest.mark.parametrize(
    "delay",
    [
        "7D",
        "7d",
        "7 days",
        "1w",
        "1 week",
        "168h",
        "168H",
        "P7D",
        timedelta(7),
        7 * DAY,
        np.timedelta64(7, "D"),
    ],
)
def test_a_delay_may_be_written_in_many_ways(delay):
    assert log(awkward(0), delay).gap == 7 * 86400


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label_delay": 7}, "needs a unit"),
        ({"label_delay": "7"}, "needs a unit"),
        ({"label_delay": "6m"}, "minutes or months"),
        ({"label_delay": "P1M"}, "minutes or months"),
        ({"label_delay": "1,5d"}, "unclear number"),
        ({"label_delay": "2 3d"}, "unclear number"),
        ({"label_delay": "1.5.2d"}, "unclear number"),
        ({"label_delay": np.timedelta64(7)}, "needs a unit"),
        ({"label_delay": "2 months"}, "weeks, days"),
        ({"label_delay": "soon"}, "no length of time"),
        ({"label_delay": "-1d"}, "0 or more"),
        ({"label_delay": True}, "length of time"),
        ({"label_delay": "7d", "time": "step"}, "plain number"),
        ({"label_delay": "7d", "target": None}, "needs the target"),
        ({"entities": []}, "at least one entity"),
        ({"entities": ["crad"]}, "'crad' is not among"),
        ({"entities": ["fraud"]}, "cannot be an entity"),
        ({"entities": ["long"]}, "lost their last digits"),
        ({"time": "when"}, "no column 'when'"),
        ({"time": "amount"}, "missing in row"),
        ({"target": "bad"}, "no column 'bad'"),
    ],
)
def test_mistakes_are_named(change, message):
    frame = awkward(0).assign(step=range(120), long=1e17)
    with pytest.raises(ValueError, match=message):
        Examples.from_log(frame, **{"time": "at", "entities": "card", "target": "fraud"} | change)


def test_entities_match_however_they_are_spelt_and_gaps_match_nothing():
    cards = ["007", 7, "AB", " ab", "", None, "unknown", "unknown"]
    frame = pd.DataFrame({"at": range(8), "card": cards, "bank": list("xxxyxxxx"), "fraud": 0})
    X = log(frame, None, ["card", ("bank", "card")])
    assert X.store.links["log", "card"].parents.tolist() == [0, 0, 1, 1, -1, -1, -1, -1]
    assert X.store.links["log", "bank+card"].parents.tolist() == [0, 0, 1, 2, -1, -1, -1, -1]
    assert "4 of the 8 rows have no 'card'" in X.notes[0]


def test_a_tree_finds_a_burst_and_shows_its_rows():
    frame = payments()
    waits = frame.groupby("card")["at"].diff()
    frame["fraud"] = (waits < pd.Timedelta(hours=1)).astype(int)
    X, y = log(frame, None), frame["fraud"].to_numpy()
    model = LogicalTreeClassifier().fit(X[:3000], y[:3000])
    assert model.to_text().startswith("count of this card's earlier rows in the last hour > 0 ?")
    assert (model.predict(X[3000:]) == y[3000:]).all()
    last = np.flatnonzero(y)[-1]
    [why] = model.justify(X[last])
    same = frame[(frame["card"] == frame["card"][last]) & (frame.index < last)]
    assert why.witnesses[why.conjunction] == ("log", [same.index[-1]])


def test_a_tree_uses_earlier_labels_and_is_stored(tmp_path):
    frame = payments()
    X, y = log(frame), frame["fraud"].to_numpy()
    model = LogicalTreeClassifier().fit(X[:3000], y[:3000])
    assert "with fraud = 1" in model.to_text()
    assert roc_auc_score(y[3200:], model.predict_proba(X[3200:])[:, 1]) > 0.85
    save(model, tmp_path / "model.zip")
    again = load(tmp_path / "model.zip").predict_proba(log(frame)[3200:])
    np.testing.assert_array_equal(again, model.predict_proba(X[3200:]))


@needs_prolog
@pytest.mark.parametrize("seed", range(3))
def test_prolog_predicts_the_same(tmp_path, seed):
    frame = awkward(seed)
    model = LogicalTreeClassifier(prune=False).fit(log(frame), frame["fraud"])
    assert "earlier rows" in model.to_text()
    assert_prolog_agrees(tmp_path, model, log(awkward(seed + 7)))


@pytest.mark.parametrize("linked", [False, True])
def test_no_test_is_on_an_absolute_date(linked):
    frame = payments(n=1200).assign(posted=lambda each: each["at"] + DAY)
    y = frame.index > 900
    X = log(frame, None)
    if linked:
        cards = pd.DataFrame({"card": frame["card"].unique(), "opened": pd.Timestamp("2023")})
        roles = {
            "keys": {"cards": "card"},
            "links": {"log": {"card": "cards"}},
            "times": {"log": "at"},
        }
        X = Examples.from_frames(
            {"log": frame, "cards": cards}, examples="log", target="fraud", **roles
        )
    assert "2024" not in LogicalTreeClassifier().fit(X, y).to_text()


def test_one_entity_with_many_rows_is_never_joined_to_itself(monkeypatch):
    monkeypatch.setattr(bindings, "MAX_JOIN_CELLS", 1)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"at": np.cumsum(rng.random(30_000)), "card": 1, "fraud": 0})
    y = frame["at"].diff() < 0.02
    X = log(frame, None, ["card"])
    assert LogicalTreeClassifier(max_depth=2).fit(X, y).score(X, y) == 1


def test_no_delay_at_all_is_not_given_in_years():
    assert log(awkward(0), 0).describe().endswith("a label is known after 0 seconds")


@pytest.mark.parametrize("kind", [int, float, str])
@pytest.mark.parametrize("pattern", ["%Y%m%d", "%Y%m%d%H%M%S"])
def test_dates_that_are_written_as_digits_are_dates(pattern, kind):
    frame = payments(n=200).assign(at=lambda each: each["at"].dt.floor("D"))
    digits = frame.assign(at=frame["at"].dt.strftime(pattern).astype(kind))
    np.testing.assert_array_equal(log(digits, "7d").times, log(frame, "7d").times)


@pytest.mark.parametrize("name", ["t", "lab_day", "LBDY"])
def test_a_child_that_counts_days_must_be_timed_or_timeless(name):
    accounts, paid = bank(n=20)
    with pytest.raises(ValueError, match=f"'payments' has dates in '{name}'"):
        link(accounts.assign(t=5), paid.assign(**{name: 3}), times={"accounts": "t"})
    assert len(link(accounts.assign(t=5), paid.assign(days_valid=3), times={"accounts": "t"})) == 20
