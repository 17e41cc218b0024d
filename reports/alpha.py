"""The logical-tree paper's six methods, and its claim that α-diversification raises AUROC."""

import pandas as pd

from ensembles.eval.models import make_model
from reports.publishing import (
    CONTRASTS,
    FAMILIES,
    Report,
    averaged,
    contrasts,
    heading,
    main,
)

ALPHAS = (0, 1, 2)
TREES = 30
PAIRS = [("EAT", "C4.5"), ("BEAT", "Bagging"), ("UBEAT", "UnderBagging")]


def build(report: Report) -> None:
    """Publish the six methods at K = 3 on the KEEL and the borderline sets."""
    models = {
        "C4.5": "c45",
        "EAT": make_model("eat", alphas=ALPHAS),
        "Bagging": make_model("bagging", n_estimators=TREES),
        "BEAT": make_model("beat-alpha", n_estimators=TREES, alphas=ALPHAS),
        "UnderBagging": make_model("underbagging", n_estimators=TREES),
        "UBEAT": make_model("ubeat-alpha", n_estimators=TREES, alphas=ALPHAS),
    }
    runs = {
        "KEEL": report.by_seed(report.suite("keel"), models, range(1)),
        "Borderline": report.by_seed(report.suite(report.data("borderline")), models, range(5)),
    }
    results = {name: averaged(each) for name, each in runs.items()}
    tests = {name: contrasts(result, PAIRS) for name, result in results.items()}
    report.text(
        "# Does α-diversification raise AUROC?",
        "The six methods that Manjula and Seeniselvi compare in *Ensembles of First Order Logical "
        "Decision Trees for Imbalanced Classification Problems*, by AUROC under 5x2 "
        f"cross-validation. K = 3 means α in {ALPHAS}. EAT has a tree for each α. The four bagged "
        f"ensembles each have {TREES} plain alpha trees, not our default GA+RGDT members; Bagging "
        "and UnderBagging use α = 1 alone.",
        "## Verdict",
        *(f"**{name}: {_verdict(table)}**" for name, table in tests.items()),
        "The verdict rests on the two bagged pairs, which differ in α alone. EAT also differs from "
        f"C4.5 in being three unpruned trees against one pruned tree. {CONTRASTS} {FAMILIES}",
    )
    for name, result in results.items():
        report.text(f"## {name}", f"{heading(runs[name])}.")
        report.table(result.ranking())
        report.table(tests[name])
        report.plots(result, "critical-difference", prefix=f"{name.lower()}-")
        report.csv(f"{name.lower()}-auroc", result.means())


def _verdict(tests: pd.DataFrame) -> str:
    bagged = tests.iloc[1:]
    outcome = ("is not supported", "holds for one ensemble of two", "holds")[
        (bagged["verdict"] == "better").sum()
    ]
    details = "; ".join(
        f"{row.model} against {row.other} {row.difference:+.4f}, {row.verdict}"
        for row in bagged.itertuples()
    )
    return f"the claim {outcome} ({details})."


if __name__ == "__main__":
    main("alpha", build)
