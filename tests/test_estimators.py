"""What holds for every estimator: scikit-learn's conventions, and awkward input."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensembles
import trees
from ensembles import BEATClassifier, UBEATClassifier
from ensembles.decision.classifier import RiskClassifier
from trees.estimators.guided import GeneticTree

SEEDED = {"random_state": 0}
ESTIMATORS = [
    trees.C45Classifier(),
    trees.AlphaTreeClassifier(),
    trees.CARTClassifier(),
    trees.BFTClassifier(),
    trees.REPTreeClassifier(**SEEDED),
    trees.RGDTClassifier(),
    trees.GARGDTClassifier(n_generations=3, **SEEDED),
    trees.BudgetedGARGDTClassifier(**SEEDED),
    ensembles.EATClassifier(),
    ensembles.LEATClassifier(),
    ensembles.AdditiveClassifier(**SEEDED),
    ensembles.BoostedClassifier(**SEEDED),
    ensembles.BlendClassifier(**SEEDED),
    BEATClassifier(**SEEDED),
    UBEATClassifier(**SEEDED),
    UBEATClassifier(trees.AlphaTreeClassifier(), 20, **SEEDED),
    BEATClassifier(trees.LogicalTreeClassifier(), 3, **SEEDED),
]


def excused(estimator):
    if isinstance(estimator, RiskClassifier | GeneticTree | ensembles.LEATClassifier):
        return {"check_sample_weight_equivalence_on_dense_data": "rows are sampled"}
    return {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=excused)
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast:RuntimeWarning")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("package", [trees, ensembles], ids=lambda package: package.__name__)
def test_each_docstring_gives_the_parameters_with_their_defaults(package):
    for name in [name for name in package.__all__ if name.endswith("Classifier")]:
        kind = getattr(package, name)
        entries = re.findall(r"^    ([\w, ]+) : .*default=(.*)$", kind.__doc__, re.MULTILINE)
        documented = {each: eval(value) for names, value in entries for each in names.split(", ")}
        assert documented == kind().get_params(deep=False), name


@pytest.fixture(params=ESTIMATORS, ids=repr)
def model(request):
    return clone(request.param)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(size=120), "dose": rng.normal(size=120)})
    X["ward"] = rng.choice(["north", "east", "west"], 120)
    return X, pd.Series(
        X["age"] + 2 * (X["ward"] == "east") + rng.normal(size=120) > 1.8, name="ill"
    )


def risks(model, X, y, *weights):
    return model.fit(X, y, *weights).predict_proba(X)


def test_every_kind_of_column_fits_as_it_is(model, table):
    X, y = table
    gaps = X["dose"] > 1
    X = X.assign(
        ward=X["ward"].astype("string").mask(gaps),
        count=(X["age"] * 3).round().astype("Int64").mask(gaps),
        flag=(X["age"] > 0).astype("boolean").mask(gaps),
        plain_flag=gaps,
        day=pd.to_datetime(X["age"], unit="D").dt.tz_localize("UTC").mask(gaps),
        wait=pd.to_timedelta(X["age"], unit="h"),
        mixed=[1, "a", None, pd.NA] * 30,
        empty=None,
        blank=np.nan,
        constant=1,
    )
    probabilities = risks(model, X, y)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[y, 1].mean() > probabilities[~y, 1].mean() + 0.2
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(restored.predict_proba(X), probabilities)


def test_an_unseen_level_is_unknown(model, table):
    X, y = table
    model.fit(X, y)
    with pytest.raises(trees.UnfamiliarDataError, match="'ward'"):
        model.predict(X.assign(ward="south"))
    with trees.allow_unfamiliar():
        unseen, unknown = (model.predict_proba(X.assign(ward=value)) for value in ("south", None))
    np.testing.assert_array_equal(unseen, unknown)


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_renaming_levels_changes_nothing(model, table, dtype):
    X, y = table
    renamed = X.assign(ward=X["ward"].map({"north": "a", "east": "z", "west": "m"}))
    before, after = (risks(model, each.astype({"ward": dtype}), y) for each in (X, renamed))
    sums_in_32_bits = isinstance(model, ensembles.AdditiveClassifier)
    np.testing.assert_allclose(after, before, atol=1e-6 if sums_in_32_bits else 1e-9)


@pytest.mark.parametrize(
    ("low", "high"), [(0, 1e-7), (1.7e9, 1.7e9 + 1), (-1e308, 1e308), (0, 5e-324)]
)
def test_any_two_values_can_be_told_apart(model, low, high):
    X, y = np.repeat([[low], [high]], [60, 20], axis=0), np.repeat([0, 1], [60, 20])
    assert model.fit(X, y).score(X, y) == 1


def test_a_columns_unit_changes_nothing(model, table):
    X, y = table
    scaled = X.assign(age=X["age"] * 2.0**-40, dose=X["dose"] * 2.0**40)
    np.testing.assert_allclose(risks(model, scaled, y), risks(model, X, y), atol=1e-9)


def test_columns_are_matched_by_name(model, table):
    X, y = table
    expected = risks(model, X, y)
    np.testing.assert_array_equal(model.predict_proba(X.iloc[:, ::-1].assign(id=1)), expected)
    with pytest.raises(ValueError, match=r"missing: \['dose'\]"):
        model.predict(X.drop(columns="dose"))
    with pytest.raises(ValueError, match=r"'dose' held numbers.*row 0.*'high'"):
        model.predict(X.assign(dose="high"))


def test_rows_of_weight_zero_are_absent(model, table):
    X, y = table
    extra = pd.concat([X[:30].assign(ward="other", age=9.5), X])
    model.fit(extra, [7] * 30 + [*y.astype(int)], [0] * 30 + [1] * 120)
    with_them = model.predict_proba(X)
    np.testing.assert_array_equal(with_them, risks(model, X, y.astype(int)))


def test_faults_are_named(model, table):
    X, y = table
    with pytest.raises(ValueError, match=r"'dose' holds infinity.*row 7"):
        model.fit(X.assign(dose=X["dose"].mask(X.index == 7, np.inf)), y)
    with pytest.raises(ValueError, match=r"column 'ill' is missing.*row 5"):
        model.fit(X, y.astype(str).mask(y.index == 5))
    with pytest.raises(ValueError, match="only one class, 'ok'"):
        model.fit(X, ["ok"] * 120)
    name = next(
        name
        for name in ("min_leaf_weight", "softness", "n_estimators", "recall")
        if name in vars(model)
    )
    with pytest.raises(ValueError, match=f"{name}.*must be.*-1"):
        model.set_params(**{name: -1}).fit(X, y)


def test_a_seed_repeats_and_spares_the_global_generator(model, table):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    np.testing.assert_array_equal(risks(model, *table), risks(clone(model), *table))
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_threads_can_share_a_model(model, table):
    X, y = table
    expected = risks(model, X, y)
    with ThreadPoolExecutor(4) as pool:
        for n, found in enumerate(pool.map(lambda n: model.predict_proba(X[:n]), range(1, 60)), 1):
            np.testing.assert_array_equal(found, expected[:n])


def test_it_works_in_a_pipeline_under_a_grid_search(model, table):
    X, y = table
    grid = {"standardscaler__with_mean": [True, False]}
    search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, scoring="roc_auc", cv=2)
    X = X.assign(ward=X["ward"] == "east")
    assert search.fit(X, y).best_score_ > 0.6
