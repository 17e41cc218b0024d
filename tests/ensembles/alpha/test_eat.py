import numpy as np

import keel
from ensembles import EATClassifier
from trees import AlphaTreeClassifier


def test_eat_averages_one_tree_for_each_alpha():
    X, y = keel.load("glass1")
    single = [AlphaTreeClassifier(alpha).fit(X, y) for alpha in (0, 1, 2)]
    model = EATClassifier().fit(X, y)
    assert [*map(str, model.estimators_)] == [*map(str, single)]
    mean = np.mean([tree.predict_proba(X) for tree in single], axis=0)
    np.testing.assert_allclose(model.predict_proba(X), mean, atol=1e-12)
