"""The files of a results folder: scores, tables, plots and the page that holds them all."""

import base64
import platform
from pathlib import Path

import jinja2
import joblib
import psutil

from ensembles.datasets.output import write_csv
from ensembles.eval import tables
from ensembles.eval.results import Comparison
from ensembles.files import atomic_write


def write_outputs(result: Comparison, folder: Path, command: str | None) -> None:
    """Write the scores first, so that nothing which follows can cost them."""
    write_csv(result.scores, folder / "scores.csv")
    if not result.ranked.empty:
        write_csv(result.summary.reset_index(), folder / "summary.csv")
    for name in ("tables", "plots"):
        (folder / name).mkdir(exist_ok=True)
    sheets = tables.sheets(result)
    for name, sheet in sheets.items():
        write_csv(sheet.frame, folder / "tables" / f"{name}.csv")
        _write(folder / "tables" / f"{name}.tex", tables.to_latex(sheet.frame).encode())

    from ensembles.eval.plots import draw_all  # matplotlib is slow to import

    plots = {plot.name: plot for plot in draw_all(result)}
    for name, plot in plots.items():
        _write(folder / "plots" / f"{name}.png", plot.png)
        _write(folder / "plots" / f"{name}.pdf", plot.pdf)
    page = _template().render(
        result=result, sheets=sheets, plots=plots, command=command, hardware=hardware()
    )
    _write(folder / "report.html", page.encode(errors="replace"))


def hardware() -> str:
    """Describe this machine in a line."""
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{platform.system()} on {platform.machine()}, {joblib.cpu_count()} cores, {memory:.0f} GB"
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ensembles.eval", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {
        "cells": tables.cells,
        "numeric": tables.numeric,
        "base64": lambda content: base64.b64encode(content).decode(),
    }
    return environment.get_template("report.html.jinja")


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)
