import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from ensembles.eval.models import OUR_MODELS, PEERS, make_model
from ensembles.eval.peers import Encoded
from tests.ensembles.eval.samples import table
from trees.data.numeric import MAX_INDICATORS


@pytest.mark.parametrize("name", OUR_MODELS)
def test_each_of_ours_learns(name):
    X, y = table()
    model = make_model(name, 1)
    if "n_estimators" in model.get_params():
        model.set_params(n_estimators=10)
    risk = model.fit(X, y).predict_proba(X)[:, 0]
    assert risk[y == "cancer"].mean() > risk[y == "healthy"].mean()


@pytest.mark.parametrize("name", PEERS)
def test_each_peer_takes_an_awkward_table_and_leaves_no_file(name, tmp_path, monkeypatch):
    if name in ("lightgbm", "xgboost", "catboost"):
        pytest.importorskip(name)
    monkeypatch.chdir(tmp_path)
    X, y = table()
    X.columns = ["age[<5]", "<b>", "=1+1"]
    X = X.assign(empty=np.nan, text=["it's", None, "x"] * 40, day=pd.Timestamp("2020-01-01"))
    X.iloc[::7, 1] = np.nan
    model = make_model(name, 0, **({} if name == "logistic" else {"n_estimators": 10})).fit(X, y)
    risk = model.predict_proba(X.assign(text=X["text"].mask(X.index % 9 == 0, "unseen")))[:, 0]
    assert risk[y == "cancer"].mean() > risk[y == "healthy"].mean()
    assert not list(tmp_path.iterdir())


def test_the_encoder_learns_from_training_rows_and_bounds_its_width():
    X = pd.DataFrame({"n": [1.0, 2.0, 9.0, np.nan] * 2500, "id": [f"v{i}" for i in range(10_000)]})
    model = Encoded(GaussianNB()).fit(X, [0, 0, 1, 1] * 2500)
    assert model.estimator_.n_features_in_ == 1 + MAX_INDICATORS
    new = pd.DataFrame({"n": [np.nan, 2.0, 500.0], "id": "v1"})
    assert np.array_equal(*model.predict_proba(new)[:2])


def test_a_gap_in_text_is_a_level_and_indicators_go_by_code():
    X = pd.DataFrame({"text": ["a", "b", "b", None], "n": [1.0, np.nan, 2.0, 9.0]})
    model = Encoded(GaussianNB()).fit(X, range(4))  # with a class a row, the means are the rows
    expected = [[1, 0, 1, 0], [2, 0, 0, 1], [2, 0, 0, 1], [9, 1, 0, 0]]
    assert model.estimator_.theta_.tolist() == expected


def test_bad_names_say_what_to_do(monkeypatch):
    with pytest.raises(ValueError, match="Did you mean 'ubeat'"):
        make_model("ubeet")
    with pytest.raises(ValueError, match="No module named 'absent'"):
        make_model("absent:Model")
    with pytest.raises(ValueError, match="Cannot make the model 'math:pi'"):
        make_model("math:pi")
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(ValueError, match=r'pip install ".\[peers\]"'):
        make_model("xgboost")


def test_a_users_model_is_seeded():
    assert make_model("sklearn.tree:ExtraTreeClassifier", 7).random_state == 7
