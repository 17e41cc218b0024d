"""Linked sources are screened as single tables are."""

import numpy as np
import pandas as pd
import pytest

from ensembles import UBEATClassifier
from ensembles.__main__ import main
from ensembles.datasets import Options, find_sources, from_frame, read_table
from trees.logic import LogicalTreeClassifier, read_database

SPEC = """
examples = "stays"
target = "died"

[tables.stays]
file = "stays.csv"
key = "stay"
links = { who = "patients", ward = "wards" }

[tables.patients]
file = "patients.csv"
key = "who"

[tables.wards]
file = "wards.csv"
key = "ward"

[tables.doses]
file = "doses.csv"
links = { stay = "stays" }
"""
TIMED = SPEC.replace('key = "stay"', 'key = "stay"\ntime = "day"')


def hospital(n_patients=150, each=4, n_wards=12, by_patient=True):
    """The labels are noise, and the stays are in class order."""
    rng, n = np.random.default_rng(0), n_patients * each
    who = np.repeat(range(n_patients), each)
    died = (rng.random(n_patients) < 0.3)[who] if by_patient else rng.random(n) < 0.3
    stays = pd.DataFrame({"who": who, "died": died.astype(int)}).sort_values("died")
    stays = stays.assign(
        stay=range(n),
        ward=rng.integers(n_wards, size=n),
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=n), "D"),
        pulse=rng.normal(80, 9, n).round(2),
        grade=rng.integers(4, size=n),
    )
    patients = {"who": range(n_patients), "height": rng.normal(170, 9, n_patients).round(2)}
    doses = {"stay": np.repeat(range(n), 2), "mg": rng.normal(50, 9, 2 * n).round(2)}
    wards = {"ward": range(n_wards), "area": rng.normal(90, 9, n_wards).round(2)}
    others = {"patients": patients, "doses": doses, "wards": wards}
    return {"stays": stays} | {name: pd.DataFrame(columns) for name, columns in others.items()}


@pytest.fixture
def write(tmp_path):
    def write(tables, spec=SPEC):
        for name, frame in tables.items():
            frame.to_csv(tmp_path / f"{name}.csv", index=False)
        (tmp_path / "h.toml").write_text(spec)
        return tmp_path / "h.toml"

    return write


def load(path, **options):
    return find_sources([path])[0].load(Options(**options))


def shown(X):
    return {
        f"{name}.{column}" for name, table in X.store.tables.items() for column in table.columns
    }


def same_groups(groups, values):
    return (pd.factorize(groups)[0] == pd.factorize(values)[0]).all()


def forest(**params):
    member = LogicalTreeClassifier.for_ensemble()
    return UBEATClassifier(member, n_estimators=20, random_state=0, **params)


def test_row_numbers_are_left_out_and_a_leak_is_named(write):
    tables = hospital()
    tables["stays"] = tables["stays"].assign(line=range(600), morgue=tables["stays"]["died"])
    tables["doses"]["entry"] = range(1200)
    data = load(write(tables))
    assert not shown(data.X) & {"stays.line", "doses.entry"}
    assert {"stays.pulse", "doses.mg", "patients.height", "wards.area"} <= shown(data.X)
    assert all(name in " ".join(data.notes) for name in ("'line'", "'doses.entry'", "'morgue'"))
    kept = load(write(tables), keep=["line", "doses.entry"])
    model = forest().fit(kept.X, kept.y)  # which screens again
    assert "entry" in model.schemas_.by_table["doses"].names


def test_an_ensemble_scores_noise_as_noise(write):
    tables = hospital()
    tables["stays"]["line"], tables["doses"]["entry"] = range(600), range(1200)
    X, y = read_database(write(tables), read_table)
    before = shown(X)
    assert forest().fit(X, y).oob_score_ < 0.62
    assert shown(X) == before
    assert forest(screen=False).fit(X, y).oob_score_ > 0.9


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"by_patient": False},
        {"n_patients": 40, "each": 30},
        {"n_wards": 77},
        {"n_patients": 30},
    ],
    ids=str,
)
def test_a_patient_is_the_group_and_a_ward_is_not(write, layout):
    tables = hospital(**layout)
    assert same_groups(load(write(tables)).groups, tables["stays"]["who"])


