"""The scale of the sample weights."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from trees import C45Classifier
from trees.data.target import encode_target
from trees.logic import LogicalTreeClassifier


def test_counts_stay_counts():
    assert encode_target([0, 1, 0, 1], 4, [1, 0, 0, 3], None).weights.tolist() == [1, 0, 0, 3]


@pytest.mark.parametrize("model", [C45Classifier(), LogicalTreeClassifier()], ids=repr)
def test_no_scale_of_the_weights_is_a_cliff(model):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(400, 2)), columns=["a", "b"])
    y = (X["a"] > 0.8).to_numpy()
    weights = np.append(1.0, random.uniform(0.001, 0.003, 399))
    for scale in (1e-6, 0.999, 1, 1.001, 2, 30, 200, 1000):
        risks = model.fit(X, y, sample_weight=scale * weights).predict_proba(X)[:, 1]
        assert roc_auc_score(y, risks) > 0.95
