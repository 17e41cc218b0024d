import numpy as np
import pandas as pd
import pytest

import keel
from ensembles.datasets import Options, find_sources, from_frame

N = 400
SORTED = np.repeat([0, 1], [340, 60])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def noise(rng):
    return pd.DataFrame(rng.normal(size=(N, 4))).add_prefix("x")


@pytest.mark.parametrize(("common", "rare"), [("healthy", "cancer"), (2, 1), (False, True)])
def test_the_rarer_label_is_positive(noise, common, rare):
    data = from_frame("d", noise, np.where(SORTED, rare, common))
    assert data.positive == rare
    assert f"Positive class: {rare!r}, 60 rows (15.0%)" in data.describe()


@pytest.mark.parametrize(("yes", "no"), [(1, 0), (True, False), ("Yes", "No"), ("y", "n")])
def test_yes_is_positive_even_as_the_majority(noise, yes, no):
    assert from_frame("d", noise, np.where(SORTED, no, yes)).positive == yes


def test_a_named_positive_label(noise):
    assert from_frame("d", noise, SORTED * 1.0, positive="0").positive == 0
    assert from_frame("d", noise, SORTED == 1, positive="false").positive is False
    with pytest.raises(ValueError, match="'2' is not among the labels"):
        from_frame("d", noise, SORTED, positive="2")


def test_mistyped_labels_are_one_class(noise):
    y = np.where(SORTED, "bad", "ok").astype(object)
    y[:3] = "ok ", "OK", "ok."
    data = from_frame("d", noise, y)
    assert pd.Series(data.y).value_counts().to_dict() == {"ok": 340, "bad": 60}
    assert "The label 'OK' is read as 'ok'." in data.notes


def test_classes_that_differ_by_case_alone_stay_apart(noise):
    assert len(set(from_frame("d", noise, ["hid", "hId", "had", "hod"] * 100).y)) == 4


@pytest.mark.parametrize("gap", [None, "", "?", "NA"])
def test_a_missing_label_is_named(noise, gap):
    y = pd.Series(np.where(SORTED, "bad", "ok"), dtype=object, name="outcome")
    y[6] = gap
    with pytest.raises(
        ValueError, match=r"'outcome' has no label in data row 7.*--drop-unlabelled"
    ):
        from_frame("d", noise, y)
    wards, days = np.arange(N) // 2.0, np.arange(N) * 1.0
    wards[6] = days[6] = np.nan
    data = from_frame("d", noise, y, groups=wards, time=days, drop_unlabelled=True)
    assert data.X.equals(noise.drop(index=6).reset_index(drop=True))
    np.testing.assert_array_equal(data.time, np.delete(days, 6))
    np.testing.assert_array_equal(data.groups, np.delete(wards, 6))
    assert data.notes == ("Left out 1 row without a label.",)


def test_weights_follow_the_labelled_rows(tmp_path):
    path = tmp_path / "weighted.arff"
    path.write_text(
        "@relation r\n@attribute x real\n@attribute c {a,b}\n@data\n"
        "0.5,a,{2}\n1.5,?,{3}\n2.5,b,{4}\n3.5,a,{5}\n"
    )
    data = find_sources([path])[0].load(Options(drop_unlabelled=True))
    assert (data.y.tolist(), data.weights.tolist()) == (["a", "b", "a"], [2, 4, 5])


def test_targets_that_are_not_classes(noise):
    with pytest.raises(ValueError, match="only one class"):
        from_frame("d", noise, np.zeros(N))
    with pytest.raises(ValueError, match="does not look like classes"):
        from_frame("d", noise, noise["x0"])


