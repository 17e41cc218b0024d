import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import ensembles.eval
from ensembles.datasets import Dataset
from ensembles.eval.run import keys
from tests.ensembles.eval.samples import (
    LDA,
    NB,
    FailsWithFirstRow,
    Logged,
    accounts,
    fits,
    table,
    write_table,
)

compare = partial(ensembles.eval.compare, n_jobs=0)


def test_scores_are_what_scikit_learn_gives():
    X, y = table()
    result = compare(X, y, models=[GaussianNB(), LinearSVC()], seed=4)
    folds = RepeatedStratifiedKFold(n_splits=2, n_repeats=5, random_state=4)
    for model in (GaussianNB(), LinearSVC(random_state=4)):
        expected = cross_validate(
            model, X, y == "cancer", cv=folds, scoring=["average_precision", "accuracy"]
        )
        rows = result.scores[result.scores["model"] == type(model).__name__]
        for name in ("average_precision", "accuracy"):
            assert rows[name].to_numpy() == pytest.approx(expected[f"test_{name}"])
    assert result.datasets.at["data", "positive"] == "cancer"
    assert "Combined 5x2 F-tests" in str(result)


class Spy(GaussianNB):
    def __init__(self, pos_label=None):
        super().__init__()
        self.pos_label = pos_label

    def fit(self, X, y, groups):
        assert self.pos_label == "healthy"
        assert "patient" not in X
        assert pd.factorize(groups)[0].tolist() == pd.factorize(X.index // 4)[0].tolist()
        self.seen_ = set(X.index // 4)
        return super().fit(X, y)

    def predict_proba(self, X):
        assert not self.seen_ & set(X.index // 4)
        return super().predict_proba(X)


def test_groups_and_the_positive_class_reach_the_model():
    X, y = table()
    frame = X.assign(patient=np.arange(120) // 4, outcome=y)
    result = compare(frame, target="outcome", groups="patient", positive="healthy", models=[Spy()])
    assert result.problems == []


def test_copied_rows_do_not_inflate_a_score_on_noise():
    X, y = table(200)[0], table(200, seed=1)[1]
    thrice = pd.concat([X] * 3), np.tile(y, 3)
    result = compare(*thrice, models="sklearn.tree:ExtraTreeClassifier")
    assert result.summary["auroc"].item() < 0.6


def test_row_weights_count_and_weightless_rows_are_absent():
    X, y = table()
    weights = np.tile([0.0, 1.0, 5.0], 40)
    kept = weights > 0

    def auroc(*columns):
        data = Dataset("d", *columns[:2], "cancer", weights=columns[2])
        return compare(data, models=NB).scores["auroc"].tolist()

    assert auroc(X, y, weights) == auroc(X[kept], y[kept], weights[kept])
    assert auroc(X, y, weights) != auroc(X[kept], y[kept], None)


def test_a_failing_model_is_named_and_never_averaged():
    result = compare(*table(), models={"flaky": FailsWithFirstRow(), "nb": NB, "lda": LDA})
    assert result.problems == ["flaky failed on 5 of 10 folds of data: RuntimeError: no luck"]
    assert np.isnan(result.means().at["data", "flaky"])
    assert set(result.summary.index) == {"nb", "lda"}
    assert len(result.significance.pairs) == 1
    assert "Not ranked, for lack of scores: flaky." in str(result)


def test_models_are_ranked_on_the_same_sets_and_a_set_is_one_observation():
    tables = [table(seed=seed) for seed in range(7)]
    sets = [
        Dataset(f"s{i}", X.set_axis(X.index + i), y, "cancer") for i, (X, y) in enumerate(tables)
    ]
    result = compare(sets, models={"flaky": FailsWithFirstRow(), "nb": NB}, cv=2)
    assert result.summary["auroc"].nunique() == 1  # the same model, wherever both have a score
    assert result.significance.pairs["ties"].item() == 6
    assert "no score there: s0." in str(result)


def test_a_lower_brier_score_ranks_first():
    result = compare(*table(), models=["sklearn.dummy:DummyClassifier", NB], metric="brier")
    assert result.summary.index[0] == NB


def test_many_classes_some_of_one_row_and_a_table_of_fourteen_rows():
    X, _ = table(44)
    y = np.array([*range(10), *[10, 11] * 17])
    result = compare(X, y, models="c45", metric="accuracy", cv=10)
    assert result.problems == []
    tiny = compare(
        pd.DataFrame({"a": np.arange(14.0) ** 2 % 7}),
        [0] * 9 + [1] * 5,
        models="c45",
        metric="accuracy",
        cv=10,
    )
    low, high = tiny.summary.loc["c45", ["low", "high"]]
    assert high - low > 0.4


def test_only_what_has_changed_is_computed(tmp_path, monkeypatch):
    path = write_table(tmp_path / "t.csv")

    def new_fits(model=None, **settings):
        before = len(fits(tmp_path))
        models = [Logged(str(tmp_path)), *filter(None, [model])]
        compare(path, target="outcome", models=models, cache=tmp_path / "c", **{"cv": 2} | settings)
        return len(fits(tmp_path)) - before

    assert new_fits() == 2
    assert new_fits() == new_fits(metric="accuracy") == 0
    assert new_fits(Logged(str(tmp_path), var_smoothing=0.1)) == 2
    assert new_fits(seed=1) == new_fits(positive="healthy") == 2
    write_table(path, seed=1)
    assert new_fits() == 2
    monkeypatch.setattr(keys, "versions", lambda: {"rootguided": "99"})
    assert new_fits() == 2


def test_a_damaged_store_is_named(tmp_path):
    (tmp_path / "folds.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(OSError, match=r"folds\.sqlite is damaged"):
        compare(*table(), models=NB, cache=tmp_path)


def test_missing_dask_gives_an_install_hint(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r'pip install ".\[dask\]"'):
        compare(*table(), models=NB, scheduler="tcp://127.0.0.1:0")


def test_relational_data_gets_the_models_that_take_it():
    result = compare(*accounts(), cv=2)
    assert result.summary.index.tolist() == ["blend"]
    assert result.summary["auroc"].item() > 0.85
    assert keys.data_key(accounts()[0]) == keys.data_key(accounts()[0])
    with pytest.raises(ValueError, match="relational, and c45 takes single tables only"):
        compare(*accounts(), models="c45")


def test_a_suite_gets_a_few_lines_and_names_what_cannot_be_read(tmp_path, capsys):
    for seed in range(7):
        write_table(tmp_path / f"set{seed}.csv", seed)
    (tmp_path / "empty.csv").touch()
    shares = compare(tmp_path, models=NB, verbose=True).datasets["positive_share"]
    out, err = capsys.readouterr()
    unread, *rest = out.splitlines()
    assert unread.startswith("empty cannot be scored")
    assert rest == [
        "Read 7 data sets, of 120 to 120 rows.",
        f"  Positive class: {shares.min():.1%} to {shares.max():.1%} of the rows.",
        "  There are notes on 7 of the sets; the report lists them.",
        "",
        "0 folds are stored, 70 to compute.",
    ]
    assert err == "".join(f"Folds: {done} of 70\n" for done in (18, 35, 53, 70))


def test_a_single_file_is_described_in_full(tmp_path, capsys):
    compare(write_table(tmp_path / "t.csv"), models=NB, verbose=True)
    out = capsys.readouterr().out
    assert "t: 120 rows, 3 columns (3 numeric)" in out
    assert "Positive class: 'cancer'" in out
    assert "The target is the last column" in out


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"target": "absent"}, "'absent' is not a column"),
        ({"target": "outcome", "groups": "absent"}, "'absent' is not a column"),
        ({"target": "outcome", "time": "outcome"}, "both the target and the group or time"),
    ],
)
def test_a_wrong_role_column_is_named(roles, message):
    X, y = table()
    with pytest.raises(ValueError, match=message):
        compare(X.assign(outcome=y), models=NB, **roles)
