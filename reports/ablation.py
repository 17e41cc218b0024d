"""What each part of the default UBEAT contributes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ensembles import UBEATClassifier
from ensembles.datasets import Dataset
from ensembles.eval.models import make_model
from reports.peers import applied
from reports.publishing import CONTRASTS, FAMILIES, Report, averaged, contrasts, main
from trees import BudgetedGARGDTClassifier

N_NOISE_COLUMNS = 60
N_SEEDS = 3


def with_member(**settings: Any) -> UBEATClassifier:
    """Return the default UBEAT, but for some of its member's settings."""
    return UBEATClassifier(BudgetedGARGDTClassifier(**settings))


def with_noise(dataset: Dataset) -> Dataset:
    """Return a data set with useless columns added."""
    noise = np.random.default_rng(0).normal(size=(len(dataset.y), N_NOISE_COLUMNS))
    columns = pd.DataFrame(noise, dataset.X.index).add_prefix("noise")
    return replace(dataset, X=pd.concat([dataset.X, columns], axis=1))


def build(report: Report) -> None:
    """Publish the change in AUROC when one part of the default UBEAT is switched off."""
    models = {
        "default": "ubeat",
        "another seed": UBEATClassifier(random_state=99),
        "no genetic search": with_member(population_size=1),
        "no root guidance": with_member(root_guided=False),
        "α = 1 alone": make_model("ubeat", alphas=(1,)),
        "no constructed attributes": with_member(max_constructed=0),
        "no soft thresholds": with_member(softness=0),
        "no shrinkage": with_member(shrinkage=0),
        "the original UBEAT": "ubeat-alpha",
    }
    keel = report.suite("keel")
    suites = {
        "KEEL": keel,
        "borderline": report.suite(report.data("borderline")),
        "applied": applied(report),
        "KEEL with noise": [with_noise(each) for each in keel[::5]],
    }
    results = {
        name: averaged(report.by_seed(datasets, models, range(1 if name == "KEEL" else N_SEEDS)))
        for name, datasets in suites.items()
    }
    means = pd.DataFrame({name: r.summary["auroc"] for name, r in results.items()}).loc[[*models]]
    table = (means - means.loc["default"]).map("{:+.4f}".format)
    table.loc["default"] = means.loc["default"].map("{:.4f}".format)
    report.text(
        "# What each part of UBEAT contributes",
        "Mean AUROC under 5x2 cross-validation, and its change when one part is switched off. "
        f"Off the 100 KEEL sets, each figure is a mean over {N_SEEDS} seeds of folds and models. "
        '"Another seed" changes nothing else, so it shows the size of chance. "KEEL with noise" is '
        f"every fifth KEEL set with {N_NOISE_COLUMNS} random columns added. The original UBEAT has "
        "plain alpha trees on bags drawn to parity.",
    )
    report.table(table.rename_axis("model"))
    report.text("## Tests", f"{CONTRASTS} {FAMILIES}")
    for name in "KEEL", "KEEL with noise":
        report.text(f"### {name}")
        report.table(contrasts(results[name], [(other, "default") for other in [*models][1:]]))


if __name__ == "__main__":
    main("ablation", build)
