"""The blend beside the papers' ensembles on small sets, as a mean over seeds."""

import pandas as pd

from ensembles.datasets import Dataset
from reports.publishing import Report, main

N_SEEDS = 5


def build(report: Report) -> None:
    """Publish AUROC on the borderline and the wide sets, and accuracy on UCI and HRF."""
    report.text(
        "# The blend on small sets",
        f"Each figure is a mean over {N_SEEDS} seeds, which change both folds and models, with the "
        "lowest and the highest in brackets. Our defaults were tuned with all these sets but HRF "
        "in view. [KEEL](../keel/README.md) has a page of its own.",
        "## AUROC, 5x2 cross-validation",
    )
    ranked = {name: report.suite(report.data(name)) for name in ("borderline", "wide")}
    _table(report, ranked, ["blend", "ubeat"], "auroc", "5x2")
    report.text(
        "## Accuracy, 10-fold cross-validation",
        "Where one class has over 80% of the rows, the blend's default decision is class-balanced, "
        "which costs plain accuracy.",
    )
    classified = {name: report.suite(report.data(name)) for name in ("uci", "hrf")}
    _table(report, classified, ["blend", "beat", "extra-trees"], "accuracy", "10")


def _table(
    report: Report, suites: dict[str, list[Dataset]], models: list[str], metric: str, cv: str
) -> None:
    rows, named = {}, {name: name for name in models}
    for name, datasets in suites.items():
        by_seed = pd.DataFrame(
            each.ranked.mean()
            for each in report.by_seed(datasets, named, range(N_SEEDS), metric=metric, cv=cv)
        )
        rows[name] = {
            model: f"{each.mean():.4f} ({each.min():.4f} to {each.max():.4f})"
            for model, each in by_seed[models].items()
        }
    report.table(pd.DataFrame(rows).T.rename_axis("suite"))


if __name__ == "__main__":
    main("small_sets", build)
