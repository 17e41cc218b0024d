"""What the report scripts share: one store of folds, Markdown tables, verdicts and the page."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from ensembles.datasets import Dataset, find_sources
from ensembles.datasets.output import write_csv
from ensembles.eval import compare
from ensembles.eval.metrics.names import direction
from ensembles.eval.report import statistics, tables
from ensembles.eval.report.comparison import Comparison
from ensembles.eval.report.page import hardware
from ensembles.eval.report.plots import draw_all
from ensembles.files import atomic_write
from ensembles.shell.errors import run_command

HERE = Path(__file__).parent
WORK = HERE.parent / "results" / "reports"
FOLD = ["dataset", "model", "repeat", "fold"]


class Report:
    """A page of ``reports/NAME/`` in the making. No file is written until all of it is computed."""

    def __init__(self, name: str, sets: int | None) -> None:
        self.name, self._sets = name, sets
        self._blocks: list[str] = []
        self._frames: dict[str, pd.DataFrame] = {}
        self._images: dict[str, bytes] = {}
        self._versions: dict[str, str] = {}
        self._needs_data = False

    def data(self, name: str) -> Path:
        """Return a path in the folder of reference data."""
        if not (folder := os.environ.get("ROOTGUIDED_DATA")):
            raise ValueError("Set ROOTGUIDED_DATA to the folder of reference data.")
        self._needs_data = True
        return Path(folder, name)

    def suite(self, source: str | Path) -> list[Dataset]:
        """Return the data sets of a folder or a bundled suite."""
        return self.some([each.load() for each in find_sources([source])])

    def some(self, datasets: list[Dataset]) -> list[Dataset]:
        """Return all of the data sets or, in a trial, the smallest few."""
        if self._sets is None:
            return datasets
        return sorted(datasets, key=lambda each: len(each.y))[: self._sets]

    def compare(self, datasets: list[Dataset], models: Any, **settings: Any) -> Comparison:
        """Run a comparison. A fold that any report has computed is not computed again."""
        result = compare(datasets, models=models, cache=WORK, verbose=True, **settings)
        if result.problems:
            raise ValueError("Nothing is published:\n" + "\n".join(result.problems))
        self._versions |= result.versions
        return result

    def by_seed(
        self, datasets: list[Dataset], models: dict[str, Any], seeds: range, **settings: Any
    ) -> list[Comparison]:
        """Run a comparison for each seed, which changes both the folds and the models."""
        runs = []
        for seed in seeds:
            own = {name: _reseeded(model, seed) for name, model in models.items()}
            runs.append(self.compare(datasets, own, seed=seed, **settings))
        return runs

    def text(self, *paragraphs: str) -> None:
        """Add Markdown."""
        self._blocks += paragraphs

    def table(self, frame: pd.DataFrame, digits: int | None = None) -> None:
        """Add a table; a named index becomes its first column."""
        frame = frame.reset_index(drop=frame.index.name is None)
        rule = ["---:" if is_number else "---" for is_number in tables.numeric(frame)]
        if digits is not None:
            frame = frame.map(
                lambda v: f"{v:.{digits}f}" if isinstance(v, float) else v, na_action="ignore"
            )
        rows = [list(map(str, frame.columns)), rule, *tables.cells(frame)]
        self.text("\n".join(f"| {' | '.join(row)} |" for row in rows))

    def csv(self, name: str, frame: pd.DataFrame) -> None:
        """Add a CSV file beside the page, and a link to it."""
        self._frames[f"{name}.csv"] = frame.round(5).reset_index()
        self.text(f"As CSV: [{name}.csv]({name}.csv).")

    def plots(self, result: Comparison, *names: str, prefix: str = "") -> None:
        """Add some of a comparison's figures, as PNG with a link to the PDF."""
        for plot in draw_all(result, names):
            stem = prefix + plot.name
            self._images |= {f"{stem}.png": plot.png, f"{stem}.pdf": plot.pdf}
            self.text(f"![{plot.name}]({stem}.png)", f"{plot.caption} [PDF]({stem}.pdf)")

    def publish(self) -> Path:
        """Write the page and its files; a trial goes under results/ instead."""
        folder = HERE / self.name if self._sets is None else WORK / f"trial-{self.name}"
        folder.mkdir(parents=True, exist_ok=True)
        versions = ", ".join(f"{name} {version}" for name, version in self._versions.items())
        setting = hardware(), versions
        variable = "ROOTGUIDED_DATA=PATH " * self._needs_data
        notes = HERE / self.name / "notes.md"
        blocks = [
            *self._blocks,
            *([notes.read_text("utf-8").strip()] if notes.exists() else []),
            "## Reproduce",
            f"```text\n{variable}python -m reports.{self.name}\n```",
            f"That command writes this page. Run on {', with '.join(filter(None, setting))}.",
        ]
        for name, frame in self._frames.items():
            write_csv(frame, folder / name)
        for name, content in {
            **self._images,
            "README.md": "\n\n".join(blocks).encode() + b"\n",
        }.items():
            with atomic_write(folder / name) as file:
                file.write(content)
        return folder


def main(name: str, build: Callable[[Report], None]) -> None:
    """Run a report script: ``build`` fills the report called ``name``."""
    parser = argparse.ArgumentParser(prog=f"python -m reports.{name}", description=build.__doc__)
    parser.add_argument(
        "--sets",
        type=int,
        metavar="N",
        choices=range(2, 100),
        help="try the N smallest sets of each suite, and publish nothing",
    )
    report = Report(name, parser.parse_args().sets)

    def run() -> None:
        build(report)
        print(f"Wrote {report.publish() / 'README.md'}")

    sys.exit(run_command(run))


def _reseeded(model: Any, seed: int) -> Any:
    """Return a copy with ``seed`` added to each of its seeds. A model's name is left as it is."""
    if isinstance(model, str):
        return model
    seeds = {key: own for key, own in model.get_params().items() if key.endswith("random_state")}
    return clone(model).set_params(**{key: (own or 0) + seed for key, own in seeds.items()})


def averaged(results: list[Comparison]) -> Comparison:
    """Return the mean over seeds. It serves for means and for tests across data sets only."""
    folds = pd.concat(each.scores for each in results).groupby(FOLD, as_index=False, sort=False)
    return replace(results[0], scores=folds.mean(numeric_only=True).assign(error=None))


def heading(results: list[Comparison]) -> str:
    """Return the line that says what a mean over seeds is of."""
    line = results[0].heading()
    return line if len(results) == 1 else line.replace("seed 0", f"{len(results)} seeds")


def contrasts(result: Comparison, pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """Test pairs of models, chosen in advance, across the data sets; each gets a verdict."""
    sign = direction(result.metric)
    rows = [statistics.across_sets(result.ranked[list(pair)], sign).pairs for pair in pairs]
    table = statistics.corrected(pd.concat(rows, ignore_index=True))
    leaning = (table.pop("favours") == table["model"]).map({True: "better", False: "worse"})
    table["verdict"] = leaning.where(
        table["p_holm"] < statistics.LEVEL, "no significant difference"
    )
    return table.rename(columns={"p_holm": "corrected p"})


CONTRASTS = (
    "Each row is a two-sided Wilcoxon signed-rank test with one observation a data set, "
    f"Holm-corrected over the table's rows, at the {statistics.LEVEL:.0%} level."
)
FAMILIES = (
    "Many sets of a suite are slices of one table or variants of one shape, so they are not "
    "independent, and intervals and p-values across them are optimistic."
)
