"""The default UBEAT against boosters and forests."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ensembles.datasets import Dataset, Options, find_sources
from ensembles.eval.metrics.names import METRICS
from ensembles.eval.models import PEERS, make_model
from ensembles.eval.report.comparison import Comparison
from reports.publishing import CONTRASTS, FAMILIES, Report, contrasts, main

SEEDS = {f"ubeat-{seed}": seed for seed in range(3)}
APPLIED = {
    "credit-g.arff": None,
    "framingham.csv": "TenYearCHD",
    "fraud_oracle.csv": "FraudFound_P",
    "mammography.csv": None,
    "sick.arff": None,
}
SHOWN_LOSSES = 10


def build(report: Report) -> None:
    """Publish UBEAT against its peers on the KEEL, the borderline and the applied sets."""
    suites = {
        "KEEL": report.suite("keel"),
        "Borderline": report.suite(report.data("borderline")),
        "Applied": applied(report),
    }
    results = {}
    for name, datasets in suites.items():
        models = {each: make_model("ubeat", seed) for each, seed in SEEDS.items()}
        models |= {peer: peer for peer in PEERS}
        if name != "KEEL":
            models["catboost"] = make_model("catboost", iterations=300)
        results[name] = report.compare(datasets, models)
    report.text(
        "# UBEAT against its peers",
        "5x2 cross-validation on the same seed-0 folds. `ubeat` is the default UBEAT, calibration "
        f"included; each fold's score and time is the mean of {len(SEEDS)} model seeds. Peers have "
        "one seed, one thread and their defaults, with balanced class weights for LightGBM and, "
        "off KEEL, 300 iterations for CatBoost. CatBoost and LightGBM get categories and gaps "
        "as they are. The others get one-hot text columns and median-filled gaps, learnt inside "
        "the fold and not counted in their time. Times are CPU seconds.",
        f"UBEAT's defaults were tuned on data of these suites, and the peers' were not. {FAMILIES} "
        f"{CONTRASTS} Five sets cannot reach that level, so each applied set is tested too.",
    )
    averaged = {name: _averaged(result) for name, result in results.items()}
    report.table(pd.DataFrame([_headline(name, each) for name, each in averaged.items()]))
    for name, result in averaged.items():
        by_seed = ", ".join(f"{mean:.4f}" for mean in results[name].means()[list(SEEDS)].mean())
        report.text(f"## {name}", f"{result.heading()}. UBEAT by model seed: {by_seed}.")
        _suite(report, name.lower(), result)
    report.text("### Each applied set")
    _singly(report, averaged["Applied"])


def applied(report: Report) -> list[Dataset]:
    """Return the five applied sets."""
    sources = find_sources(report.data("applied") / name for name in APPLIED)
    options = map(Options, APPLIED.values())
    return report.some([s.load(each) for s, each in zip(sources, options, strict=True)])


def _averaged(result: Comparison) -> Comparison:
    """Return the result with UBEAT's seeds as one model."""
    is_seed = result.scores["model"].isin(SEEDS)
    folds = result.scores[is_seed].groupby(["dataset", "repeat", "fold"], as_index=False)
    ubeat = folds.mean(numeric_only=True).assign(model="ubeat")
    curves = {
        (name, "ubeat"): np.mean([result.curves[name, seed] for seed in SEEDS], axis=0)
        for name in result.datasets.index
    }
    scores = pd.concat([ubeat, result.scores[~is_seed]], ignore_index=True)
    # This run is long, so time spent waiting for a core is taken out of each fold's times.
    elapsed = scores[["fit_seconds", "predict_seconds"]].sum(axis=1)
    for name in ("fit_seconds", "predict_seconds"):
        scores[name] *= (scores["cpu_seconds"] / elapsed).clip(upper=1)
    return replace(
        result,
        scores=scores,
        curves=result.curves | curves,
        origins={"ubeat": "ours", **dict.fromkeys(PEERS, "peer")},
    )


def _headline(name: str, result: Comparison) -> dict[str, object]:
    row: dict[str, object] = {"suite": name}
    for metric in ("auroc", "average_precision"):
        means = result.summary[metric]
        best = means.drop("ubeat").idxmax()
        row[f"UBEAT's {METRICS[metric]}"] = means["ubeat"]
        row[f"best peer's {METRICS[metric]}"] = f"{means[best]:.4f} ({best})"
    seconds = result.ranking()["seconds"]
    return row | {"brf's time over UBEAT's": f"{seconds['brf'] / seconds['ubeat']:.1f}×"}


def _suite(report: Report, name: str, result: Comparison) -> None:
    report.table(result.ranking())
    report.plots(result, "time", *["scatter"] * (name == "keel"), prefix=f"{name}-")
    for metric in ("auroc", "average_precision"):
        report.text(f"### Tests of {METRICS[metric]}")
        friedman = result.by(metric).significance.friedman
        report.text(f"Friedman's test over all the models gives p = {friedman:.2g}.")
        report.table(contrasts(result.by(metric), [("ubeat", peer) for peer in PEERS]))
        report.csv(f"{name}-{metric.replace('_', '-')}", result.means(metric))
    ours, peers = result.ranked["ubeat"], result.ranked[list(PEERS)]
    table = pd.DataFrame(
        {"ubeat": ours, "best peer": peers.idxmax(axis=1), "its AUROC": peers.max(axis=1)}
    )
    table["difference"] = (ours - table["its AUROC"]).round(12)
    losses = table[table["difference"] < 0].sort_values("difference")
    report.text(
        "### Where UBEAT loses",
        f"On {len(losses)} of {len(table)} sets some peer, picked with hindsight, has a higher "
        f"AUROC; on {(losses['difference'] < -0.01).sum()} by more than 0.01.",
    )
    if len(losses):
        report.text("The largest gaps:")
        report.table(losses.head(SHOWN_LOSSES))


def _singly(report: Report, result: Comparison) -> None:
    report.text(
        "AUROC, with the p of the combined 5x2 F-test against UBEAT in brackets, uncorrected."
    )
    table = result.ranked.map("{:.4f}".format)
    for name in table.index:
        tests = result.significance_on(name)
        for peer in PEERS:
            table.loc[name, peer] += f" ({tests.pair('ubeat', peer)['p']:.2g})"
    report.table(table)


if __name__ == "__main__":
    main("peers", build)
