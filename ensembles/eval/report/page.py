"""The files of a results folder: scores, tables, plots and the page that holds them all."""

import base64
import platform
import re
from pathlib import Path

import jinja2
import joblib
import psutil

from ensembles.datasets.output import write_csv
from ensembles.eval.assessment.bootstrap import N_DRAWS
from ensembles.eval.assessment.cohort import MOST_COLUMNS
from ensembles.eval.metrics.names import METRICS
from ensembles.eval.metrics.privacy import MIN_CELL, MIN_ROWS
from ensembles.eval.report.comparison import Comparison
from ensembles.eval.report.latex import to_latex
from ensembles.eval.report.tables import cells, make_numbers, make_tables, numeric
from ensembles.eval.report.validation import Validation
from ensembles.eval.report.wording import percent, split_interval
from ensembles.files import atomic_write


def write_outputs(result: Comparison | Validation, folder: Path, command: str | None) -> None:
    """Write the scores first, so that nothing which follows can cost them."""
    for name, table in make_numbers(result):
        write_csv(table, folder / f"{name}.csv")
    for name in ("tables", "plots"):
        (folder / name).mkdir(exist_ok=True)
    tables = make_tables(result)
    for name, table in tables.items():
        write_csv(table, folder / "tables" / f"{name}.csv")
        _write(folder / "tables" / f"{name}.tex", to_latex(table).encode())

    from ensembles.eval.report.plots import draw_all  # matplotlib is slow to import

    plots = {plot.name: plot for plot in draw_all(result)}
    for name, plot in plots.items():
        _write(folder / "plots" / f"{name}.png", plot.png)
        _write(folder / "plots" / f"{name}.pdf", plot.pdf)
    page = _template(type(result).__name__.lower()).render(
        result=result, tables=tables, plots=plots, command=command, hardware=hardware()
    )
    _write(folder / "report.html", page.encode(errors="replace"))


def hardware() -> str:
    """Describe this machine in a line."""
    memory = psutil.virtual_memory().total / 2**30
    system = f"{platform.system()} on {platform.machine()}"
    return f"{system}, {joblib.cpu_count()} cores, {memory:.0f} GB"


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ensembles.eval.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"cells": cells, "numeric": numeric, "base64": base64.b64encode}
    environment.filters |= {"percent": percent, "split_interval": split_interval}
    environment.filters["headings"] = re.compile(r'<h2 id="(\w[\w-]*)">([\w ]+)</h2>').findall
    environment.globals |= {"METRICS": METRICS, "N_DRAWS": N_DRAWS}
    environment.globals |= {
        "MIN_CELL": MIN_CELL,
        "MIN_ROWS": MIN_ROWS,
        "MOST_COLUMNS": MOST_COLUMNS,
    }
    return environment.get_template(f"{name}.html.jinja")


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)
