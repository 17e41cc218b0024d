import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.trees import naive
from trees.engine.splitting import criteria

COUNTS = arrays(float, st.tuples(st.integers(2, 4), st.integers(2, 4)), elements=st.floats(0.5, 99))


def gain(counts, alpha):
    return criteria.alpha_gain(counts, len(counts), counts.sum(axis=0), alpha)


@given(COUNTS, st.sampled_from([0.1, 0.5, 1.5, 2.0, 4.0]))
def test_alpha_gain_is_the_alpha_divergence(counts, alpha):
    assert gain(counts, alpha) == pytest.approx(naive.alpha_divergence(counts, alpha), abs=1e-9)


@given(COUNTS, st.sampled_from([1 - 1e-9, 1.0, 1 + 1e-9]))
def test_alpha_near_one_is_information_gain(counts, alpha):
    assert gain(counts, alpha) == pytest.approx(naive.information_gain(counts), abs=1e-7)


@given(COUNTS)
def test_alpha_two_is_proportional_to_gini_for_two_classes(counts):
    counts = counts[:, :2].copy()
    p = counts[:, 0].sum() / counts.sum()
    gini = criteria.gini_gain(counts, len(counts), counts.sum(axis=0))
    assert gain(counts, 2.0) == pytest.approx(gini / (4 * p * (1 - p)), abs=1e-9)


@pytest.mark.parametrize("alpha", [0.0, -1.0])
def test_pure_branches_stay_finite_and_best(alpha):
    pure, mixed = np.array([[9.0, 0], [0, 9]]), np.array([[8.0, 1], [1, 8]])
    assert 0 < gain(mixed, alpha) < gain(pure, alpha) < np.inf


@given(st.floats(0.1, 500), st.floats(0, 0.5))
def test_estimated_errors(weight, share):
    ours = criteria.estimated_errors(weight, share * weight, 0.25, 0.6744897501960817)
    assert ours == pytest.approx(naive.estimated_errors(weight * np.array([share, 1 - share])))
