import numpy as np
import pandas as pd
import pytest

import keel
from ensembles import EATClassifier, LEATClassifier
from trees import AlphaTreeClassifier


def test_eat_averages_one_tree_for_each_alpha():
    X, y = keel.load("glass1")
    single = [AlphaTreeClassifier(alpha).fit(X, y) for alpha in (0, 1, 2)]
    model = EATClassifier().fit(X, y)
    assert [*map(str, model.estimators_)] == [*map(str, single)]
    mean = np.mean([tree.predict_proba(X) for tree in single], axis=0)
    np.testing.assert_allclose(model.predict_proba(X), mean, atol=1e-12)


def test_leats_table_says_what_its_rules_do():
    X, y = keel.load("yeast3")
    X = (X * 100).round()
    model, positive = LEATClassifier(lift=3).fit(X, y), y == "positive"
    rules = model.rules_
    covers = pd.DataFrame({rule: X.eval(rule.replace(" AND ", " and ")) for rule in rules["rule"]})
    assert len(rules) == covers.shape[1] > 3
    np.testing.assert_allclose(rules["support"], covers.sum())
    np.testing.assert_allclose(rules["precision"], covers[positive].sum() / covers.sum())
    np.testing.assert_allclose(rules["lift"], rules["precision"] / positive.mean())
    assert rules["lift"].min() > 3
    np.testing.assert_array_equal(model.predict(X) == "positive", covers.any(axis=1))
    coverage, lift = model.plot_lift(X, y).axes[0].lines[0].get_data()
    covered = covers.any(axis=1)
    assert coverage[-2:] == pytest.approx([covered.mean(), 1])
    assert lift[-2:] == pytest.approx([positive[covered].mean() / positive.mean(), 1])


def test_leat_stops_once_a_node_surely_meets_the_target():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flag": np.arange(2000) < 200, "noise": rng.normal(size=2000)})
    rules = LEATClassifier().fit(X, X["flag"] & (rng.random(2000) < 0.6)).rules_
    assert rules["rule"].tolist() == ["flag = True"]
