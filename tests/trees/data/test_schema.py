import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import partial_dependence

from trees import C45Classifier, UnfamiliarDataError, UnfamiliarDataWarning, allow_unfamiliar
from trees.data.schema import LeftOut, Schema
from trees.data.values.cells import cells_of


def column(cells, dtype=None):
    return pd.DataFrame({"a": pd.Series(cells, dtype=dtype)})


def encoded(training, scoring):
    schema = Schema.from_state(Schema.learn(column(training)).to_state())
    return schema.encode(column(scoring))[:, 0]


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "glucose": rng.normal(110, 20, 400),
            "age": rng.integers(20, 90, 400).astype(float),
            "weight": rng.normal(75, 10, 400),
            "site": rng.choice(["north", "south"], 400),
            "rare": np.where(rng.random(400) < 0.1, 1.0, np.nan),
            "shop": [f"shop {n}" for n in rng.integers(0, 2000, 400)],
        }
    )


@pytest.mark.parametrize("repeats", [1, 30])
@pytest.mark.parametrize(
    ("training", "scoring", "values"),
    [
        (["online", "shop"], ["SHOP.", " Online "], [1, 0]),
        (["Yes", "No"], ["N", "Y", "True", "false"], [1, 0, 0, 1]),
        (["Yes", "No", "Maybe"], [True, False], [0, 1]),
        (["Y", "N"], [1, 0], [0, 1]),
        ([True, False], ["yes", "N"], [1, 0]),
        ([0, 1], ["Yes", "FALSE"], [1, 0]),
        (["01234", "99999"], [99999, 1234], [1, 0]),
        (["01234", "99999"], ["1234.0"], [0]),
        (["2", "4", "more"] * 2, ["2.0", "4,0"], [0, 1]),
        (["2", "4", "more"] * 2, [4.0, np.nan], [1, np.nan]),
        (["1", "2", "more"] * 2, ["1,000", *["1,0"] * 4], [np.nan, 0, 0, 0, 0]),
        (["250.1", "250.10"], ["250.10", "250.1"], [1, 0]),
        (["75 kg", "80 kg"], ["77KG", "76"], [77, 76]),
        (["$5", "$9"], ["USD 6"], [6]),
        (["5%", "20%"], [12.0], [12]),
        (["1.234,5", "7"], ["1.200"], [1200]),
        (["31/01/2024"], ["03/02/2024"], [pd.Timestamp("2024-02-03").timestamp()]),
        (["01/31/2024"], ["03/02/2024"], [pd.Timestamp("2024-03-02").timestamp()]),
        (["1935-01-31", "2001-01-01"], ["13/02/40"], [pd.Timestamp("1940-02-13").timestamp()]),
    ],
)
def test_other_spellings_mean_the_same(training, scoring, values, repeats):
    np.testing.assert_array_equal(encoded(training, scoring * repeats), values * repeats)


@pytest.mark.parametrize(
    ("training", "scoring", "problem"),
    [
        (["75 kg", "80 kg"], ["165 lb"], "is in 'lb', but was in 'kg'"),
        ([50, 200], ["165 lb"], "is in 'lb', but had no unit"),
        (["$5", "$9"], ["€6"], "is in '€'"),
        ([0.12, 0.5], ["12%"], "is in '%'"),
        ([0.12, 0.9], ["0.5%"], "is in '%'"),
        (["12%", "50%"], ["0.12"], "may be fractions"),
        (["12%", "50%"], [0.12], "may be fractions"),
        (["250.1", "250.10"], [250.1], "any of the levels"),
        (["2024-01-31"], ["03/02/2024"], "day or the month first"),
        (["31/01/2024"], ["03/02/2024", "01/13/2024"], "'01/13/2024'"),
        (["31/01/2024"], [f"24-02-{day}" for day in range(10, 25)], "day or the year first"),
        ([1.5, 2.5], ["high"], "'high'"),
    ],
)
def test_what_cannot_be_reconciled_is_named(training, scoring, problem):
    with pytest.raises(ValueError, match=f"olumn 'a'.*{problem}"):
        encoded(training, scoring)


def test_spellings_in_one_column_are_one_level():
    schema = Schema.learn(column(["Male", "male", "female", "MALE "]))
    assert schema.levels == (("Male", "female"),)
    assert "'male' as 'Male'" in schema.notes[0]
    assert Schema.learn(column(["Yes", "Y", "no", "FALSE"])).levels == (("Yes", "no"),)


@pytest.mark.parametrize("levels", [["007", "7"], ["T", "Y", "N", "F", "A"], ["M", "F", "0"]])
def test_levels_that_only_look_alike_stay_apart(levels):
    assert Schema.learn(column(levels)).levels == (tuple(levels),)


def test_declared_levels_are_kept_exactly():
    X = column(["hid", "hId", "1 kg"], "category")
    assert len(np.unique(Schema.learn(X).encode(X))) == 3
    assert Schema.learn(column(["1", "2"]), categorical=["a"]).kinds == ("text",)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"site": "west"}, "'site' holds levels that training never"),
        ({"age": None}, "'age' is empty"),
    ],
)
def test_a_new_or_empty_column_is_an_error_until_it_is_allowed(X, change, problem):
    schema, changed = Schema.learn(X), X.assign(**change)
    with pytest.raises(UnfamiliarDataError, match=f"{problem}.*allow_unfamiliar"):
        schema.encode(changed)
    with allow_unfamiliar():
        assert np.isnan(schema.encode(changed)[:, X.columns.get_loc(*change)]).all()
    schema.encode(changed[:4])


