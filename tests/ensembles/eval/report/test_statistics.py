import numpy as np
import pandas as pd
import pytest
import scikit_posthocs
from scipy import stats

from ensembles.eval.report import statistics


def test_across_sets_matches_scikit_posthocs_and_scipy():
    means = pd.DataFrame(
        np.random.default_rng(0).random((20, 3)) + np.array([0, 0.1, 0.5]), columns=list("abc")
    )
    found = statistics.across_sets(means)
    expected = scikit_posthocs.posthoc_wilcoxon(means.melt(), "value", "variable", p_adjust="holm")
    for row in found.pairs.itertuples():
        assert row.p_holm == pytest.approx(expected.loc[row.model, row.other])
        assert row.wins == (means[row.model] > means[row.other]).sum()
    assert found.friedman == pytest.approx(stats.friedmanchisquare(*means.T.to_numpy()).pvalue)


def test_a_gap_is_never_tested():
    with pytest.raises(ValueError, match="a score from every model"):
        statistics.across_sets(pd.DataFrame({"a": [1, 2, np.nan], "b": [0, 1, 2]}))


def test_equal_models_do_not_differ():
    found = statistics.across_sets(pd.DataFrame(dict.fromkeys("abc", np.linspace(0, 1, 8))))
    assert found.p("c", "a") == 1
    assert statistics.combined_f_test(np.zeros(10)) == 1
    assert statistics.corrected_t_test(np.zeros(10), 1) == 1


def test_f_test_on_a_worked_example_and_under_the_null():
    # Each repeat differs by 1 and 3: its variance is 2, so F = 50 / (2 × 10).
    assert statistics.combined_f_test(np.tile([1.0, 3.0], 5)) == pytest.approx(
        stats.f.sf(2.5, 10, 5)
    )
    null = np.random.default_rng(0).normal(size=(1000, 10))
    assert np.mean([statistics.combined_f_test(gaps) < 0.05 for gaps in null]) < 0.07


def test_corrected_t_is_the_plain_t_when_folds_share_nothing_and_wider_otherwise():
    gaps = np.random.default_rng(0).normal(0.5, size=10)
    plain = stats.ttest_1samp(gaps, 0)
    assert statistics.corrected_t_test(gaps, 0) == pytest.approx(plain.pvalue)
    assert statistics.interval(gaps) == pytest.approx(tuple(plain.confidence_interval()))
    assert np.ptp(statistics.interval(gaps, 0.3)) == pytest.approx(
        2 * np.ptp(statistics.interval(gaps))
    )


def test_one_large_win_does_not_turn_many_losses_into_a_victory():
    means = pd.DataFrame({"a": [0.9, *np.linspace(0.49, 0.499, 19)], "b": 0.5})
    pair = statistics.across_sets(means).pair("b", "a")
    assert pair["difference"] > 0
    assert pair["p"] < 0.05
    assert pair["favours"] == "b"
    assert statistics.across_sets(means, direction=-1).pair("a", "b")["favours"] == "a"
