"""Keys and links that span several columns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensembles.datasets import read_table
from tests.trees.logic.helpers import assert_prolog_agrees, needs_prolog
from trees.data.screening import Overrules
from trees.logic import Examples, LogicalTreeClassifier, read_database

PAIR = ("patient", "visit")
LAYOUT = """
examples = "visits"
target = "ill"
[tables.visits]
file = "visits.csv"
key = ["patient", "visit"]
time = "visit"
[tables.labs]
file = "labs.csv"
time = "visit"
links = { "patient+visit" = "visits" }
"""


def clinic(n_patients=40):
    """A visit is ill if one of its own results is high."""
    rng = np.random.default_rng(0)
    patients = np.repeat([f"P{i}" for i in range(n_patients)], 3)
    visits = pd.DataFrame({"patient": patients, "visit": [1, 2, 3] * n_patients})
    labs = pd.concat([visits, visits], ignore_index=True)
    labs["result"] = rng.choice([1.0, 2.0, 9.0], len(labs), p=[0.4, 0.4, 0.2])
    visits["ill"] = (labs["result"].to_numpy().reshape(2, -1) > 5).any(axis=0)
    return visits, labs


def link(visits, labs, key=PAIR, by=PAIR, **options):
    return Examples.from_frames(
        {"visits": visits, "labs": labs},
        examples="visits",
        target="ill" if "ill" in visits else None,
        keys={"visits": key},
        links={"labs": {by: "visits"}},
        **options,
    )


def parents(X):
    (key,) = X.store.links.values()
    return key.parents.tolist()


def test_a_tree_follows_the_link_and_names_rows_by_their_keys():
    visits, labs = clinic()
    X = link(visits, labs, key=list(PAIR))
    model = LogicalTreeClassifier().fit(X, visits["ill"])
    assert model.to_text().startswith("B in labs of A (patient+visit) and B.result > 5.5 ?")
    assert model.score(X, visits["ill"]) == 1
    assert X[[4, 0]].keys.tolist() == [("P1", 2), ("P0", 1)]
    assert model.justify(X[4])[0].witnesses["A"] == ("visits", ("P1", 2))
    assert [list(table.columns) for table in X.store.tables.values()] == [[], ["result"]]


@needs_prolog
def test_prolog_agrees(tmp_path):
    visits, labs = clinic()
    X = link(visits, labs)
    assert_prolog_agrees(tmp_path, LogicalTreeClassifier().fit(X, visits["ill"]), X)


@given(
    st.sets(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1),
    st.lists(st.tuples(st.none() | st.integers(0, 4), st.none() | st.integers(0, 12))),
    st.sampled_from([int, float, "{:03}".format, " {}.0".format]),
)
def test_links_are_those_of_a_plain_look_up_however_they_are_spelt(known, wanted, spell):
    known = sorted(known)
    wanted = [known[0], *wanted]
    visits = pd.DataFrame([(f"AC{p}", v) for p, v in known], columns=PAIR)
    written = [(p if p is None else f"ac{p}", v if v is None else spell(v)) for p, v in wanted]
    expected = [known.index(pair) if pair in known else -1 for pair in wanted]
    assert parents(link(visits, pd.DataFrame(written, columns=PAIR))) == expected


def test_parts_pair_up_by_name_or_else_in_order():
    visits = pd.DataFrame({"patient": [1, 2], "visit": [2, 1]})
    assert parents(link(visits, visits, by=PAIR[::-1])) == [0, 1]
    assert parents(link(visits, visits.set_axis(["a", "b"], axis=1), by=("b", "a"))) == [1, 0]


def test_a_spelling_is_unclear_only_if_the_whole_key_is():
    visits = pd.DataFrame({"patient": [1, 2, 2], "visit": ["ab", "AB", "Ab"]})
    assert parents(link(visits, pd.DataFrame({"patient": [1], "visit": ["AB"]}))) == [0]
    with pytest.raises(ValueError, match=r"\(2, 'ab'\) could mean any of \[\(2, 'AB'\), \(2, 'Ab"):
        link(visits, pd.DataFrame({"patient": [2], "visit": ["ab"]}))


def test_a_part_may_be_a_link_of_its_own_and_the_time():
    days = ["2024-01-13", "2024-02-14", "2024-01-13"]
    visits = pd.DataFrame({"patient": [1, 1, 2], "day": pd.to_datetime(days)})
    labs = pd.DataFrame({"patient": [2, 1, 1], "day": [days[0], days[1], None]})
    X = Examples.from_frames(
        {"visits": visits, "labs": labs, "patients": pd.DataFrame({"patient": [2, 1]})},
        examples="visits",
        target=None,
        keys={"visits": ("patient", "day"), "patients": "patient"},
        links={"labs": {("patient", "day"): "visits", "patient": "patients"}},
        times={"visits": "day", "labs": "day"},
    )
    found = {name: key.parents.tolist() for (_, name), key in X.store.links.items()}
    assert found == {"patient+day": [2, 1, -1], "patient": [0, 1, 1]}
    assert X.times[0] == X.times[2] < X.times[1]
    assert "1 of the 3 rows of 'labs' have no 'patient+day'" in X.notes[0]


def test_screening_keeps_together_a_patient_who_is_only_part_of_the_key():
    visits, labs = clinic(120)
    X, found = link(visits, labs).screened(visits["ill"].to_numpy(int), None, False, Overrules())
    assert pd.factorize(found.groups)[0].tolist() == pd.factorize(visits["patient"])[0].tolist()
    assert not X.store.tables["visits"].columns


def test_the_examples_own_link_can_be_named_as_a_column():
    visits, labs = clinic(2)
    X = Examples.from_frames(
        {"visits": visits, "labs": labs.assign(visit=labs["visit"].mask(labs.index == 1))},
        examples="labs",
        target=None,
        keys={"visits": PAIR},
        links={"labs": {PAIR: "visits"}},
    )
    assert X[:3].column("patient+visit").fillna("gap").tolist() == ["P0+1", "gap", "P0+3"]
    assert list(X.store.tables["labs"].columns) == ["result"]


@pytest.mark.parametrize(
    ("key", "by", "message"),
    [
        (PAIR, "patient", "a column for each column of the key of 'visits', which is 'patient.v"),
        ("patient", PAIR, "a column for each column"),
        ((), PAIR, "must be a column, or a list of different columns"),
        (("visit", "visit"), PAIR, "different columns"),
        (set(PAIR), PAIR, "a list of"),
        (("patient", "day"), PAIR, "has no column 'day'"),
        (("patient", "ill"), PAIR, "cannot also be a key"),
        (PAIR, ("result", "visit"), r"No row of labs.result\+visit matches"),
    ],
)
def test_faulty_declarations(key, by, message):
    with pytest.raises(ValueError, match=message):
        link(*clinic(), key=key, by=by)


def test_a_key_must_be_whole_and_unique():
    visits, labs = clinic()
    with pytest.raises(ValueError, match=r"'patient\+visit' of 'visits' holds \('P0', 1\) more"):
        link(pd.concat([visits, visits[:1]]), labs)
    with pytest.raises(ValueError, match="is missing in some rows"):
        link(visits.assign(visit=visits["visit"].mask(visits.index == 5)), labs)


def test_toml(tmp_path):
    visits, labs = clinic()
    visits.to_csv(tmp_path / "visits.csv", index=False)
    labs.rename(columns=str.upper).to_csv(tmp_path / "labs.csv", index=False)
    (tmp_path / "clinic.toml").write_text(LAYOUT)
    X, _ = read_database(tmp_path / "clinic.toml", read_table)
    assert parents(X) == [*range(len(visits))] * 2
    assert X.times.tolist() == visits["visit"].tolist()
    (tmp_path / "labs.csv").write_text("patient,visit,result\n")
    assert parents(read_database(tmp_path / "clinic.toml", read_table)[0]) == []
    (tmp_path / "clinic.toml").write_text(LAYOUT.replace('"visit"]', "2]"))
    with pytest.raises(ValueError, match="must hold names"):
        read_database(tmp_path / "clinic.toml", read_table)
