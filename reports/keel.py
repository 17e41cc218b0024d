"""The default command on the KEEL suite."""

from ensembles.eval.models import SUITE_MODELS
from ensembles.eval.report.tables import make_tables
from reports.publishing import FAMILIES, Report, main


def build(report: Report) -> None:
    """Publish the summary and the plots of `python -m ensembles.eval keel/`."""
    result = report.compare(report.suite("keel"), models=SUITE_MODELS)
    report.text(
        "# The default models on the KEEL suite",
        f"{result.heading()}: the results of `python -m ensembles.eval keel/`. Seconds are for "
        "fitting and predicting all folds on one thread. The defaults of `beat`, `ubeat` and "
        f"`blend` were tuned on KEEL sets, which flatters them here. {FAMILIES}",
    )
    report.table(result.ranking())
    report.text(" ".join(result.verdicts()))
    report.csv("summary", result.summary)
    report.plots(result, "critical-difference", "scatter", "time", "roc", "per-dataset")
    report.csv("auroc", result.means())
    report.text("## Recall at fixed false-alarm rates")
    report.table(make_tables(result)["recall"])


if __name__ == "__main__":
    main("keel", build)
