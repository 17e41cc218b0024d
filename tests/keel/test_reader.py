from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import arff

import keel

HEAD = "@relation r\n@attribute a real\n@attribute b {x,y}\n@attribute c {p,n}\n@data\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "file.dat"
        path.write_bytes(text.encode(encoding))
        return path

    return save


def test_every_bundled_set_has_two_classes_and_all_its_rows():
    assert len(keel.names()) == 100
    for name in keel.names():
        X, y = keel.load(name)
        lines = keel.path(name).read_text().splitlines()
        assert len(X) == len(y) == sum(bool(s.strip()) and s[0] != "@" for s in lines)
        assert set(y) == {"positive", "negative"}


def test_unknown_name():
    with pytest.raises(ValueError, match=r"keel\.names"):
        keel.load("../yeast4")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_keel_dialect(saved, ending, encoding):
    text = (
        "@relation r\n@attribute a1 real[0,1]\n@attribute a2{3,1,unused}\n"
        "@attribute Class {positive, négative}\n\n@data\n"
        ".5, 1,   positive  \n\n5.0E-4,<null>,négative\n7,3,négative\n?,?,positive"
    )
    X, y = keel.read(saved(text.replace("\n", ending), encoding))
    np.testing.assert_array_equal(X["a1"], [0.5, 0.0005, 7, np.nan])
    assert X["a2"].cat.categories.tolist() == ["3", "1", "unused"]
    assert X["a2"].cat.codes.tolist() == [1, -1, 0, -1]
    assert y.tolist() == ["positive", "négative", "négative", "positive"]


@pytest.mark.parametrize(
    ("roles", "inputs", "target"),
    [
        ("", ["a", "b"], "c"),
        ("@inputs a, c\n@outputs b\n", ["a", "c"], "b"),
        ("@output b\n", ["a", "c"], "b"),
        ("@input a,c\n", ["a", "c"], "b"),
        ("@INPUTS a\n@OUTPUTS c\n", ["a"], "c"),
    ],
)
def test_roles(saved, roles, inputs, target):
    X, y = keel.read(saved(HEAD.replace("@data", roles + "@data") + "1,x,p"))
    assert (list(X), y.name) == (inputs, target)


def test_arff_dialect(saved):
    X, y = keel.read(
        saved(
            "% about\n@RELATION 'a b'\n@ATTRIBUTE 'the count' INTEGER [0,9] % it's whole\n"
            '@attribute text string\n@attribute day date "dd/MM/yyyy HH:mm"\n'
            "@attribute iso date\n@attribute c {'a, b', \"5%\", '?'}\n@DATA\n"
            "1.7, 'it\\'s, {1}', '31/01/2024 08:30', 2024-01-31T08:30:00, 'a, b' % one\n"
            "2, O'Brien, ?, ?, \"5%\" % it's two\n"
            "3\t''\t?\t?\t'?'\n"
        )
    )
    assert X["the count"].tolist() == [1.7, 2, 3]
    assert X["text"].tolist() == ["it's, {1}", "O'Brien", ""]
    assert X["day"][0] == X["iso"][0] == pd.Timestamp("2024-01-31 08:30")
    assert X["day"].isna().tolist() == [False, True, True]
    assert y.tolist() == ["a, b", "5%", "?"]


@pytest.mark.parametrize(
    ("declared", "cells"),
    [("", ["1500-02-03", "9999-12-31"]), ("dd/MM/yyyy", ["03/02/1500", "31/12/9999"])],
)
def test_dates_of_any_year(saved, declared, cells):
    rows = "".join(f"{cell},p\n" for cell in [*cells, "?"])
    X, _ = keel.read(saved(f"@attribute day date {declared}\n@attribute c {{p}}\n@data\n{rows}"))
    assert X["day"][:2].tolist() == [pd.Timestamp("1500-02-03"), pd.Timestamp("9999-12-31")]
    assert X["day"].isna().tolist() == [False, False, True]


def test_sparse_rows_and_weights(saved):
    path = saved(HEAD + "{0 2.5, 2 'n'}, {3}\n{}\n{1 ?} {0}\n1,y,n,{0.5}\n{1 y}")
    relation = keel.parse(path)
    assert relation.frame["a"].tolist() == [2.5, 0, 0, 1, 0]
    assert relation.frame["b"].cat.codes.tolist() == [0, 0, -1, 1, 1]
    assert relation.frame["c"].tolist() == ["n", "p", "p", "n", "p"]
    assert relation.weights.tolist() == [3, 1, 0, 0.5, 1]
    with pytest.warns(UserWarning, match="row weights"):
        keel.read(path)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("1,x", "2 values where 3"),
        ("1,x,p,p", "4 values where 3"),
        ("1,z,p", "'z' is not a declared level"),
        ("one,x,p", "'one' is not a finite number"),
        ("1_0,x,p", "'1_0' is not a finite number"),
        ("1e999,x,p", "'1e999' is not a finite number"),
        ("1,'x,p", "a quote is not closed"),
        ("{3 1}", "index 3"),
        ("{0 1, 0 2}", "index 0"),
        ("{0 1", "a sparse row must end"),
        ("1,x,p,{-1}", "the row weight '-1'"),
    ],
)
def test_a_bad_row_is_named_with_file_and_line(saved, row, problem):
    with pytest.raises(keel.FormatError, match=rf"file\.dat, line 9: {problem}"):
        keel.read(saved(HEAD + f"1,x,p\n% comment\n\n{row}\n2,y,n\n"))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "line 1: the file ends before @data"),
        ("a,b\n1,2", "line 1: expected @relation"),
        ("@data\n", "line 1: no attribute"),
        ("@attribute a real\n@attribute a real", "line 2: attribute 'a' is declared twice"),
        ("@attribute a relational", "line 1: attribute 'a' has the type 'relational'"),
        ("@attribute a real\n@outputs b", "line 2: 'b' is not a declared attribute"),
    ],
)
def test_a_bad_header(saved, text, problem):
    with pytest.raises(keel.FormatError, match=problem):
        keel.read(saved(text))


def test_a_sparse_file_that_would_explode_is_refused(saved):
    header = "".join(f"@attribute a{j} real\n" for j in range(10_000))
    with pytest.raises(keel.FormatError, match="limit of 200,000,000 cells"):
        keel.read(saved(header + "@data\n" + "{}\n" * 30_000))


def test_blocks_join_up(monkeypatch):
    whole, _ = keel.load("abalone19")
    monkeypatch.setattr(keel.reader, "_CELLS_AT_ONCE", 1)
    pd.testing.assert_frame_equal(keel.load("abalone19")[0], whole)


@pytest.mark.parametrize("name", ["diabetes", "ionosphere", "labor", "vote", "breast-cancer"])
def test_agrees_with_scipy(name):
    path = Path(keel.__file__).parents[1] / "ensembles" / "datasets" / "uci" / f"{name}.arff"
    theirs, _ = arff.loadarff(path)
    ours = keel.parse(path).frame
    assert list(ours) == list(theirs.dtype.names)
    for column in ours:
        if ours[column].dtype == "category":
            cells = ours[column].astype(object).fillna("?").tolist()
            assert cells == [cell.decode() for cell in theirs[column]]
        else:
            np.testing.assert_array_equal(ours[column], theirs[column])