@pytest.mark.parametrize("n_wards", [4, 12, 77])
def test_a_list_of_wards_is_no_group(write, n_wards):
    assert load(write(hospital(n_patients=600, each=1, n_wards=n_wards))).groups is None


@pytest.mark.parametrize("name", ["patient_id", "USUBJID"])
def test_an_undeclared_subject_is_grouped(write, name):
    tables = hospital()
    stays = tables["stays"].rename(columns={"who": name})
    data = load(write({"stays": stays}, SPEC[: SPEC.index("links")]))
    assert same_groups(data.groups, stays[name])


def test_declared_times_are_used_and_patients_return(write):
    tables = hospital()
    data = load(write(tables, TIMED))
    assert data.groups is None
    assert same_groups(data.time, tables["stays"]["day"])
    assert "stays.day" not in shown(data.X)
    assert same_groups(load(write(tables, TIMED), group="who").groups, tables["stays"]["who"])


def test_declared_times_that_cannot_order_the_splits_give_way(write, tmp_path, capsys):
    tables = hospital()
    tables["stays"]["day"] = np.sort(tables["stays"]["day"])  # so every death is late
    path, out = write(tables, TIMED), str(tmp_path / "model.zip")
    data = load(path)
    assert (data.time, "stays.day" in shown(data.X)) == (None, False)
    assert same_groups(data.groups, tables["stays"]["who"])
    assert forest().fit(*read_database(path, read_table)).notes_ == data.notes
    main(["fit", str(path), "--model", "ubeat-logical", "--jobs", "1", "--out", out])
    assert "ignore the declared time 'day'" in capsys.readouterr().out
    with pytest.raises(ValueError, match="two classes both earlier and later"):
        forest().fit(*read_database(path, read_table), time="day")


def test_a_parent_stays_whole_beside_the_users_groups(write):
    tables = hospital()
    tables["stays"]["room"] = np.arange(600) // 2
    stays, groups = tables["stays"], load(write(tables), group="room").groups
    for column in ("who", "room"):
        assert pd.Series(groups).groupby(stays[column].to_numpy()).nunique().max() == 1


@pytest.mark.parametrize("spec", [SPEC, TIMED], ids=["plain", "timed"])
def test_a_parents_trait_in_the_examples_table_stays(write, spec):
    tables = hospital()
    incomes = np.random.default_rng(0).lognormal(10, 0.5, 150).astype(int)
    tables["stays"]["income"] = incomes[tables["stays"]["who"]]
    assert "stays.income" in shown(load(write(tables, spec)).X)


def test_each_decision_can_be_overruled(write):
    tables = hospital()
    tables["patients"]["site"] = tables["patients"]["who"] % 5
    stays, path = tables["stays"], write(tables)
    assert load(path, no_group=True).groups is None
    assert same_groups(load(path, group="ward").groups, stays["ward"])
    by_site = load(path, group="patients.site")
    assert same_groups(by_site.groups, stays["who"] % 5)
    assert "patients.site" not in shown(by_site.X)
    timed = load(path, time="day")
    assert (timed.groups, "stays.day" in shown(timed.X)) == (None, False)
    assert not shown(load(path, drop=["pulse", "doses.mg"]).X) & {"stays.pulse", "doses.mg"}
    coded = load(path, categorical=["grade", "patients.site"]).X.store.tables
    assert coded["stays"].columns["grade"].kind == coded["patients"].columns["site"].kind == "text"
    other = load(path, target="grade")
    assert other.y.tolist() == stays["grade"].tolist()
    assert not shown(other.X) & {"stays.grade", "stays.died"}


