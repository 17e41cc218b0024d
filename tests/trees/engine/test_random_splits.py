"""The random search for a split, against plain counts of the rows that each side gets."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from ensembles import UBEATClassifier
from tests.trees import naive
from trees import BudgetedGARGDTClassifier
from trees.engine.compile import kernel
from trees.engine.inputs import GAIN, GrowthSettings, NodeRows
from trees.engine.rng import new_state
from trees.engine.splitting.gaps import GAP_CHARGE, TELLING, set_gap_charges
from trees.engine.splitting.randomized import random_split
from trees.engine.tree import CUT, MISSING, SUBSET
from trees.engine.workspace import new_split_space, unranked_table


@kernel
def _search(table, settings, columns, node, space, state):
    return random_split(table, settings, columns, 0, node, space, state)


@given(st.integers(0, 9999), st.sampled_from([0.5, 1.0, 1.7, 2.0]), st.sampled_from([0, 0.3]))
def test_the_recorded_gain_is_that_of_the_split(seed, alpha, missing):
    rng = np.random.default_rng(seed)
    n, n_classes, n_levels = 120, rng.integers(2, 5), np.array([0, 0, 3, 0] * 5, np.int32)
    table, weights = unranked_table(n, n_levels), rng.uniform(0.5, 2, n)
    table.labels[:] = np.sort(np.arange(n) % n_classes)
    table.values[:] = rng.integers(3, size=(20, n)) + rng.random((20, n)) * (n_levels == 0)[:, None]
    table.values[rng.random((20, n)) < missing * (table.labels + 1) / n_classes] = np.nan
    table.values[::4] = 1.0
    space, columns = new_split_space(table, n_classes), np.arange(20)
    space.class_start[:] = table.labels.searchsorted(np.arange(n_classes + 1))
    space.lanes.gap_charges[:] = GAP_CHARGE
    totals = np.bincount(table.labels, weights)
    node = NodeRows(np.arange(n, dtype=np.uint32), weights, totals, np.uint64(0))
    settings = GrowthSettings(GAIN, alpha, breadth=3.0)
    best, n_constant = _search(table, settings, columns, node, space, new_state(seed))

    assert sorted(columns) == [*range(20)]
    assert (columns[:n_constant] % 4 == 0).all()
    split, x = space.splits[best], table.values[columns[best]]
    sides = {CUT: x <= split["threshold"], SUBSET: x == split["threshold"], MISSING: x == x}
    left = np.where(np.isnan(x), split["unknown_left"], sides[split["kind"]])
    counts = np.array([np.bincount(table.labels, weights * each) for each in (left, 1 - left)])
    gain = naive.alpha_divergence(counts, alpha) if alpha != 1 else naive.information_gain(counts)
    charge = gain * totals.sum() - split["gain"] / totals.sum()
    assert min(abs(charge), abs(charge - GAP_CHARGE * np.isnan(x).any())) < 1e-6


@pytest.mark.parametrize("seed", range(5))
def test_columns_that_are_constant_in_one_branch_are_still_tried_in_another(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((300, 12)) < 0.15).drop_duplicates()
    y = rng.random(len(X)) < 0.5
    plain = {"population_size": 1, "mutation_rate": 0, "max_constructed": 0, "softness": 0}
    tree = BudgetedGARGDTClassifier(**plain, shrinkage=0, random_state=seed).fit(X, y)
    assert tree.score(X, y) == 1


def test_gaps_are_used_where_they_tell_the_class():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1500, 4)), rng.random(1500) < 0.2
    X[rng.random(1500) < np.where(y, 0.8, 0.1), 2] = np.nan
    assert UBEATClassifier(random_state=0).fit(X, y).oob_score_ > 0.82  # the best possible is 0.85


@given(st.integers(0, 9999), st.integers(2, 4))
def test_gaps_are_charged_unless_a_chi_square_test_finds_that_they_tell(seed, n_classes):
    rng = np.random.default_rng(seed)
    labels, charges = np.sort(rng.integers(n_classes, size=200)), np.empty(8)
    gaps = rng.random((8, 200)) < 0.3 + 0.25 * rng.random((8, 1)) * (labels == 1)
    set_gap_charges(np.where(gaps, np.nan, 1), np.empty(n_classes + 1, int), labels, charges)
    found = [chi2_contingency(pd.crosstab(labels, each), False).statistic for each in gaps]
    expected = np.where(np.array(found) > TELLING * (n_classes - 1), 0, GAP_CHARGE)
    np.testing.assert_array_equal(charges, expected)
