"""Importances and reasons of ensembles of logical trees."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from ensembles import BEATClassifier, UBEATClassifier, load, save
from tests.logs import awkward, log
from tests.trees.logic.helpers import (
    GRAPH_RULES,
    GRAPH_SETTINGS,
    ace,
    bank,
    link,
    random_database,
    random_graphs,
)
from trees.logic import LogicalTreeClassifier


def forest(kind=UBEATClassifier, n=6):
    return kind(LogicalTreeClassifier.for_ensemble(), n, random_state=0)


SOURCES = {
    "table": lambda folder: (awkward(1).drop(columns="fraud"), awkward(1)["fraud"]),
    "log": lambda folder: (log(awkward(1)), awkward(1)["fraud"]),
    "linked": lambda folder: random_database(2),
    "timed": lambda folder: random_database(3),
    "facts": lambda folder: ace(folder, random_graphs(0), GRAPH_SETTINGS, GRAPH_RULES),
}


@pytest.mark.parametrize("source", SOURCES)
def test_reasons_add_up_to_the_risk_and_are_stored(source, tmp_path):
    X, y = SOURCES[source](tmp_path)
    model = forest().fit(X, y)
    explanation = model.explain(X[:25])
    risks = model.predict_proba(X[:25])[:, list(model.classes_).index(model.pos_label_)]
    np.testing.assert_allclose(explanation.risk, risks)
    np.testing.assert_allclose(explanation.score, logit(risks), atol=1e-8)
    save(model, tmp_path / "model.zip")
    again = load(tmp_path / "model.zip")
    pd.testing.assert_frame_equal(again.explain(X[:25]).contributions, explanation.contributions)
    pd.testing.assert_series_equal(again.importances_, model.importances_)


@pytest.mark.parametrize("kind", [UBEATClassifier, BEATClassifier])
def test_the_true_cause_is_named_and_noise_is_not(kind):
    accounts, payments = bank(n=600)
    accounts["noise"] = np.random.default_rng(1).random(600)
    X, y = link(accounts, payments), accounts["fraud"].to_numpy()
    model = forest(kind, 30).fit(X, y)
    assert set(model.importances_.index[:2]) == {"payments.amount", "payments.channel"}
    assert model.importances_["accounts.noise"] < 0.02
    reasons = model.explain(X[y][:30]).top_reasons(1)
    assert all(each.startswith(("payments.amount = (", "payments.channel = (")) for each in reasons)
    without_large = ~accounts["account"].isin(payments.query("amount > 500")["account"])
    assert (model.explain(X[without_large][:30]).contributions["payments.amount"] < 0).all()
