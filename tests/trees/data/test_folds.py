import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trees.data.folds import deal_folds


@given(st.integers(0, 10**6), st.integers(2, 10))
def test_every_fold_gets_its_share_of_each_class(seed, n_folds):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, 200, p=[0.8, 0.18, 0.02])
    for groups in (None, np.arange(200)):
        folds = deal_folds(labels, groups, n_folds, rng)
        for c in np.unique(labels):
            assert np.ptp(np.bincount(folds[labels == c], minlength=n_folds)) <= 1


@given(st.integers(0, 10**6), st.integers(2, 10))
def test_groups_stay_whole_and_the_rare_rows_are_level_to_within_one_group(seed, n_folds):
    rng = np.random.default_rng(seed)
    groups, labels = rng.geometric(0.03, 600), (rng.random(600) < 0.1).astype(int)
    folds = deal_folds(labels, groups, n_folds, rng)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert np.ptp(np.bincount(folds, labels, n_folds)) <= np.bincount(groups, labels).max()