def test_names_serve_in_python_too(write):
    tables = hospital()
    X, y = read_database(write(tables), read_table)
    assert same_groups(from_frame("h", X, y).groups, tables["stays"]["who"])
    data = from_frame("h", X, y, groups="ward", drop=["doses.mg"])
    assert same_groups(data.groups, tables["stays"]["ward"])
    assert "doses.mg" not in shown(data.X)
    assert "day" not in forest().fit(X, y, time="day").schemas_.by_table["stays"].names


def test_unlabelled_examples(write):
    tables = hospital()
    tables["stays"]["died"] = tables["stays"]["died"].where(tables["stays"]["stay"] >= 10)
    with pytest.raises(ValueError, match="--drop-unlabelled"):
        load(write(tables))
    assert load(write(tables), drop_unlabelled=True).X.keys.tolist() == list(range(10, 600))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"drop": ["mg"]}, r"doses\.mg"), ({"group": "doses.mg"}, "several values")],
)
def test_mistaken_names_are_explained(write, options, message):
    with pytest.raises(ValueError, match=message):
        load(write(hospital()), **options)


def test_a_dated_child_is_refused_however_the_examples_are_timed(write):
    tables = hospital()
    tables["doses"]["given"] = "2024-06-01"
    for spec, options in [(TIMED, {}), (TIMED + 'ignore = ["given"]', {}), (SPEC, {"time": "day"})]:
        with pytest.raises(ValueError, match="'doses' has dates in 'given'"):
            load(write(tables, spec), **options)
    assert len(load(write(tables, TIMED + "timeless = true")).y) == 600


def test_a_zone_in_one_file_only_is_refused(write):
    tables = hospital()
    tables["stays"]["day"] = tables["stays"]["day"].dt.tz_localize("Asia/Tokyo")
    tables["doses"]["given"] = "2024-06-01 10:00"
    with pytest.raises(ValueError, match="time zone"):
        load(write(tables, TIMED + 'time = "given"'))


@pytest.mark.parametrize("name", ["logical", "ubeat-logical"])
def test_predict_reads_linked_files_as_in_training(write, tmp_path, capsys, name):
    tables = hospital(by_patient=False)
    stays, doses = tables["stays"], tables["doses"]
    days = stays["day"].where(stays["stay"] < 300, pd.Timestamp("2024-02-03"))
    stays["day"] = days.dt.strftime("%d/%m/%Y")
    doses["given"] = np.where(doses["stay"] < 300, "31/01/2024", "02/02/2024")
    doses["route"] = np.where(stays["died"].to_numpy()[doses["stay"]], "vein", "mouth")
    doses["mg"] = doses["mg"].map("{} mg".format)
    stays["died"] = np.where(stays["stay"] % 7, stays["died"], 1 - stays["died"])
    # Without parents, a stay's risk does not depend on which other stays are in the file.
    own, children = TIMED[: TIMED.index("links")], TIMED[TIMED.index("[tables.doses]") :]
    spec, model = f'{own}{children}time = "given"', str(tmp_path / "model.zip")
    main(["fit", str(write(tables, spec)), "--model", name, "--out", model])

    def predict(**changed):
        capsys.readouterr()
        main(["predict", model, str(write(tables | changed, spec))])
        return capsys.readouterr()

    clean = predict().out.splitlines()
    late = doses[600:].assign(
        route=doses["route"].str.upper(), stay=doses["stay"].map("{:06}".format)
    )
    scored = predict(stays=stays[300:], doses=late.rename(columns={"route": "ROUTE"}))
    assert scored.out.splitlines()[1:] == clean[301:]
    assert "route" in predict(doses=doses.assign(route=["skin", *doses["route"][1:]])).err
    assert len(predict(stays=stays[:1], doses=doses[:0]).out.splitlines()) == 2
    with pytest.raises(ValueError, match=r"doses.*'mg'"):
        predict(doses=doses.assign(mg="3 lb"))
