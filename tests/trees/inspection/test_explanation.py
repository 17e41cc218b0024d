import io
from itertools import product
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from trees import C45Classifier, CARTClassifier
from trees.data.training import Training
from trees.inspection.cells import describe_cell
from trees.inspection.log_odds import FunctionLogOdds
from trees.inspection.shapley import shapley_values
from trees.inspection.waterfall import percent
from trees.model.reference import Reference


def reference_of(X, y=None, weights=None):
    y = np.arange(len(X)) % 5 == 0 if y is None else y
    return Reference.of(Training.of(X, y, weights, None), np.arange(X.shape[1]))


def by_definition(function, row, background):
    """Return Shapley values from every coalition."""
    d, values = len(row), np.zeros(len(row))
    for inside in map(np.array, product([False, True], repeat=d)):
        worth, k = function(np.where(inside, row, background)).mean(), inside.sum()
        values[inside] += worth / (d * comb(d - 1, max(k - 1, 0)))
        values[~inside] -= worth / (d * comb(d - 1, min(k, d - 1)))
    return values


def test_any_function_gets_its_shapley_values():
    def function(X):
        return X[:, 0] * X[:, 1] + 3 * (X[:, :4] > 0).all(axis=1) - np.tanh(X[:, 2] + X[:, 3])

    X = np.random.default_rng(0).normal(size=(3000, 5)) + 0.5
    reference, rows = reference_of(X), X[:20]
    baseline, credit = shapley_values(FunctionLogOdds(function, np.arange(5), 16), reference, rows)
    exact = [by_definition(function, row, X) for row in rows]
    np.testing.assert_allclose(credit, exact, atol=0.12)
    np.testing.assert_allclose(baseline + credit.sum(axis=1), function(rows), atol=1e-12)
    assert not credit[:, 4].any()


def test_a_lead_that_no_mixture_shows_is_still_shared():
    values = np.zeros((41, 32))
    values[:, 5] = 1
    function = FunctionLogOdds(lambda X: 32.0 * X[:, :40].all(axis=1), np.arange(41))
    baseline, credit = shapley_values(function, Reference(np.arange(41), values), np.zeros((1, 41)))
    assert (baseline, credit.sum(), credit.max(), credit[0, 40]) == pytest.approx((1, -1, 0, 0))


@pytest.mark.parametrize("n_rows", [40, 400, 5000])
def test_reference_rows_are_like_the_table_but_none_of_its_rows(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4)) @ rng.normal(size=(4, 4))
    made = reference_of(X).values.T
    assert not np.isin(made, X).any()
    np.testing.assert_allclose(np.corrcoef(made.T), np.corrcoef(X.T), atol=0.2)
    np.testing.assert_allclose(made.std(axis=0), X.std(axis=0), rtol=0.1)


def test_reference_rows_follow_weights_levels_and_gaps():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.choice([*"ab"], 5000), "age": rng.normal(size=5000)})
    X.loc[X["shop"] == "b", "age"] = np.nan
    shop, age = reference_of(X, weights=np.where(X["shop"] == "b", 4.0, 1.0)).values
    assert np.isnan(age).mean() == pytest.approx(0.8, abs=0.03)
    assert (np.isnan(age) == (shop == shop[np.isnan(age)][0])).mean() > 0.97


def test_a_risk_of_0_or_1_is_explained_and_drawn():
    X = pd.DataFrame({"age": np.arange(100.0), "idle": 1.0})
    explanation = CARTClassifier().fit(X, X["age"] > 79).explain(X.iloc[[0, 99]])
    assert explanation.risk.tolist() == [0, 1]
    np.testing.assert_allclose(expit(explanation.score), [1e-6, 1 - 1e-6])
    assert [each[:11] for each in explanation.top_reasons()] == ["", "age = 99 (+"]
    figure = explanation.plot(1)
    assert figure.legends[0].get_texts()[1].get_text() == "this row: 100%"
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["age = 99"]


def test_a_tree_of_one_leaf_has_no_reasons():
    X = np.ones((20, 2))
    explanation = C45Classifier().fit(X, np.arange(20) < 5).explain(X[:1])
    assert expit(explanation.baseline) == pytest.approx(0.25)
    assert explanation.top_reasons() == [""]
    explanation.plot().savefig(io.BytesIO(), format="png")


@pytest.mark.parametrize(
    ("value", "unit", "words"),
    [
        (0.8414709848078965, "", "= 0.8415"),
        (0.1 + 0.2, "", "= 0.3"),
        (np.float32(57.16), "", "= 57.16"),
        (1234567.89, "$", "= $1234567.89"),
        (123456.7891234, "", "= 123457"),
        (12.0, "%", "= 12%"),
        (2**60 + 1, "", f"= {2**60 + 1}"),
        (75.5, "kg", "= 75.5 kg"),
        ("1.234,50 €", "€", "= 1.234,50 €"),
        (1.23456e-9, "", "= 1.235e-09"),
        (True, "", "= True"),
        (pd.Timestamp("2024-03-01"), "", "= 2024-03-01"),
        (pd.Timestamp("2024-03-01 14:05"), "", "= 2024-03-01 14:05"),
        (pd.Timedelta(days=3), "", "= 3 days"),
        (pd.NaT, "", "is missing"),
    ],
)
def test_a_value_is_shown_as_it_was_written(value, unit, words):
    assert describe_cell("x", value, unit) == f"x {words}"


def test_a_risk_is_shown_with_two_digits():
    risks = 0.11, 0.057, 0.0012, 0.1, 0.9991, 0
    assert list(map(percent, risks)) == ["11%", "5.7%", "0.12%", "10%", "99.91%", "0%"]


def test_reference_rows_give_away_no_person_who_has_many_rows():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 15)
    people, is_ill = rng.normal(size=(60, 10)), np.arange(60) < 15
    visits = people[groups] + 0.01 * rng.normal(size=(len(groups), 10))
    made = Reference.of(Training.of(visits, is_ill[groups], None, None, groups), np.arange(10))
    distances = np.sqrt(np.square(made.values.T[:, None] - people).mean(axis=2))
    assert np.median(distances.min(axis=0)) > 0.35  # 0.65 for new people
    assert distances.min() > 0.1
