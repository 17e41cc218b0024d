"""The scripts behind reports/, on made-up data."""

from functools import partial

import pytest

from ensembles.datasets import Dataset
from ensembles.eval import compare
from reports import publishing
from tests.ensembles.eval.samples import NB, FailsWithFirstRow, table

SETS = [Dataset(f"s{seed}", *table(seed=seed), "cancer") for seed in range(8)]


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "HERE", tmp_path)
    monkeypatch.setattr(publishing, "WORK", tmp_path / "work")
    monkeypatch.setattr(publishing, "compare", partial(compare, n_jobs=0, cv=2))
    return publishing.Report("demo", None)


def test_a_page_holds_verdicts_from_the_numbers_and_the_notes(report, tmp_path):
    result = report.compare(SETS, {"nb": NB, "same": NB, "dummy": "sklearn.dummy:DummyClassifier"})
    tests = publishing.contrasts(result, [("nb", "dummy"), ("dummy", "nb"), ("nb", "same")])
    assert tests["verdict"].tolist() == ["better", "worse", "no significant difference"]
    assert tests["corrected p"][0] == pytest.approx(3 * 2 / 2**8)
    report.table(tests)
    report.csv("auroc", result.means())
    report.plots(result, "time")
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo" / "notes.md").write_text("A remark.")
    folder = report.publish()
    page = (folder / "README.md").read_text("utf-8")
    assert all(part in page for part in ("| nb | dummy |", "A remark.", "python -m reports.demo"))
    assert {"auroc.csv", "time.png", "time.pdf"} < {path.name for path in folder.iterdir()}


def test_a_failed_fold_stops_the_report(report):
    with pytest.raises(ValueError, match="Nothing is published"):
        report.compare(SETS[:1], [FailsWithFirstRow()])
