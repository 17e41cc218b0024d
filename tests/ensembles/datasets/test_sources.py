import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import keel
from ensembles.datasets import Options, find_sources

HEAD = "@relation r\n@attribute a real\n@attribute c {p,n}\n@data\n"


def load(path, **options):
    (source,) = find_sources([path])
    return pickle.loads(pickle.dumps(source)).load(Options(**options))


def test_keel_is_the_same_with_or_without_its_folder(tmp_path, monkeypatch):
    found = []
    for folder in (Path(keel.__file__).parents[1], tmp_path):
        monkeypatch.chdir(folder)
        found.append([(s.name, s.files[0].resolve()) for s in find_sources(["keel/"])])
    assert found[0] == found[1] == [(name, keel.path(name).resolve()) for name in keel.names()]


def test_the_suites_keep_every_column_and_the_plain_folds():
    sources = find_sources(["keel", "uci"])
    assert len(sources) == 114
    for source in sources:
        data = source.load()
        assert data.groups is None
        pd.testing.assert_frame_equal(data.X, keel.read(source.files[0])[0])


def test_the_rarer_label_is_positive_whatever_it_is_called():
    assert load(keel.path("ecoli-0_vs_1")).positive == "negative"


@pytest.mark.parametrize("with_whole_file", [True, False])
def test_a_keel_download_is_one_data_set(tmp_path, with_whole_file):
    for fold in range(1, 6):
        (tmp_path / f"set-5-{fold}tra.dat").write_text(HEAD + "1.5,p\n2.5,n\n")
        (tmp_path / f"set-5-{fold}tst.dat").write_text(HEAD + "3.5,n\n")
    if with_whole_file:
        (tmp_path / "set.dat").write_text(HEAD + "1.5,p\n2.5,n\n3.5,n\n")
    data = load(tmp_path)
    assert (data.name, data.X["a"].tolist()) == ("set", [1.5, 2.5, 3.5])


def test_row_weights_are_kept(tmp_path):
    (tmp_path / "w.arff").write_text(HEAD + "1.5,p,{3}\n2.5,n\n")
    assert load(tmp_path / "w.arff").weights.tolist() == [3, 1]


def test_names_are_unique_and_stray_files_ignored(tmp_path):
    for name in ("a/x.csv", "a/x.arff", "a/~$x.xlsx", "a/._x.csv", "a/notes.md", "b/x.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    sources = find_sources([tmp_path / "a", tmp_path / "b", tmp_path / "b" / "x.csv"])
    assert [source.name for source in sources] == ["x.arff", "a-x.csv", "b-x.csv"]


def test_nothing_found(tmp_path):
    with pytest.raises(ValueError, match="holds no data files"):
        find_sources([tmp_path])
    with pytest.raises(FileNotFoundError, match="bundled suite"):
        find_sources([tmp_path / "kel"])


def test_options_name_columns(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(
        "Is Fraud,ward,day,x\n1,7,2024-01-02,.5\n0,8,2024-01-01,.1\n0,7,2024-01-03,.2\n"
    )
    data = load(path, target="is_fraud", group="ward", time="day")
    assert (list(data.X), data.positive, data.groups.tolist()) == (["x"], 1, [0, 1, 0])
    assert data.time.argsort().tolist() == [1, 0, 2]
    with pytest.raises(ValueError, match=r"t\.csv: there is no column 'y' among 'Is Fraud'"):
        load(path, target="y")


@pytest.mark.parametrize(
    ("file", "target", "shape", "positive"),
    [
        ("fraud_oracle.csv", "FraudFound_P", (15420, 31), 1),
        ("framingham.csv", "TenYearCHD", (4240, 15), 1),
        ("bank-full.csv", "y", (45211, 16), "yes"),
        ("mammography.csv", None, (11183, 6), 1),
        ("sick.arff", None, (3772, 29), "sick"),
        ("credit-g.arff", None, (1000, 20), "bad"),
    ],
)
def test_applied_sets(reference_data, file, target, shape, positive):
    data = load(reference_data / "applied" / file, target=target)
    assert (data.X.shape, data.positive, data.groups) == (shape, positive, None)


def test_the_original_uci_files_keep_the_plain_folds(reference_data):
    assert [s.load().groups for s in find_sources([reference_data / "uci"])] == [None] * 15


def test_the_bundled_uci_sets_differ_from_the_originals_only_as_documented(reference_data):
    for source in find_sources(["uci"]):
        ours = keel.parse(source.files[0]).frame
        theirs = keel.parse(reference_data / "uci" / f"{source.name}.arff").frame
        theirs = theirs.drop(columns="animal", errors="ignore")
        if source.name == "zoo":  # in another order, with numbers for levels
            counts = [
                sorted(each.value_counts()) for each in (ours.astype(str), theirs.astype(str))
            ]
            assert counts[0] == counts[1]
        elif source.name in ("autos", "lymph"):  # in another order
            assert sorted(ours.to_numpy().tolist()) == sorted(theirs.dropna().to_numpy().tolist())
        else:  # the same but for the names of levels
            for a, b in zip(ours, theirs, strict=True):
                np.testing.assert_array_equal(pd.factorize(ours[a])[0], pd.factorize(theirs[b])[0])
