import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from ensembles import AdditiveClassifier
from ensembles.additive import regression


@pytest.fixture(scope="module")
def cohort():
    rng, n = np.random.default_rng(0), 12_000
    X = pd.DataFrame({"bmi": rng.normal(26, 4, n), "noise": rng.normal(size=n)})
    X["ward"] = rng.choice(["north", "east", "$w$"], n)
    X["lactate"] = np.where(rng.random(n) < 0.3, np.nan, rng.lognormal(size=n))
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=n), "D")
    X["smoker"] = rng.random(n) < 0.2
    truth = ((X["bmi"] - 26) / 6) ** 2 + (X["ward"] == "east") - X["lactate"].isna() - 2.5
    y = (rng.random(n) < expit(truth)).to_numpy()
    return X, truth, AdditiveClassifier(random_state=0).fit(X, y)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_solution_is_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    numbers, levels = rng.normal(size=(600, 3)), np.eye(30)[rng.integers(30, size=600)]
    labels = (numbers[:, 0] + levels[:, 0] + rng.normal(size=600)).round().clip(0, n_classes - 1)
    weights = rng.uniform(0.5, 2, (2, 600)) * (np.arange(600) % 2 == [[0], [1]])
    problem = regression.Problem(
        np.vstack([np.ones(600), numbers.T]).astype(np.float32),
        sparse.csr_array(levels.astype(np.float32)),
        labels.astype(int),
        n_classes,
        *np.float32([weights, weights[::-1]]),
        np.zeros(4),
    )
    found = regression.solve(problem, np.append(1e-6, np.full(33, 4.0)), regression.start(problem))
    for logits, own in zip(found.logits, weights, strict=True):
        X = np.hstack([numbers, levels])
        expected = LogisticRegression(C=0.25, tol=1e-8).fit(X, labels, own).decision_function(X)
        ours = logits[0] if n_classes == 2 else logits.T - logits.mean(axis=0)[:, None]
        np.testing.assert_allclose(ours, expected, atol=0.05)


def test_it_recovers_a_curve_a_level_and_a_gap(cohort):
    X, truth, model = cohort
    assert np.abs(logit(model.predict_proba(X)[:, 1]) - truth).mean() < 0.13
    effects = model.terms().set_index(["column", "value"])["effect"]
    assert effects["ward", "east"] - effects["ward", "north"] == pytest.approx(1, abs=0.15)
    assert effects["lactate", "(missing)"] == pytest.approx(-0.7, abs=0.15)
    assert effects["noise"].abs().median() < 0.06


def test_the_printed_terms_give_the_risk(cohort):
    X, _, model = cohort
    heading, *lines = str(model).splitlines()
    terms, explanation = model.terms(), model.explain(X[:50])
    assert f"log-odds of True = {explanation.baseline:+.2f}" in heading
    assert [line.split()[0] for line in lines] == terms["column"].unique().tolist()
    bmi = terms[terms["column"] == "bmi"]
    by_hand = np.interp(X["bmi"][:50], bmi["value"].astype(float), bmi["effect"])
    np.testing.assert_allclose(explanation.contributions["bmi"], by_hand, atol=1e-4)


def test_it_plots_each_columns_effect(cohort, tmp_path):
    X, _, model = cohort
    figure = model.plot()
    figure.savefig(tmp_path / "effects.png")
    assert sorted(axes.get_title() for axes in figure.axes) == sorted(X)
    [axes] = model.plot(["bmi"]).axes
    terms = model.terms()
    np.testing.assert_allclose(axes.lines[0].get_ydata(), terms["effect"][terms["column"] == "bmi"])
    with pytest.raises(ValueError, match="no term for the column 'age'"):
        model.plot(["age"])


def test_a_column_of_mostly_zeros_gets_a_curve():
    rng = np.random.default_rng(0)
    refund = np.where(rng.random(6000) < 0.02, rng.uniform(1, 1000, 6000), 0)
    y = rng.random(6000) < np.where((refund > 0) & (refund < 300), 0.9, 0.03)
    model = AdditiveClassifier(screen=False, random_state=0).fit(refund[:, None], y)
    none, small, large = model.predict_proba([[0], [100], [900]])[:, 1]
    assert max(none, large) < 0.1 < 0.6 < small
