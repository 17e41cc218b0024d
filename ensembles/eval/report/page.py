"""The files of a results folder: scores, tables, plots and the page that holds them all."""

import base64
import platform
from pathlib import Path

import jinja2
import joblib
import psutil

from ensembles.datasets.output import write_csv
from ensembles.eval.metrics.names import METRICS
from ensembles.eval.report.comparison import Comparison
from ensembles.eval.report.tables import cells, make_tables, numeric, to_latex
from ensembles.files import atomic_write


def write_outputs(result: Comparison, folder: Path, command: str | None) -> None:
    """Write the scores first, so that nothing which follows can cost them."""
    write_csv(result.scores, folder / "scores.csv")
    if not result.ranked.empty:
        write_csv(result.summary.reset_index(), folder / "summary.csv")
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
    page = _template().render(
        result=result, tables=tables, plots=plots, command=command, hardware=hardware()
    )
    _write(folder / "report.html", page.encode(errors="replace"))


def hardware() -> str:
    """Describe this machine in a line."""
    memory = psutil.virtual_memory().total / 2**30
    system = f"{platform.system()} on {platform.machine()}"
    return f"{system}, {joblib.cpu_count()} cores, {memory:.0f} GB"


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ensembles.eval.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"cells": cells, "numeric": numeric, "base64": base64.b64encode}
    return environment.get_template("page.html.jinja", globals={"METRICS": METRICS})


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)
