"""The blend against CatBoost and other peers on 20 real tables, and what each part is worth."""

from pathlib import Path

import pandas as pd

from ensembles.datasets import Dataset
from ensembles.eval.models import make_model
from reports.publishing import Report, main

SET_ASIDE = [
    "brfss-heart-2020",
    "give-me-credit",
    "online-shoppers",
    "seismic-bumps",
    "travel-insurance",
]
CONTENDERS = ["blend", "catboost", "ubeat", "logistic", "lightgbm", "brf"]
ABLATIONS = {
    "without constructed attributes": {"construct_attributes": False},
    "without the bagged part": {"parts": ["boosted", "additive"]},
    "without the boosted part": {"parts": ["bagged", "additive"]},
    "without the additive part": {"parts": ["bagged", "boosted"]},
}
PARTS = ["boosted", "additive"]
TRUE_SLOPES = 0.9, 1.1
COLUMNS = ["auroc", "average_precision", "calibration_slope"]


def build(report: Report) -> None:
    """Publish the comparison on the real tables, and the blend's ablation."""
    datasets = report.some([_load(path) for path in sorted(report.data("tables").iterdir())])
    models = {name: name for name in CONTENDERS + PARTS}
    models |= {name: make_model("blend", **settings) for name, settings in ABLATIONS.items()}
    runs = [
        report.compare(alike, models, cv=f"{n_repeats}x2").scores
        for n_repeats in (1, 2, 3)
        if (alike := [each for each in datasets if _n_repeats(each) == n_repeats])
    ]
    cells = pd.concat(runs).groupby(["dataset", "model"])
    figures = cells[COLUMNS].mean().assign(cpu_seconds=cells["cpu_seconds"].sum())
    report.text(
        "# The blend on real tables",
        f"{len(datasets)} public fraud, credit, insurance and medical tables of up to 40,000 rows. "
        "Every model has the same stratified halves, seed 0: repeated three times under 150 "
        "positive rows, twice under 700, and otherwise once. Every model has its defaults and one "
        "thread. CatBoost and LightGBM get categories and gaps as they are, and LightGBM balanced "
        "class weights, which spoil its risks. CPU seconds are for fitting and predicting all "
        "folds, in one run; ours include screening.",
        "A calibration slope of 1 is right; above it risks are too flat, and below it too bold.",
    )
    report.table(_summary(figures, CONTENDERS))
    _against_catboost(report, figures)
    report.text("## What each part is worth", "`ubeat` is the bagged part alone.")
    report.table(_summary(figures, ["blend", *ABLATIONS, *PARTS, "ubeat"]))
    report.csv("figures", figures)


def _load(path: Path) -> Dataset:
    table = pd.read_parquet(path)
    return Dataset(path.stem, table.drop(columns="target"), table["target"].to_numpy(), positive=1)


def _n_repeats(data: Dataset) -> int:
    return 3 if data.y.sum() < 150 else 2 if data.y.sum() < 700 else 1


def _summary(figures: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    is_true = figures["calibration_slope"].between(*TRUE_SLOPES)
    by_model = figures.groupby("model")
    summary = {
        "AUROC": by_model["auroc"].mean(),
        "average precision": by_model["average_precision"].mean(),
        "tables with a slope in 0.9–1.1": is_true.groupby("model").sum(),
        "CPU s": by_model["cpu_seconds"].sum().round().astype(int),
    }
    return pd.DataFrame(summary).loc[models].rename_axis("model")


def _against_catboost(report: Report, figures: pd.DataFrame) -> None:
    aurocs = figures["auroc"].unstack()[CONTENDERS]
    lead, slopes = aurocs["blend"] - aurocs["catboost"], figures["calibration_slope"].unstack()
    is_aside = lead.index.isin(SET_ASIDE)
    report.text(
        "## By table",
        f"The blend is ahead of CatBoost on {(lead > 0).sum()} of {len(lead)} tables. Its defaults "
        f"were tuned on {(~is_aside).sum()} of them, where its mean lead is "
        f"{lead[~is_aside].mean():+.4f} and its median {lead[~is_aside].median():+.4f}. The "
        f"{is_aside.sum()} marked * played no part in tuning: there they are "
        f"{lead[is_aside].mean():+.4f} and {lead[is_aside].median():+.4f}.",
    )
    table = aurocs.assign(lead=lead)
    table["blend's slope"] = slopes["blend"].map("{:.2f}".format)
    table["UBEAT's slope"] = slopes["ubeat"].map("{:.2f}".format)
    table = table.rename(index={name: f"{name} *" for name in SET_ASIDE})
    report.table(table.sort_values("lead").rename_axis("AUROC"))


if __name__ == "__main__":
    main("tables", build)
