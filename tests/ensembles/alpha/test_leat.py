from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binomtest

import keel
from ensembles import LEATClassifier, load, save
from ensembles.alpha.rule_list import RuleList


def covers_of(rules, X):
    return pd.DataFrame({rule: X.eval(rule.replace(" AND ", " and ")) for rule in rules["rule"]})


def pockets(n, seed):
    """Return rows whose risk is 3%, but 60% in three pockets."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(0, 100, (n, 10)), columns=[*"abcdefghij"])
    inside = X.eval("(a > 84 and b > 69) or (c < 5) or (d < 20 and e < 20)")
    return X, rng.random(n) < np.where(inside, 0.6, 0.03)


def test_the_table_says_what_the_rules_do():
    X, y = keel.load("yeast3")
    X = (X * 100).round()
    model, positive = LEATClassifier(lift=3).fit(X, y), y == "positive"
    rules = model.rules_
    covers = covers_of(rules, X)
    assert len(rules) == covers.shape[1] > 0
    np.testing.assert_allclose(rules["support"] + rules["held_out_support"], covers.sum())
    held_out_hits = rules["held_out_support"] * rules["held_out_precision"].fillna(0)
    hits = rules["support"] * rules["precision"] + held_out_hits
    np.testing.assert_allclose(hits, covers[positive].sum())
    np.testing.assert_allclose(rules["lift"], rules["precision"] / positive.mean(), rtol=0.02)
    assert rules["lift"].min() > 3
    assert rules["lift"].is_monotonic_decreasing
    interval = binomtest(round(held_out_hits[0]), round(rules["held_out_support"][0]))
    found = rules.loc[0, ["held_out_low", "held_out_high"]].tolist()
    assert found == pytest.approx(interval.proportion_ci(method="wilson"), abs=1e-4)
    covered = covers.any(axis=1)
    np.testing.assert_array_equal(model.predict(X) == "positive", covered)
    coverage, lift = model.plot_lift(X, y).axes[0].lines[0].get_data()
    assert coverage[-2:] == pytest.approx([covered.mean(), 1])
    assert lift[-2:] == pytest.approx([positive[covered].mean() / positive.mean(), 1])


def test_the_list_is_short_and_holds_on_new_rows():
    model, (X, y) = LEATClassifier().fit(*pockets(8000, 0)), pockets(40_000, 1)
    rules, alerts = model.rules_, model.predict(X)
    covers = covers_of(rules, X)
    assert 3 <= len(rules) <= 6
    assert y[alerts].mean() > 0.5
    assert alerts[y].mean() > 0.7
    truth = (covers[y].sum() / covers.sum()).to_numpy()
    assert np.abs(truth - rules["held_out_precision"]).mean() < 0.08
    assert model.feature_importances_[5:].sum() < 0.1
    assert len(LEATClassifier(max_rules=2).fit(*pockets(3000, 0)).rules_) == 2


def test_the_held_out_rows_choose_nothing(monkeypatch):
    X, y = pockets(3000, 0)
    seen, of = [], RuleList.of
    monkeypatch.setattr(RuleList, "of", lambda *given: seen.append(given[2]) or of(*given))
    before = LEATClassifier().fit(X, y).rules_
    is_test = seen[0] < 0
    X.loc[is_test] = np.random.default_rng(0).permutation(X[is_test].to_numpy())
    after = LEATClassifier().fit(X, y).rules_
    pd.testing.assert_frame_equal(before.iloc[:, :6], after.iloc[:, :6])
    assert after["held_out_lift"].max() < 2 < before["held_out_lift"].min()


def test_noise_gives_next_to_no_rules_and_groups_are_not_recognised():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), 10)
    X, y = rng.normal(size=(300, 6))[groups], (rng.random(300) < 0.15)[groups]
    assert len(LEATClassifier().fit(X, y).rules_) > 5
    assert len(LEATClassifier().fit(X, y, groups=groups).rules_) <= 2
    assert len(LEATClassifier().fit(X[::10], y[::10]).rules_) <= 1


def test_without_a_rule_the_commonest_class_is_predicted():
    X = np.ones((100, 2))
    model = LEATClassifier().fit(X, np.arange(100) < 30)
    np.testing.assert_allclose(model.predict_proba(X[:1]), [[0.7, 0.3]])
    assert model.rules_.empty
    assert not model.predict(X).any()


def test_a_rule_has_no_needless_condition():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flag": np.arange(2000) < 200, "noise": rng.normal(size=2000)})
    rules = LEATClassifier().fit(X, X["flag"] & (rng.random(2000) < 0.6)).rules_
    assert rules["rule"].tolist() == ["flag = True"]


def test_rules_on_text_gaps_and_several_classes_are_stored(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.choice([*"abcdefgh"], 900), "age": rng.normal(size=900)})
    X.loc[:99, "age"] = np.nan
    y = np.select([X["age"].isna(), X["shop"] == "c"], ["gap", "shop"], "fine")
    save(model := LEATClassifier().fit(X, y), tmp_path / "leat.zip")
    loaded = load(tmp_path / "leat.zip")
    pd.testing.assert_frame_equal(loaded.rules_, model.rules_)
    assert "age is missing" in loaded.rules_["rule"].tolist()
    assert loaded.score(X, y) == 1


def test_a_file_of_version_1_keeps_all_its_leaves(tmp_path):
    saved, (X, _) = Path(__file__).parents[1] / "saved", keel.load("glass1")
    save(load(saved / "v1-leat.zip"), tmp_path / "again.zip")
    for model in load(saved / "v1-leat.zip"), load(tmp_path / "again.zip"):
        expected = pd.read_csv(saved / "v1-leat-risks.csv")["leat"]
        np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, rtol=1e-12)
        assert len(model.rules_) > 12
        assert model.rules_["held_out_precision"].isna().all()


def test_conditions_on_noise_are_dropped():
    for seed in range(3):
        assert not LEATClassifier().fit(*pockets(8000, seed)).feature_importances_[5:].any()


def test_weak_rules_follow_a_strong_one():
    def slopes(n, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, 8))
        return X, rng.random(n) < expit(0.7 * X[:, :5].sum(axis=1) - 3)

    (X, y), models = slopes(10_000, 9), [LEATClassifier().fit(*slopes(1500, s)) for s in range(4)]
    assert np.mean([model.predict(X)[y].mean() for model in models]) > 0.35
    assert min(y[model.predict(X)].mean() for model in models) > 1.8 * y.mean()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_small_tables_with_gaps_and_uneven_weights_give_figures():
    rng = np.random.default_rng(0)
    for n in [12, 60, 400] * 5:
        X = np.where(rng.random((n, 3)) < 0.2, np.nan, rng.normal(size=(n, 3)).round())
        y = np.append([0, 1], ((X[:, 0] > 0) + 2 * (X[:, 1] > 0))[2:])
        model = LEATClassifier().fit(X, y, sample_weight=1000 * rng.random(n) ** 4)
        assert np.isfinite(model.feature_importances_).all()
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