IDENTIFIERS = {
    "row number": lambda rng: np.arange(N),
    "as floats": lambda rng: np.arange(N) + 1000.0,
    "shuffled": lambda rng: rng.permutation(N),
    "small gaps, shuffled": lambda rng: rng.permutation(5 * N)[:N],
    "wide gaps": lambda rng: rng.integers(1, 10_000, N).cumsum(),
    "a range for each class": lambda rng: np.arange(N) + 900_000 * SORTED,
    "restarts with the class": lambda rng: np.r_[np.arange(340), np.arange(60)],
    "text": lambda rng: [f"C-{i}" for i in range(N)],
}
MEASUREMENTS = {
    "fractions": lambda rng: np.sort(rng.uniform(size=N)),
    "cents": lambda rng: rng.integers(0, 10**8, N),
    "sorted cents": lambda rng: np.sort(rng.lognormal(15, 1, N).round()),
    "salary": lambda rng: rng.normal(50_000, 9000, N).round(),
    "sorted age": lambda rng: np.sort(rng.integers(18, 90, N)),
    "postcode": lambda rng: [f"Z{i}" for i in rng.integers(0, 150, N)],
}


@pytest.mark.parametrize("kind", IDENTIFIERS)
def test_identifiers_are_left_out_and_named(noise, rng, kind):
    data = from_frame("d", noise.assign(v=IDENTIFIERS[kind](rng)), SORTED)
    assert list(data.X) == list(noise)
    assert data.notes == ("Left out as identifiers: 'v'. To use one, name it in --keep or keep=.",)


@pytest.mark.parametrize("kind", MEASUREMENTS)
def test_measurements_stay(noise, rng, kind):
    assert "v" in from_frame("d", noise.assign(v=MEASUREMENTS[kind](rng)), SORTED).X


def test_names_tell_an_identifier_from_a_category(noise, rng):
    X = noise.assign(ClaimNo=rng.integers(0, 10**9, N), branch_id=rng.integers(0, 5, N))
    assert list(from_frame("d", X, SORTED).X) == [*noise, "branch_id"]


def test_a_lone_whole_number_column_stays(rng):
    age = rng.integers(18, 90, N)
    assert list(from_frame("d", pd.DataFrame({"age": age}), age > 80).X) == ["age"]


