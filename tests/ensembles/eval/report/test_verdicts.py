"""What the summary says where tests lack power, or rows are copied."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

from ensembles.datasets import Dataset
from ensembles.eval import compare
from ensembles.eval.report.statistics import across_sets
from ensembles.eval.report.tables import make_tables
from tests.ensembles.eval.samples import NB, table


@pytest.mark.parametrize(
    ("n_models", "n_sets", "has_power"),
    [(2, 5, False), (2, 6, True), (3, 6, False), (8, 6, False), (8, 10, False), (8, 11, True)],
)
def test_power_depends_on_the_models_as_well_as_the_sets(n_models, n_sets, has_power):
    means = np.random.default_rng(0).random((n_sets, n_models)) + np.arange(n_models)
    tests = across_sets(pd.DataFrame(means))
    assert tests.has_power == has_power == (tests.pairs["p_holm"] < 0.05).any()


def test_each_set_is_tested_where_no_test_across_them_could_be_significant():
    tables = [table(seed=seed)[0] for seed in range(6)]
    sets = [Dataset(f"t{i}", X, (X["a"] > 0.5).to_numpy(), True) for i, X in enumerate(tables)]
    models = {"nb": NB, "guess": DummyClassifier(), "same": DummyClassifier()}
    result = compare(sets, models=models, n_jobs=0)
    assert "not significantly different" not in str(result)
    assert "nb is significantly better than guess on 6 of 6 sets, and worse on 0." in str(result)
    assert "significance-per-dataset" in make_tables(result)


def test_a_benchmark_with_copies_keeps_its_folds_and_gains_a_second_figure():
    copies = np.tile(np.arange(120), 3)
    noise = table(seed=1)[1]
    plain = Dataset("t", table()[0].iloc[copies], noise[copies], "cancer")
    options = {"models": {"nearest": KNeighborsClassifier(1)}, "n_jobs": 0}
    before, result = compare(plain, **options), compare(replace(plain, copies=copies), **options)
    assert result.scores["auroc"].tolist() == before.scores["auroc"].tolist()
    assert result.summary["auroc"].iloc[0] > 0.8
    figure = make_tables(result)["copies-together"]["nearest"].item()
    assert figure == pytest.approx(0.5, abs=0.1)
    assert f"With copies together, the mean AUROC is: nearest {figure:.4f}." in str(result)
    assert "copies" not in str(before)
