"""The default models on logs and linked tables."""

import pickle
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from ensembles import (
    AdditiveClassifier,
    BEATClassifier,
    BlendClassifier,
    BoostedClassifier,
    UBEATClassifier,
    load,
    save,
)
from ensembles.datasets import from_frame
from ensembles.decision.training import FitArguments
from ensembles.eval import compare
from ensembles.eval.protocol import Protocol
from ensembles.eval.run.folds import make_folds
from tests.logs import DAY, ENTITIES, log, payments
from tests.trees.logic.helpers import GRAPH_RULES, GRAPH_SETTINGS, ace, bank, link, random_graphs
from trees import UnfamiliarDataError, UnfamiliarDataWarning, allow_unfamiliar
from trees.logic import LogicalTreeClassifier

FRAME = payments()
Y = FRAME["fraud"].to_numpy()
TRAIN, TEST = slice(2800), slice(3000, None)
MODELS = {
    "blend": BlendClassifier,
    "boosted": BoostedClassifier,
    "additive": AdditiveClassifier,
    "ubeat": UBEATClassifier,
    "beat": BEATClassifier,
    "ubeat-logical": lambda **k: UBEATClassifier(LogicalTreeClassifier.for_ensemble(), 20, **k),
}


@cache
def fitted(name):
    return MODELS[name](random_state=0).fit(log(FRAME)[TRAIN], Y[TRAIN])


@pytest.mark.parametrize("name", MODELS)
def test_history_is_learnt_and_stored(name, tmp_path):
    risks = fitted(name).predict_proba(log(FRAME)[TEST])
    assert average_precision_score(Y[TEST], risks[:, 1]) > 0.7  # the prevalence is under 0.1
    save(fitted(name), tmp_path / "model.zip")
    for again in load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(fitted(name))):
        np.testing.assert_array_equal(again.predict_proba(log(FRAME)[TEST]), risks)


@pytest.mark.parametrize("name", MODELS)
def test_importances_and_reasons_name_the_history(name):
    model, X = fitted(name), log(FRAME)[TEST]
    assert "earlier rows" in model.importances_.index[0]
    assert model.importances_.sum() == pytest.approx(1)
    alerts = np.flatnonzero(model.predict(X) * Y[TEST])[:20]
    explanation = model.explain(X[alerts])
    assert explanation.contributions.index.tolist() == (3000 + alerts).tolist()
    assert sum("earlier rows" in each for each in explanation.top_reasons(1)) > 15


@pytest.mark.parametrize("name", MODELS)
def test_later_rows_and_recent_labels_change_no_risk(name):
    changed, now = FRAME.copy(), FRAME["at"][3100]
    changed.iloc[3101:, 1:] = payments(1).iloc[3101:, 1:]
    changed.loc[changed["at"] >= now - 2 * DAY, "fraud"] ^= 1
    rows = slice(3000, 3101)
    risks = fitted(name).predict_proba(log(FRAME)[rows])
    np.testing.assert_array_equal(fitted(name).predict_proba(log(changed)[rows]), risks)
    np.testing.assert_array_equal(fitted(name).predict_proba(log(FRAME[:3101])[rows]), risks)


@pytest.mark.parametrize("name", ["blend", "ubeat-logical"])
def test_later_rows_change_no_fit_even_where_they_come_first(name):
    later = payments(1)[2800:].assign(at=FRAME["at"][2800:], channel="post", amount=1e9)
    X = log(pd.concat([later, FRAME[TRAIN]]))[len(later) :]
    model = MODELS[name](random_state=0).fit(X, Y[TRAIN])
    X = log(FRAME)[TRAIN]
    np.testing.assert_array_equal(model.predict_proba(X), fitted(name).predict_proba(X))


def test_the_order_of_the_rows_changes_no_risk():
    order = np.random.default_rng(0).permutation(len(FRAME))
    shuffled = fitted("blend").predict_proba(log(FRAME.iloc[order]))
    np.testing.assert_array_equal(shuffled, fitted("blend").predict_proba(log(FRAME))[order])


def test_inner_folds_leave_the_delay_as_a_gap():
    X = log(FRAME, "5D")
    training = BlendClassifier()._begin_fit(FitArguments(X, Y, None, None, None), None)
    assert training.time.min() > X.times.min() + 5 * 86400  # those before it saw no label
    assert len(training.forward_splits) == 2
    for train, test in training.forward_splits:
        assert 5 < (training.time[test].min() - training.time[train].max()) / 86400 < 5.1


