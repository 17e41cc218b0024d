import numpy as np
import pandas as pd
import pytest

from trees.data.screening import Overrules, screen_table

NUMBERINGS = {
    "from one": lambda n, rng: np.arange(n) + 1,
    "text": lambda n, rng: np.array([f"STUDY-01-{i:04}" for i in range(n)], dtype=object),
    "seven digits": lambda n, rng: rng.choice(9 * 10**6, n, replace=False) + 10**6,
    "card numbers": lambda n, rng: rng.integers(4 * 10**15, 5 * 10**15, n),
    "too long for floats": lambda n, rng: np.arange(n) + 4 * 10**18,
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noise(rng, n_rows, **columns):
    return pd.DataFrame(rng.normal(size=(n_rows, 3))).add_prefix("x").assign(**columns)


def screen(X, y, groups=None, timed=False, **overrules):
    return screen_table(X, np.asarray(y, dtype=int), groups, timed, Overrules(**overrules))


def left_out(found):
    return [each.name for each in found.left_out]


def same_groups(first, second):
    return np.array_equal(pd.factorize(first)[0], pd.factorize(second)[0])


@pytest.fixture
def visits(rng):
    """Each row's patient, and a label that is noise but constant within a patient."""
    patient = rng.permutation(np.repeat(np.arange(300), 4))
    return patient, (rng.random(300) < 0.2)[patient]


@pytest.mark.parametrize("numbering", NUMBERINGS)
@pytest.mark.parametrize(("n_subjects", "n_rows"), [(40, 30), (300, 4), (3000, 2), (500, 25)])
@pytest.mark.parametrize("in_class_order", [False, True])
def test_a_subject_is_grouped_whatever_its_name(rng, numbering, n_subjects, n_rows, in_class_order):
    subject = np.repeat(np.arange(n_subjects), rng.integers(n_rows - 1, n_rows + 2, n_subjects))
    ill = np.arange(n_subjects) < n_subjects / 5
    y = (ill if in_class_order else rng.permutation(ill))[subject]
    found = screen(noise(rng, len(y), v=NUMBERINGS[numbering](n_subjects, rng)[subject]), y)
    assert left_out(found) == ["v"]
    assert same_groups(found.groups, subject)
    assert "--no-group or no_group=True" in found.notes[1]


def test_a_subject_whose_label_varies_is_known_by_its_traits(rng, visits):
    patient, _ = visits
    sex, age = rng.choice(["f", "m"], 300)[patient], rng.integers(20, 90, 300)[patient]
    found = screen(noise(rng, 1200, v=patient, sex=sex, age=age), rng.random(1200) < 0.2)
    assert (left_out(found), found.categorical) == (["v"], ())
    assert same_groups(found.groups, patient)


def test_what_is_constant_within_a_subject_stays(rng, visits):
    patient, y = visits
    traits = {"income": rng.integers(20_000, 90_000, 300), "job": rng.choice(list("abcdefg"), 300)}
    X = noise(rng, 1200, **{name: each[patient] for name, each in traits.items()}, v=patient)
    found = screen(X.assign(alias=[f"n{i}" for i in patient]), y)
    assert (left_out(found), found.categorical) == (["v", "alias"], ())


def test_a_visit_before_the_patient(rng, visits):
    patient, y = visits
    found = screen(noise(rng, 1200, visit_id=np.r_[0, np.arange(1199)], patient_id=patient), y)
    assert left_out(found) == ["visit_id", "patient_id"]
    assert same_groups(found.groups, patient)


def test_an_id_that_seldom_recurs_is_no_feature(rng):
    claim = np.r_[np.arange(500), np.arange(100)]
    found = screen(noise(rng, 600, claim_id=claim), rng.random(600) < 0.2)
    assert left_out(found) == ["claim_id"]
    assert same_groups(found.groups, claim)


def test_nested_subjects_are_grouped_by_the_wider(rng, visits):
    patient, y = visits
    rows = np.repeat(np.arange(1200), 3)
    found = screen(noise(rng, 3600, stay=rows, v=patient[rows]), y[rows])
    assert left_out(found) == ["stay", "v"]
    assert same_groups(found.groups, patient[rows])


def test_crossed_subjects_do_not_collapse(rng, visits):
    patient, y = visits
    found = screen(noise(rng, 1200, patient=patient, user=rng.integers(0, 600, 1200)), y)
    assert same_groups(found.groups, patient)
    assert "'user' look like one subject's, but too few groups" in found.notes[-1]


def test_guests_stand_alone(rng, visits):
    patient, y = visits
    guest = patient < 100
    X = noise(rng, 1200, v=np.where(guest, "guest", [f"u{i}x" for i in patient]))
    found = screen(X, y)
    assert same_groups(found.groups, np.where(guest, -1 - np.arange(1200), patient))


def test_the_users_groups(rng, visits):
    patient, y = visits
    X = noise(rng, 1200, v=patient)
    covering = screen(X, y, groups=patient % 4)
    assert (left_out(covering), len(covering.notes)) == (["v"], 1)
    assert same_groups(covering.groups, patient % 4)
    finer = pd.factorize(patient * 2 + np.arange(1200) % 2)[0]
    assert same_groups(screen(X, y, groups=finer).groups, patient)
    crossing = screen(X, y, groups=np.arange(1200) % 4)
    assert same_groups(crossing.groups, np.arange(1200) % 4)
    assert "may flatter" in crossing.notes[-1]


def test_a_dropped_subject_still_groups(rng, visits):
    patient, y = visits
    found = screen(noise(rng, 1200, v=patient), y, drop=("v",))
    assert [each.role for each in found.left_out] == ["dropped"]
    assert same_groups(found.groups, patient)


def test_with_time_returning_subjects_train(rng, visits):
    patient, y = visits
    found = screen(noise(rng, 1200, v=patient), y, timed=True)
    assert (left_out(found), found.groups) == (["v"], None)
    assert "All earlier rows train" in found.notes[1]


@pytest.mark.parametrize("n_shops", [60, 2000])
@pytest.mark.parametrize("numbering", ["from one", "text", "seven digits"])
def test_a_shop_stays_and_is_a_category(rng, n_shops, numbering):
    shop = rng.integers(0, n_shops, 20_000)
    y = rng.random(20_000) < rng.beta(1, 9, n_shops)[shop]
    district = rng.integers(0, 12, n_shops)[shop]
    codes = NUMBERINGS[numbering](n_shops, rng)[shop]
    found = screen(noise(rng, 20_000, v=codes, district=district, region=district // 4), y)
    assert (found.left_out, found.groups) == ((), None)
    assert found.categorical == (() if numbering == "text" else ("v",))


@pytest.mark.parametrize("prevalence", [0.02, 0.3])
@pytest.mark.parametrize("n_rows", [300, 10_000])
@pytest.mark.parametrize("spread", ["even", "bell", "skewed"])
def test_a_measurement_that_settles_the_label_stays(rng, prevalence, n_rows, spread):
    v = {
        "even": rng.integers(18, 90, n_rows),
        "bell": rng.normal(120, 15, n_rows).round(),
        "skewed": rng.lognormal(4, 1, n_rows).round(),
    }[spread]
    X = noise(rng, n_rows, v=v, commission=0.03 * v, band=v // 10, high=v > np.median(v))
    found = screen(X, v >= np.quantile(v, 1 - prevalence))
    assert (found.left_out, found.categorical, found.groups) == ((), (), None)


def test_a_rare_label_is_constant_in_most_values_by_chance(rng):
    X = noise(rng, 5000, v=[f"k{i}x" for i in rng.integers(0, 1500, 5000)])
    assert screen(X, rng.random(5000) < 0.005).notes == ()


def test_amounts_and_times_written_as_text_are_no_identifiers(rng):
    times = pd.date_range("2024-01-01", periods=200, freq="37min")
    X = noise(rng, 200, at=times.strftime("%Y-%m-%dT%H:%M:%S"), day=times)
    X = X.assign(mass=[f"{each:.3f} kg" for each in np.sort(rng.uniform(5, 90, 200))])
    assert screen(X, np.arange(200) < 50).left_out == ()


def test_a_table_of_identifiers_alone_keeps_them():
    found = screen(np.arange(40.0)[:, None], np.arange(40) % 2)
    assert found.left_out == ()
    assert "no other column: 'x0'" in found.notes[0]


@pytest.mark.parametrize("seed", range(60))
def test_odd_tables_are_screened_without_error_or_change(seed):
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([2, 3, 10, 50, 400])
    some = rng.integers(0, rng.choice([1, 2, 8, 40, 400]), n_rows)
    columns = {
        "id": some,
        "patient": np.where(rng.random(n_rows) < 0.6, np.nan, some),
        "empty": np.full(n_rows, np.nan),
        "text": [f"k{i}x" for i in some],
        "vast": some * 1e300,
        "negative": -some,
        "nullable": pd.array(some, dtype="Int64"),
        "row": np.arange(n_rows),
    }
    X = pd.DataFrame(columns).sample(rng.integers(1, 9), axis=1, random_state=seed)
    y = np.r_[0, 1, (some[2:] * 7 % 11) % rng.integers(2, 4)]
    y, before = pd.factorize(y)[0], X.copy()
    with np.errstate(all="raise", under="ignore"):
        found = screen(X, y)
    assert len(found.left_out) < X.shape[1]
    assert found.notes == screen(X, y).notes
    assert X.equals(before)
