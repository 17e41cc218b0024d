"""A tree holds a share for each class in each node, so many classes call for fewer nodes."""

import pickle

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from ensembles import BEATClassifier, BlendClassifier, BoostedClassifier, UBEATClassifier


def clusters(labels, seed):
    centres = np.random.default_rng(0).normal(scale=1.5, size=(100, 5))
    return centres[labels] + np.random.default_rng(seed).normal(size=(len(labels), 5))


EVEN = np.arange(5000) % 100
UNEVEN = np.concatenate([EVEN[EVEN > 0], [0, 0, 0]])


@pytest.mark.parametrize("make", [BEATClassifier, UBEATClassifier])
@pytest.mark.parametrize(("y", "weight"), [(EVEN, 1), (EVEN, 1000), (UNEVEN, 1)])
def test_a_hundred_classes_give_small_trees_that_rank_nearly_as_the_right_model(make, y, weight):
    X, new = clusters(y, seed=1), clusters(EVEN, seed=2)
    model = make(n_estimators=20, random_state=0).fit(X, y, sample_weight=np.full(len(y), weight))
    ours, best = (
        roc_auc_score(EVEN, each.predict_proba(new), multi_class="ovr")
        for each in (model, LinearDiscriminantAnalysis().fit(X, y))
    )
    assert len(pickle.dumps(model)) / 20 < 1.2e6  # a tree grown to purity takes 8e6
    assert ours > best - 0.025


def test_the_blend_leaves_hundreds_of_classes_to_its_bagged_part():
    y = np.arange(1200) % 200
    X = np.column_stack([y // 20, y % 20]) + np.random.default_rng(0).normal(0, 0.1, (len(y), 2))
    model = BlendClassifier(random_state=0).fit(X[:1000], y[:1000])
    assert model.weights_ == {"bagged": 1.0, "boosted": 0.0, "additive": 0.0}
    assert model.score(X[1000:], y[1000:]) > 0.8


def test_boosting_alone_refuses_them():
    y = np.arange(1200) % 200
    with pytest.raises(ValueError, match="up to 100 classes, but y has 200"):
        BoostedClassifier().fit(clusters(y % 100, seed=0), y)


def test_the_blend_leaves_boosting_out_with_dozens_of_classes():
    y = np.arange(1200) % 60
    assert [*BlendClassifier(random_state=0).fit(clusters(y, 1), y).parts_] == [
        "bagged",
        "additive",
    ]
