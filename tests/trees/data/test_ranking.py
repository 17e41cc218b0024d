import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from trees.data.ranking import Ranking


@given(st.integers(0, 999))
def test_both_measures_match_scikit_learn_with_ties_and_weights(seed):
    rng, y = np.random.default_rng(seed), np.arange(50) % 4 == 0
    scores, weights = rng.integers(6, size=50) + y * rng.integers(3, size=50), rng.random(50) + 0.1
    ranking = Ranking.of_scores(scores, y, weights)
    assert ranking.auroc() == pytest.approx(roc_auc_score(y, scores, sample_weight=weights))
    expected = average_precision_score(y, scores, sample_weight=weights)
    assert ranking.average_precision() == pytest.approx(expected)
