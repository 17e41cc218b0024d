import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold

from ensembles.datasets import Dataset
from ensembles.eval.protocol import Protocol
from ensembles.eval.run.folds import TEST, TRAIN, make_folds


def splits(y, cv="5x2", metric="auroc", seed=0, **columns):
    data = Dataset("d", pd.DataFrame(index=range(len(y))), np.asarray(y), 1, **columns)
    folds, notes = make_folds(data, Protocol.parse(metric, cv, seed))
    return [
        [np.flatnonzero(f.assignment == role).tolist() for role in (TRAIN, TEST)] for f in folds
    ], notes


def listed(splitter, y):
    return [[train.tolist(), test.tolist()] for train, test in splitter.split(y, y)]


def test_plain_folds_are_scikit_learns():
    y = np.random.default_rng(0).integers(2, size=101)
    repeated = RepeatedStratifiedKFold(n_splits=2, n_repeats=5, random_state=3)
    assert splits(y, seed=3) == (listed(repeated, y), [])
    assert splits(y, cv=10)[0] == listed(StratifiedKFold(10, shuffle=True, random_state=0), y)


def test_a_small_class_gets_scikit_learns_folds_and_a_note():
    y = np.random.default_rng(0).permutation([0] * 30 + [1] * 12 + [2] * 3)
    with pytest.warns(UserWarning, match="least populated"):
        expected = listed(StratifiedKFold(10, shuffle=True, random_state=0), y)
    found, notes = splits(y, cv=10, metric="accuracy")
    assert found == expected
    assert "2 (3)" in notes[0]


def test_fourteen_rows_are_each_tested_once_in_ten_folds():
    found, _ = splits([0] * 9 + [1] * 5, cv=10, metric="accuracy")
    assert sorted(row for _, test in found for row in test) == list(range(14))
    assert {len(test) for _, test in found} == {1, 2}


def test_too_few_rare_rows_are_counted():
    with pytest.raises(ValueError, match=r"'1' has 3 rows.*10 test folds.*AUROC is undefined"):
        splits([0] * 50 + [1] * 3, cv=10)
    with pytest.raises(ValueError, match="4 rows in 1 group,"):
        splits([0] * 8 + [1] * 4, groups=np.arange(12) // 4)


@given(st.integers(0, 10**6))
def test_twenty_unequal_groups_stay_whole_and_the_repeats_differ(seed):
    random = np.random.default_rng(seed)
    groups = random.permutation(np.repeat(np.arange(20), np.arange(1, 21) ** 2))
    y = (random.random(len(groups)) < 0.1).astype(int)
    found, _ = splits(y, seed=seed, groups=groups)
    for train, test in found:
        assert not set(groups[train]) & set(groups[test])
        assert len(train) + len(test) == len(y)
        assert 0.35 < y[test].sum() / y.sum() < 0.65
    assert len({tuple(test) for _, test in found}) == 10


@given(st.integers(0, 10**6), st.booleans())
def test_time_tests_later_rows_only_and_ties_never_straddle(seed, grouped):
    random = np.random.default_rng(seed)
    time = np.datetime64("2020-01-01") + random.integers(random.integers(2, 60), size=400)
    groups = random.integers(1000, size=400) if grouped else None
    y = (random.random(400) < 0.15).astype(int)
    found, _ = splits(y, time=time, groups=groups)
    for train, test in found:
        assert time[train].max() < time[test].min()
        assert np.isin(time, time[test]).sum() == len(test)
        assert set(y[test]) == {0, 1}
        assert groups is None or not set(groups[train]) & set(groups[test])
    tested = [row for _, test in found for row in test]
    assert len(tested) == len(set(tested))


def test_time_with_no_late_positives_is_refused_with_the_counts():
    with pytest.raises(ValueError, match="5 rows to train on and 0 to test on"):
        splits([1] * 5 + [0] * 45, time=np.arange(50))


@pytest.mark.parametrize("cv", ["1", "0x2", "5x", "ten", "-3", ""])
def test_bad_cv_is_refused(cv):
    with pytest.raises(ValueError, match="cv must be"):
        Protocol.parse("auroc", cv, 0)
