import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from ensembles import BoostedClassifier, load, save
from ensembles.attributes.crosses import find_crosses
from ensembles.attributes.expressions import Expression, column, cross, median
from ensembles.attributes.residuals import HeldOutRisks
from ensembles.attributes.search import ExpressionSearch
from trees.data.schema import Schema

N = 12_000


@pytest.fixture(scope="module")
def payments():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(N, 4)), columns=["paid", "due", "fee", "rate"])
    shop, city = rng.integers(40, size=(2, N))
    X["amount"] = rng.lognormal(0, 0.3, N) * np.exp(2 * rng.normal(size=40))[shop]
    X["shop"], X["city"] = [f"s{i}" for i in shop], [f"c{i}" for i in city]
    X["at"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(5e7, size=N), "s")
    return X


def odd_pairs(X):
    return (pd.util.hash_pandas_object(X[["shop", "city"]], index=False) % 12 == 0).to_numpy()


SIGNALS = {
    "paid / due": lambda X: (X["paid"] / X["due"]).between(0.8, 1.2),
    "paid - due": lambda X: (X["paid"] - X["due"]).between(0.5, 0.9),
    "paid * rate": lambda X: (X["paid"] * X["rate"]).between(2, 3),
    "amount / median amount of its shop": lambda X: (
        X["amount"] > 1.4 * X.groupby("shop")["amount"].transform("median")
    ),
    "hour of at": lambda X: X["at"].dt.hour.between(2, 4),
    "weekday of at": lambda X: X["at"].dt.day_of_week == 5,
    "shop & city": odd_pairs,
}


@pytest.mark.parametrize("words", SIGNALS)
def test_each_kind_is_found_printed_and_saved(payments, words, tmp_path):
    X, truth = payments, np.asarray(SIGNALS[words](payments))
    y = np.random.default_rng(1).random(N) < np.where(truth, 0.6, 0.02)
    model = BoostedClassifier(screen=False, random_state=0).fit(X[:8000], y[:8000])
    assert model.attributes_[0] == words
    risks = model.predict_proba(X[8000:])[:, 1]
    assert roc_auc_score(y[8000:], risks) > roc_auc_score(y[8000:], truth[8000:]) - 0.03
    leading = model.explain(X[:300]).contributions.abs().mean().idxmax()
    assert leading in words.split()
    save(model, tmp_path / "model.zip")
    np.testing.assert_array_equal(load(tmp_path / "model.zip").predict_proba(X[8000:])[:, 1], risks)


def test_breeding_finds_an_expression_of_three_columns(payments):
    X = payments[["paid", "due", "fee", "rate"]]
    y = ((X["paid"] - X["due"]) / X["fee"]).between(0.3, 0.9)
    assert "(paid - due) / fee" in BoostedClassifier(random_state=0).fit(X, y).attributes_


@pytest.mark.parametrize("seed", range(6))
def test_none_is_kept_on_noise_or_on_plain_effects(payments, seed):
    risk = expit(np.log(payments["fee"][:4000]) * (seed % 2) - 2.5)
    y = np.random.default_rng(seed).random(4000) < risk
    assert BoostedClassifier(random_state=seed).fit(payments[:4000], y).attributes_ == []


def test_a_splits_attributes_owe_nothing_to_its_held_out_rows(payments):
    """Only fold 0 has a signal, so every split but the one that tests it finds it."""
    schema, folds = Schema.learn(payments), (np.arange(N) % 5).astype(np.uint8)
    noise = np.random.default_rng(0).random(N) < 0.1
    happened = np.where(folds == 0, SIGNALS["paid / due"](payments), noise)
    held_out = HeldOutRisks(
        schema.encode(payments), np.arange(N), np.ones(N), folds, np.full(N, 0.1), happened,
        ~np.eye(5, dtype=bool),
    )  # fmt: skip
    found = ExpressionSearch(held_out, schema, np.ones((5, payments.shape[1]))).run(0)
    assert [len(each) > 0 for each in found] == [False, True, True, True, True]
    # Nor do its labels vouch for a cross in the other folds.
    happened = np.where(folds <= 1, odd_pairs(payments), False)
    risks = np.where(folds <= 1, happened[folds <= 1].mean(), 0.01)
    crosses = find_crosses(held_out._replace(happened=happened, risks=risks), schema.n_levels)
    assert [len(each) > 0 for each in crosses] == [False, False, True, True, True]


def test_expressions_agree_with_pandas(payments):
    X = payments.mask(np.random.default_rng(0).random(payments.shape) < 0.05)
    schema = Schema.learn(X)
    values, at = schema.encode(X), column(7)
    np.testing.assert_array_equal(Expression("hour", (at,)).compute(values), X["at"].dt.hour)
    np.testing.assert_array_equal(
        Expression("weekday", (at,)).compute(values), X["at"].dt.day_of_week
    )
    shops = X.groupby("shop", dropna=False)["amount"]
    upper = shops.transform(lambda each: each.quantile(0.5, interpolation="higher"))
    np.testing.assert_array_equal(median(4, 5, 40, values).compute(values), upper)
    cells = X.groupby(["shop", "city"], dropna=False, sort=False).ngroup()
    np.testing.assert_array_equal(cross([5, 6], values).compute(values), cells)