@pytest.mark.parametrize("name", ["patient", "PatientID", "id"])
def test_a_recurring_patient_groups_the_rows(noise, name):
    data = from_frame("d", noise.assign(**{name: np.arange(N) // 4}), SORTED)
    assert name not in data.X
    np.testing.assert_array_equal(data.groups, np.arange(N) // 4)


def together(groups, origins):
    return (pd.Series(groups).groupby(origins).nunique() == 1).all()


@pytest.mark.parametrize("copies", ["all", "minority", "one row", "one row often"])
@pytest.mark.parametrize("cells", ["continuous", "binary"])
@pytest.mark.parametrize("numbered", [False, True])
def test_copies_stay_together(noise, rng, copies, cells, numbered):
    n_columns = 11 if copies in ("all", "minority") else 40
    X = noise if cells == "continuous" else pd.DataFrame(rng.integers(0, 2, (N, n_columns)))
    extra = {
        "all": np.tile(np.arange(N), 2),
        "minority": np.tile(np.arange(340, N), 4),
        "one row": [399],
        "one row often": [399] * 100,
    }[copies]
    rows = rng.permutation(np.r_[np.arange(N), extra])
    X = X.iloc[rows].assign(id=np.arange(len(rows))) if numbered else X.iloc[rows]
    data = from_frame("d", X, SORTED[rows])
    assert together(data.groups, rows)
    assert len(set(data.groups)) > 0.8 * N


def test_copies_and_the_users_groups_merge(noise):
    rows = np.r_[np.arange(N), 0]
    wards = np.r_[np.arange(N) // 2, 7]
    data = from_frame("d", noise.iloc[rows], SORTED[rows], groups=wards)
    assert together(data.groups, rows)
    assert together(data.groups, wards)
    assert len(set(data.groups)) == N // 2 - 1


@pytest.mark.parametrize("n_columns", [1, 3, 7, 10, 14])
def test_rows_that_coincide_by_nature_keep_the_plain_folds(rng, n_columns):
    data = from_frame("d", rng.integers(0, 2, (N, n_columns)), SORTED)
    assert data.groups is None
    assert data.repeated_share > 0


def test_a_crowd_of_blank_records_is_no_copy(noise):
    X = noise.abs()
    X.iloc[:150] = 0
    data = from_frame("d", X, SORTED)
    assert data.groups is None
    assert data.repeated_share == pytest.approx(149 / N)


def test_a_bundled_set_keeps_the_plain_folds_but_its_double_does_not():
    X, y = keel.load("winequality-red-4")
    assert from_frame("mine", X, y).groups is None
    assert from_frame("mine", pd.concat([X, X]), pd.concat([y, y])).groups is not None


@pytest.mark.parametrize(
    "leak",
    [
        SORTED * 5 + np.random.default_rng(1).normal(size=N),
        np.where(SORTED, "closed", "open"),
        np.where(SORTED, np.random.default_rng(1).normal(size=N), np.nan),
        np.where(SORTED, 5, np.arange(N) % 2 * 9),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(noise, leak):
    (note,) = from_frame("d", noise.assign(refund=leak), SORTED).notes
    assert "almost perfectly (AUROC of 0.98 or more): 'refund'." in note


def test_group_and_time_columns_are_not_features(noise):
    days = pd.date_range("2024-01-01", periods=N)
    X = noise.assign(ward=["a", "A ", "b", "c"] * 100, day=days)
    data = from_frame("d", X, SORTED, groups="ward", time="day")
    assert list(data.X) == list(noise)
    assert data.groups[:4].tolist() == [0, 0, 1, 2]
    np.testing.assert_array_equal(data.time, days)


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"groups": [1, 2]}, "2 values for 400 rows"),
        ({"groups": [1, None] * 200}, "no group in data row 2"),
        ({"time": ["soon"] * N}, "numbers or dates"),
        ({"time": "when"}, "not a column"),
    ],
)
def test_bad_groups_and_times(noise, given, problem):
    with pytest.raises(ValueError, match=problem):
        from_frame("d", noise, SORTED, **given)


def test_columns_handed_over_as_labels_or_groups_are_not_features(noise):
    X = noise.assign(outcome=SORTED, ward=np.arange(N) % 8).set_axis(np.arange(N)[::-1])
    assert list(from_frame("d", X, X["outcome"], groups=X["ward"]).X) == list(noise)


def test_the_user_overrules_each_decision(noise, rng):
    X = noise.assign(row=np.arange(N), member=np.arange(N) // 4, ward=rng.integers(0, 9, N))
    data = from_frame("d", X, SORTED, keep=["row", "member"], drop="x0", categorical=["ward"])
    assert list(data.X) == ["x1", "x2", "x3", "row", "member", "ward"]
    assert data.X["ward"].dtype == "category"
    assert data.X["ward"].astype(int).equals(X["ward"])
    assert data.groups is None
    data = from_frame("d", X, SORTED, no_group=True)
    assert (list(data.X), data.groups) == ([*noise, "ward"], None)
    assert "row" in from_frame("d", X, SORTED, time="row", keep=["row"]).X
    assert "ward" not in from_frame("d", X, SORTED, groups="ward", drop=["ward"]).X


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"drop": ["x9"]}, "drop names 'x9', which is not among the features: 'x0'"),
        ({"drop": ["x0"], "keep": ["x0"]}, "'x0' is named in both drop and keep"),
        ({"drop": ["x0"], "categorical": ["x0"]}, "both drop and categorical"),
        ({"drop": ["x0", "x1", "x2", "x3"]}, "no column to learn from"),
    ],
)
def test_impossible_overrules(noise, given, problem):
    with pytest.raises(ValueError, match=problem):
        from_frame("d", noise, SORTED, **given)


def test_the_suites_keep_every_column_and_their_plain_folds():
    copied = 0
    for source in find_sources(["keel", "uci"]):
        data = source.load()
        assert data.X.dtypes.equals(keel.read(source.files[0])[0].dtypes), source.name
        assert data.groups is None, source.name
        copied += data.copies is not None and source.files[0].parent.name == "keel"
    assert copied == 28


def test_infinity_is_named(noise):
    noise.loc[4, "x2"] = np.inf
    with pytest.raises(ValueError, match="'x2' holds infinity in data row 5"):
        from_frame("d", noise, SORTED)