def test_what_was_ordinary_in_training_is_no_error(X):
    few_new = X["site"].mask(X.index % 10 == 0, "west")
    changed = X.assign(rare=np.nan, shop=X["shop"] + " b", site=few_new)
    assert Schema.learn(X).encode_and_count(changed).n_new.tolist() == [0, 0, 0, 40, 0, 400]
    Schema.learn(X).encode(changed)


def test_what_if_batches_are_scored(X):
    # Three classes: with two, scikit-learn 1.6 mistakes a grid of two sites for the classes.
    model = C45Classifier().fit(X, np.digitize(X["glucose"], [110, 130]))
    partial_dependence(model, X, ["site"], categorical_features=["site"])
    one = X.iloc[[0] * 50].assign(site="west", rare=np.nan, weight=500.0)
    model.predict_proba(one.assign(glucose=np.linspace(80, 140, 50)))


@pytest.mark.parametrize("zeros", [0, 3])
def test_another_unit_gives_a_warning(X, zeros):
    X.loc[X.index < zeros, "glucose"] = 0  # so that the other unit lies within the range
    with pytest.warns(UnfamiliarDataWarning, match="'glucose' lies outside its training range"):
        Schema.learn(X).encode(X.assign(glucose=X["glucose"] / 18))


def test_ordinary_extremes_give_none(X):
    Schema.learn(X[:40]).encode(X[40:].drop(columns="rare").assign(rare=1.0))


def test_a_wide_table_of_few_rows_gives_none_by_chance_but_does_for_a_unit():
    old, new = np.random.default_rng(0).normal(size=(2, 30, 8000))
    schema = Schema.learn(old)
    schema.encode(new)
    new[:, 7] *= 100
    with pytest.warns(UnfamiliarDataWarning, match="'x7' lies outside"):
        schema.encode(new)


def test_a_column_that_was_empty_takes_anything():
    assert np.isnan(encoded([np.nan, np.nan], ["word", "2024-01-31"])).all()


@pytest.mark.parametrize("wrap", [np.asarray, lambda values: pd.DataFrame(values, copy=False)])
def test_floats_are_not_copied(wrap):
    values = np.random.default_rng(0).normal(size=(300, 3))
    assert np.shares_memory(Schema.learn(wrap(values)).encode(wrap(values)), values)


def test_a_schema_survives_storing(X):
    schema = Schema.learn(X, [LeftOut(1, "age", "dropped")])
    for copy in (Schema.from_state(schema.to_state()), pickle.loads(pickle.dumps(schema))):
        assert copy == schema
        np.testing.assert_equal(tuple(copy.profile), tuple(schema.profile))


def test_a_schema_of_format_version_1_knows_one_spelling():
    old = Schema.from_state({"names": ["a"], "kinds": ["text"], "levels": [["x", "X"]], "named": 1})
    np.testing.assert_array_equal(old.encode(column(["X", " x"]))[:, 0], [1, np.nan])
    assert np.isnan(old.encode(column(["new"] * 50))).all()


def test_a_schema_of_format_version_1_keeps_its_century():
    old = Schema.from_state({"names": ["a"], "kinds": ["date"], "levels": [None], "named": True})
    assert old.encode(column(["31/01/45"]))[0, 0] == pd.Timestamp("2045-01-31").timestamp()


def test_genotypes_keep_their_case():
    assert encoded(["AA", "Aa", "aa"], ["aa", "AA", "Aa"]).tolist() == [2, 0, 1]
    assert encoded(["NY", "Ny", "LA"], ["ny", "la"]).tolist() == [0, 1]


def test_a_main_level_that_is_spelt_otherwise_is_refused_and_a_new_one_warns():
    with pytest.raises(UnfamiliarDataError, match="lacks one that it did see"):
        encoded(["Male", "Female"] * 50, ["M", "Female"] * 50)
    with pytest.warns(UnfamiliarDataWarning, match="never saw in 30 of 90"):
        encoded(["north", "east"] * 50, ["north", "east", "west"] * 30)
    with pytest.warns(UnfamiliarDataWarning, match="never saw in 10 of 10"):
        encoded(["Male", "Female"] * 50, ["M", "F"] * 5)


def test_times_of_day_are_hours():
    training = [f"{hour}:{minute:02}" for hour in range(24) for minute in (0, 30)]
    assert encoded(training, ["20:15:00", "8:15 PM", "00:30"]).tolist() == [20.25, 20.25, 0.5]


@pytest.mark.parametrize(
    "local", [["2024-01-31T10:00-05:00"], pd.to_datetime(["2024-01-31 10:00"]).tz_localize("EST")]
)
def test_local_times_do_not_meet_bare_ones(local):
    bare, universal = ["2024-01-31 10:00"], ["2024-01-31 15:00Z"]
    for pair in (local, bare), (bare, local):
        with pytest.raises(ValueError, match="zone, but they had"):
            encoded(*pair)
    assert encoded(local, universal) == encoded(universal, local) == encoded(bare, bare) + 5 * 3600


def test_a_columns_own_decimal_mark_outweighs_its_neighbours():
    trained = Schema.learn(column(["8,654", "0,5", "9,25"])).columns[0]
    read = trained.read(cells_of(pd.Series(["8,654", "7,125"])), ".", lambda: ".")
    assert read.values.tolist() == [8.654, 7.125]


def test_a_garbled_currency_sign_is_named():
    with pytest.raises(ValueError, match="UTF-8"):
        Schema.learn(column(["Ł217.41", "Ł1,003.50"]))