def test_a_log_shorter_than_its_delay_is_fitted_with_a_note_but_not_evaluated():
    X = log(FRAME, "50D")
    assert "too short" in " ".join(BoostedClassifier().fit(X, Y).notes_)
    with pytest.raises(ValueError, match="label delay"):
        compare(X, Y, n_jobs=0)


def test_the_search_finds_a_pair_of_conditions():
    rng, n = np.random.default_rng(0), 3000
    paid = pd.DataFrame({"account": rng.integers(n, size=12 * n)})
    for name in "abcdef":
        paid[name] = rng.choice([f"{name}{i}" for i in range(4)], len(paid))
    guilty = paid.query("c == 'c1' and f == 'f2'")["account"].value_counts()
    accounts = pd.DataFrame({"account": range(n)})
    y = accounts["fraud"] = accounts["account"].map(guilty) >= 2
    X = link(accounts, paid)
    model = UBEATClassifier(random_state=0).fit(X[:2000], y[:2000])
    assert all(part in model.attributes_[0] for part in ("c = c1", "f = f2"))
    assert roc_auc_score(y[2000:], model.predict_proba(X[2000:])[:, 1]) > 0.99


@pytest.mark.parametrize("linked", [False, True])
def test_noise_is_not_flattered(linked):
    scores = []
    for seed in range(4):
        y = np.random.default_rng(seed).random(1200) < 0.2
        X = link(*bank(seed, 1200)) if linked else log(payments(seed, 1200).assign(fraud=y))
        searched, plain = (
            BoostedClassifier(construct_attributes=each, random_state=0).fit(X, y)
            for each in (True, False)
        )
        assert searched.flattening_.names == plain.flattening_.names
        scores.append(searched.oob_score_)
    assert np.mean(scores) == pytest.approx(0.5, abs=0.04)


def test_a_copy_of_the_time_is_left_out():
    frame = FRAME.assign(day=FRAME["at"].dt.day_of_year)
    model = AdditiveClassifier(random_state=0).fit(log(frame), Y)
    assert "only tell the time" in " ".join(model.notes_)
    assert "day" not in model.flattening_.schemas.by_table["log"].names


@pytest.mark.parametrize("name", ["blend", "ubeat-logical"])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: FRAME[TEST], "needs Examples"),
        (lambda: log(FRAME[TEST]), "needs the history"),
        (lambda: log(FRAME, None)[TEST], "labels of earlier rows"),
        (lambda: log(FRAME, "3D")[TEST], "only after 3 days"),
        (lambda: log(FRAME, entities=["card"])[TEST], "entity 'shop'"),
        (lambda: log(FRAME.assign(at=range(4000)), 9)[TEST], "numbers here"),
        (lambda: log(FRAME.assign(fraud=np.where(Y, "bad", "ok")))[TEST], "has the label"),
        (
            lambda: log(FRAME.assign(shop=FRAME["shop"] + 99 * (FRAME.index >= 3000)))[TEST],
            "No 'shop'",
        ),
    ],
)
def test_what_would_score_wrongly_is_refused(name, make, message):
    with pytest.raises(ValueError, match=message):
        fitted(name).predict_proba(make())


def test_rows_without_any_history_can_be_scored_on_purpose():
    with pytest.raises(UnfamiliarDataError):
        fitted("ubeat").predict(log(FRAME[TEST]))
    with allow_unfamiliar():
        assert len(fitted("ubeat").predict(log(FRAME[TEST]))) == 1000


def test_a_stale_history_is_pointed_out():
    with pytest.warns(UnfamiliarDataWarning, match="no row for 15 days"):
        fitted("ubeat").predict(log(FRAME.drop(index=range(2500, 3500)))[2500:])


@pytest.mark.parametrize("spell", [bool, float, {0: "no", 1: "Yes"}.get])
def test_labels_may_be_spelt_otherwise_and_pending_ones_are_not_read(spell):
    labels = FRAME["fraud"].map(spell).astype(object).mask(FRAME.index > 3900, "pending")
    risks = fitted("blend").predict_proba(log(FRAME.assign(fraud=labels), "1D")[TEST])
    np.testing.assert_array_equal(risks, fitted("blend").predict_proba(log(FRAME)[TEST]))


