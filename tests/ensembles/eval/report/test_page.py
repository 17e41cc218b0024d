import json
import re
from functools import partial

import pandas as pd
import pytest

import ensembles.eval
from ensembles.datasets import Dataset
from ensembles.eval.report import plots
from tests.ensembles.eval.samples import LDA, NB, FailsWithFirstRow, table, write_table

compare = partial(ensembles.eval.compare, n_jobs=0, cv=2)


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(plots, "draw_all", lambda result: ())


def test_names_stay_text_in_every_output(tmp_path):
    names = ["=1+1", r"<script>x</script>$\oops$_50%"]
    sets = [Dataset(name, *table(seed=i), "cancer") for i, name in enumerate(names)]
    compare(sets, models={"<b>": NB, "_$^$": LDA}, out=tmp_path, command="run <it>")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;script&gt;x" in page
    assert not re.search(r"<script|<b>|<it>|(src|href)=\"(?!data:|#)", page)
    assert page.count("data:image/png") == len(list(tmp_path.glob("plots/*.pdf"))) == 8 + 2 * 3
    assert "'=1+1" in pd.read_csv(tmp_path / "scores.csv")["dataset"].tolist()
    latex = (tmp_path / "tables" / "per-dataset.tex").read_text("utf-8")
    latex = latex.replace(r"\allowbreak{}", "")
    assert r"\$\textbackslash{}oops\$\_50\%" in latex
    assert r"\textless{}b\textgreater{}" in latex


def test_a_run_with_no_score_still_reports(tmp_path):
    result = compare(*table(), models=[FailsWithFirstRow()], out=tmp_path)
    assert "no luck" in (tmp_path / "report.html").read_text("utf-8")
    assert str(result) == "No model has a score on every fold."


@pytest.mark.usefixtures("no_plots")
def test_no_run_replaces_anothers_results(tmp_path):
    run = partial(compare, write_table(tmp_path / "t.csv"), target="outcome", out=tmp_path / "out")
    scores = tmp_path / "out" / "scores.csv"
    run(models=NB)
    first = scores.read_bytes()
    run(models=NB)
    assert scores.read_bytes() == first
    with pytest.raises(ValueError, match=r"another run's results \(seed was 0\)"):
        run(models=NB, seed=1)
    run(models=LDA)
    assert (tmp_path / "out" / "earlier" / "1" / "scores.csv").read_bytes() == first
    assert set(pd.read_csv(scores)["model"]) == {LDA}


def test_a_folder_with_other_files_or_a_newer_format_is_left_alone(tmp_path):
    (tmp_path / "summary.csv").write_text("published")
    with pytest.raises(ValueError, match=r"already holds summary\.csv"):
        compare(*table(), models=NB, out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["summary.csv"]
    (tmp_path / "run.json").write_text(json.dumps({"format": 3, "study": {}}))
    with pytest.raises(ValueError, match="results format 3"):
        compare(*table(), models=NB, out=tmp_path)


@pytest.mark.usefixtures("no_plots")
def test_the_default_folder_is_the_same_for_the_same_study_only(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = partial(compare, write_table(tmp_path / "t.csv"), target="outcome", models=NB, out=True)
    assert run().folder == run().folder != run(seed=1).folder
    assert run().folder.parent.name == "results"
