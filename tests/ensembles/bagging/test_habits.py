"""What users of scikit-learn and imbalanced-learn are in the habit of doing."""

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

import keel
from ensembles import BEATClassifier, UBEATClassifier, load, save, saving
from trees import AlphaTreeClassifier, BudgetedGARGDTClassifier, C45Classifier, RGDTClassifier


def patients(n=1000, cut=1.9, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=[*"abc"])
    return X, (X["a"] + rng.normal(size=n) > cut).to_numpy()


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (0.0, 1.0), (-1, 1), (False, True), ("no", "yes"), ("N", "Y")]
)
def test_one_true_or_yes_is_positive_though_it_is_the_majority(no, yes):
    (X, ill), (new, new_ill) = patients(3000, -1), patients(5000, -1, seed=1)
    model = UBEATClassifier(recall=0.9, random_state=0).fit(X, np.where(ill, yes, no))
    assert model.pos_label_ == yes == C45Classifier().fit(X, np.where(ill, yes, no)).pos_label_
    assert recall_score(new_ill, model.predict(new) == yes) == pytest.approx(0.9, abs=0.04)


def test_other_labels_go_by_rarity():
    X, ill = patients(cut=-1)
    assert C45Classifier().fit(X, np.where(ill, 2, 1)).pos_label_ == 1


@pytest.mark.parametrize("model", [UBEATClassifier(), BEATClassifier(None, 10, sampler=SMOTE())])
def test_balanced_bags_are_not_balanced_again(model):
    X, y = patients()
    plain = model.set_params(random_state=0, class_weight=None).fit(X, y).predict(X)
    np.testing.assert_array_equal(
        model.set_params(class_weight="balanced").fit(X, y).predict(X), plain
    )
    assert plain.mean() < 0.4


def test_a_members_class_weight_goes_to_the_class_that_it_names():
    X, y = patients()

    def vote_for_one(weights):
        model = BEATClassifier(LogisticRegression(class_weight=weights), 3, random_state=0)
        model.fit(X, np.where(y, 1, 2))
        assert model.estimators_[0].classes_.tolist() == [1, 2]
        return model.predict_score(X)[:, 0].mean()

    assert vote_for_one({1: 9}) > 2 * vote_for_one(None)


def test_xgboost_can_be_a_member_whatever_the_labels():
    member, (X, y) = pytest.importorskip("xgboost").XGBClassifier(n_estimators=3), patients()
    model = UBEATClassifier(member, 5, random_state=0).fit(X, np.where(y, "ill", "well"))
    assert model.oob_score_ > 0.75


@pytest.mark.parametrize("member", [None, AlphaTreeClassifier()], ids=repr)
@pytest.mark.parametrize("strategy", [{False: 200, True: 20}, 0.1])
def test_a_sampler_gets_the_proportions_that_it_asks_for(member, strategy):
    X, y = patients(600)[0], np.arange(600) < 20
    sampler = RandomUnderSampler(sampling_strategy=strategy)
    for tree in UBEATClassifier(member, 8, sampler=sampler, random_state=0).fit(X, y).estimators_:
        assert tree.tree_.values[0, 1] == pytest.approx(1 / 11, abs=0.003)


@pytest.mark.parametrize("member", [None, AlphaTreeClassifier()], ids=repr)
@pytest.mark.parametrize("sampler", [SMOTEENN(), SMOTETomek()], ids=repr)
@pytest.mark.parametrize("n_rare", [2, 6])
def test_combined_samplers_fit_a_few_rare_rows(member, sampler, n_rare):
    X, y = patients(200)[0], np.arange(200) < n_rare
    X.loc[y] += 3
    risks = UBEATClassifier(member, 8, sampler=sampler, random_state=0).fit(X, y).predict_proba(X)
    assert risks[y, 1].mean() > risks[~y, 1].mean()


@pytest.mark.parametrize(
    ("member", "advice"),
    [
        (AlphaTreeClassifier(alpha=3), r"alphas=\[3\]"),
        (BudgetedGARGDTClassifier(alpha=0.5), r"alphas=\[0.5\]"),
        (BudgetedGARGDTClassifier(n_generations=50), "n_estimators"),
    ],
)
def test_a_members_setting_that_would_be_ignored_is_refused(member, advice):
    with pytest.raises(ValueError, match=advice):
        UBEATClassifier(member).fit(*patients())


def test_a_wrong_positive_label_raises_before_any_tree_grows(monkeypatch):
    model = UBEATClassifier(n_estimators=4).fit(*patients()).set_params(pos_label="ill")
    monkeypatch.delattr(BudgetedGARGDTClassifier, "evolve")
    with pytest.raises(ValueError, match="'ill' is not one of the classes"):
        model.fit(*patients())
    with pytest.raises(NotFittedError):
        check_is_fitted(model)


@pytest.mark.parametrize(
    "model", [C45Classifier(), RGDTClassifier(), BEATClassifier(C45Classifier(), 3)], ids=repr
)
@pytest.mark.parametrize(("fitted", "scored"), [("float64", "float32"), ("float32", "float64")])
def test_the_other_precision_changes_no_training_row(model, fitted, scored):
    X, y = keel.load("yeast1")
    expected = model.fit(X.astype(fitted), y).predict_proba(X.astype(fitted))
    np.testing.assert_array_equal(model.predict_proba(X.astype(scored)), expected)
    mixed = X.astype(fitted).astype({X.columns[0]: scored}) if fitted == "float64" else X
    np.testing.assert_array_equal(model.predict_proba(mixed), expected)


def test_the_names_can_be_set_aside_as_shap_does():
    X, y = patients()
    model = UBEATClassifier(n_estimators=4).fit(X, y)
    model.feature_names_in_ = None
    np.testing.assert_array_equal(model.predict_proba(X.to_numpy()), model.predict_proba(X))


@pytest.mark.parametrize("member", [None, make_pipeline(StandardScaler(), LogisticRegression())])
@pytest.mark.parametrize(
    "setting",
    [
        lambda: sklearn.config_context(transform_output="pandas"),
        lambda: joblib.parallel_config(backend="multiprocessing"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_two_jobs_give_what_one_does_under_any_setting(member, setting):
    X, y = patients()
    with setting():
        one, two = (
            UBEATClassifier(member, 20, n_jobs=n, random_state=0).fit(X, y).predict_proba(X)
            for n in (1, 2)
        )
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("threshold", [np.nan, np.inf, 7.0])
def test_a_file_whose_threshold_is_no_risk_is_refused(threshold, tmp_path):
    model = UBEATClassifier(n_estimators=4).fit(*patients())
    model.threshold_ = threshold
    save(model, tmp_path / "bad.zip")
    with pytest.raises(saving.ModelFileError, match="its threshold is not a risk"):
        load(tmp_path / "bad.zip")