def test_the_table_of_aggregates_scores_alike():
    model, X = fitted("blend"), log(FRAME)[TEST]
    np.testing.assert_array_equal(model.predict_proba(model.table_of(X)), model.predict_proba(X))


def test_compare_takes_a_log_and_defaults_to_the_blend():
    roles = {"time": "at", "entities": ENTITIES, "label_delay": "2d"}
    result = compare(FRAME, target="fraud", cv=2, n_jobs=0, **roles)
    assert result.scores["model"].unique().tolist() == ["blend"]
    assert result.scores["auroc"].min() > 0.9
    first = result.scores.iloc[0]
    n_earlier = len(FRAME) - result.scores["n_test"].sum()
    assert first["n_train"] == (FRAME["at"] < FRAME["at"][n_earlier] - 2 * DAY).sum()


@pytest.mark.parametrize("name", ["blend", "ubeat"])
def test_a_knowledge_base_is_learnt_and_stored(name, tmp_path):
    def graphs(seed):
        facts = random_graphs(seed, 200)
        y = [bool(re.search(rf"node\({g}, n\d, red", facts)) for g in range(200)]
        return ace(tmp_path, facts, GRAPH_SETTINGS, GRAPH_RULES)[0], y

    save(MODELS[name](random_state=0).fit(*graphs(0)), tmp_path / "model.zip")
    model = load(tmp_path / "model.zip")
    assert model.score(*graphs(1)) > 0.98
    assert "red" in model.attributes_[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fraud": FRAME["fraud"].mask(FRAME.index > 2000)}, "no label in 100%"),
        ({"fraud": FRAME["fraud"].mask(Y == 0)}, "has the label '0'"),
        ({"fraud": 0}, "has the label '1'"),
        ({"shop": FRAME["shop"].mask(FRAME.index >= 3000)}, "'shop' is empty throughout the rows"),
        ({"card": FRAME["card"].mask(FRAME.index < 3000)}, "'card' is empty throughout the hist"),
        ({"amount": FRAME["amount"].mask(FRAME.index < 3000)}, "In the history: Column 'amount'"),
        ({"amount": FRAME["amount"].mask(FRAME.index >= 3000)}, "to score: Column 'amount'"),
    ],
)
def test_a_faulty_history_is_refused_unless_it_is_allowed(change, message):
    X = log(FRAME.assign(**change))[TEST]
    with pytest.raises(UnfamiliarDataError, match=message):
        fitted("ubeat").predict(X)
    with allow_unfamiliar():
        assert len(fitted("ubeat").predict(X)) == 1000


def test_a_label_that_belongs_to_the_entity_is_pointed_out():
    lasting = FRAME.assign(fraud=FRAME["card"] < "C030")
    data = from_frame("log", lasting, "fraud", time="at", entities=ENTITIES)
    assert "never changes within a 'card'" in " ".join(data.notes)
    assert "never changes" not in " ".join(fitted("ubeat").notes_)


@pytest.mark.parametrize("time", ["at", FRAME["at"].astype("int64"), FRAME["at"].dt.day_of_year])
def test_an_evaluation_keeps_the_gap_whatever_time_it_is_given(time):
    data = from_frame("log", log(FRAME, "5D"), Y, time=time)
    for fold in make_folds(data, Protocol.parse("auroc", 2, 0))[0]:
        assert 5 < (FRAME["at"][fold.test()].min() - FRAME["at"][fold.train()].max()) / DAY < 5.1


def test_a_log_is_never_evaluated_on_shuffled_folds():
    early = FRAME.assign(fraud=Y * (FRAME.index < 1500))
    with pytest.raises(ValueError, match="later rows needs two classes"):
        compare(early, target="fraud", time="at", entities=ENTITIES, label_delay="2d", n_jobs=0)


def test_new_rows_that_outlast_the_delay_without_labels_are_scored_with_a_warning():
    with pytest.warns(UnfamiliarDataWarning, match="lack those labels"):
        fitted("ubeat").predict(log(FRAME.assign(fraud=FRAME["fraud"][:3000]))[TEST])


def test_a_peer_gets_the_simple_aggregates():
    result = compare(log(FRAME), Y, models="random-forest", cv=2, n_jobs=0)
    assert result.scores["auroc"].min() > 0.9
