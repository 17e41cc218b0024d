"""Groups, times and weights reach the classifier, whatever it is wrapped in."""

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ensembles import UBEATClassifier
from ensembles.datasets import Dataset
from ensembles.eval import compare
from tests.ensembles.eval.samples import table

SEEN = []


class Watched(GaussianNB):
    def __init__(self, screen=True, *, priors=None, var_smoothing=1e-9):
        super().__init__(priors=priors, var_smoothing=var_smoothing)
        self.screen = screen

    def fit(self, X, y, sample_weight=None, groups=None, time=None):
        SEEN.append({"n": len(y), "weights": sample_weight, "groups": groups, "time": time})
        SEEN[-1]["screen"] = self.screen
        return super().fit(X, y)


def fits(*data, **options):
    SEEN.clear()
    assert not compare(*data, cv=2, n_jobs=0, **options).problems
    return SEEN


PIPELINE = make_pipeline(StandardScaler(), Watched())
WRAPPED = [
    Watched(),
    PIPELINE,
    make_pipeline(StandardScaler(), PIPELINE),
    GridSearchCV(Watched(), {"var_smoothing": [1e-9, 1e-3]}),
    RandomizedSearchCV(Watched(), [{"var_smoothing": [1e-9]}], n_iter=1, cv=GroupKFold(2)),
    GridSearchCV(PIPELINE, {"watched__var_smoothing": [1e-9]}, cv=2),
    make_pipeline(StandardScaler(), GridSearchCV(Watched(), {"var_smoothing": [1e-9]}, cv=2)),
]


@pytest.mark.parametrize("model", WRAPPED)
def test_whole_groups_reach_the_model_which_does_not_screen_again(model):
    for fit in fits(*table(), groups=np.arange(120) // 3, models=model):
        assert len(fit["groups"]) == fit["n"]
        assert set(np.unique(fit["groups"], return_counts=True)[1]) == {3}
        assert fit["screen"] is False


@pytest.mark.parametrize("model", WRAPPED[:4])
def test_the_training_rows_times_reach_the_model(model):
    for fit in fits(*table(), time=np.arange(120), models=model):
        assert len(fit["time"]) == fit["n"]
        assert fit["time"].max() < 90


def test_a_data_set_built_by_hand_is_left_to_the_models_screening():
    assert all(fit["screen"] for fit in fits(Dataset("t", *table(), "cancer"), models=Watched()))


def test_weights_reach_the_models_that_take_them_and_the_others_are_named():
    data = Dataset("t", *table(), "cancer", weights=np.arange(120) % 3 + 1.0)
    assert all(len(fit["weights"]) == fit["n"] for fit in fits(data, models=PIPELINE))
    models = {
        "easy": "easy-ensemble",
        "near": make_pipeline(StandardScaler(), KNeighborsClassifier()),
        "sampled": make_sampling_pipeline(RandomUnderSampler(), GaussianNB()),
    }
    result = compare(data, models=models, cv=2, n_jobs=0)
    assert not result.problems
    assert "cannot be fitted with them: easy, near, sampled." in result.datasets["notes"].iloc[0]


@pytest.mark.parametrize("sizes", [(30, 30, 30, 30), (70, 20, 20, 10), (60, 40, 20), (60, 60)])
def test_a_few_sites_are_scored(sizes):
    sites = np.repeat(np.arange(len(sizes)), sizes)
    result = compare(*table(), groups=sites, models=UBEATClassifier(n_estimators=10), n_jobs=0)
    assert not result.problems
    assert result.summary["auroc"].iloc[0] > 0.6


def test_a_test_fold_may_be_unlike_its_training_rows():
    X, y = table(200)
    X = X.assign(tariff=np.repeat(["old", "new"], 100), b=X["b"] + np.arange(200))
    X.loc[100:, "c"] = np.nan
    models = ["c45", "ubeat-alpha", "extra-trees"]
    result = compare(X, y, time=np.arange(200), keep=["tariff"], models=models, cv=2, n_jobs=0)
    assert not result.problems
