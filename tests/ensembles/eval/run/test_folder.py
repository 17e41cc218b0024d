"""Which results folder belongs to which study."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from ensembles.eval import compare
from tests.ensembles.eval.samples import NB, write_table


def run(**options):
    return compare("ward.csv", models=NB, cv=2, n_jobs=0, verbose=True, **options)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr("ensembles.eval.comparing.write_outputs", lambda *arguments: None)
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    write_table("ward.csv")
    return tmp_path / "here"


@pytest.mark.parametrize("out", [True, "mine"])
@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_folder_moved_with_its_data_resumes(project, monkeypatch, capsys, out, move):
    first = run(out=out)
    monkeypatch.chdir(project.parent)
    monkeypatch.chdir(move(project, project.with_name("there")))
    assert run(out=out).folder == first.folder
    assert "2 folds are stored, 0 to compute" in capsys.readouterr().out


def test_a_moved_folder_of_the_first_release_is_the_same_study(project):
    folder = Path("results", "ward-0a1b2c3d")
    folder.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("v1-run.json"), folder / "run.json")
    assert run(out=True).folder == folder
    assert json.loads((folder / "run.json").read_text())["format"] == 2


@pytest.mark.parametrize("version", [1, 2])
def test_a_folder_of_each_format_opens_and_loses_nothing(project, version):
    """The samples are what ``run(out="mine")`` wrote, without the page and the plots."""
    shutil.unpack_archive(Path(__file__).with_name(f"v{version}-results.zip"), "mine")

    def stored():
        with closing(sqlite3.connect("mine/folds.sqlite")) as connection:
            return set(connection.execute("SELECT key, figures, curves FROM folds"))

    folds = stored()
    files = {path: path.read_bytes() for path in Path("mine").rglob("*.csv")}
    result = run(out="mine", metric="brier")
    before = pd.read_csv("mine/earlier/1/scores.csv")
    assert result.scores["auroc"].tolist() == pytest.approx(before["auroc"].tolist())
    assert len(result.predictions) == 120
    assert len(folds) == 2
    assert folds <= stored()
    for path, content in files.items():
        assert Path("mine/earlier/1", path.relative_to("mine")).read_bytes() == content
    assert json.loads(Path("mine/earlier/1/run.json").read_text())["format"] == version


def test_another_file_of_the_same_name_is_another_study(project):
    run(out="mine")
    Path("2024").mkdir()
    with pytest.raises(ValueError, match="another run's results"):
        compare(write_table("2024/ward.csv", 1), models=NB, cv=2, n_jobs=0, out="mine")


def test_overruling_the_screening_makes_another_study(project):
    assert run(out="mine", drop="a").datasets["columns"].tolist() == [2]
    with pytest.raises(ValueError, match=r"drop was \['a'\]"):
        run(out="mine")
