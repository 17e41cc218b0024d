"""The GA+RGDT paper's two tables and two claims, on its 15 UCI sets and HRF."""

import pandas as pd

from ensembles.eval.models import make_model
from ensembles.eval.report.comparison import Comparison
from reports.publishing import CONTRASTS, Report, averaged, contrasts, main

SEEDS = range(5)
TREES = ["C4.5", "BFT", "CART", "REP", "RGDT"]
HYBRIDS = ["C4.5", "RGDT", "GA+C4.5", "GA+RGDT"]
DEFAULTS = ["c45", "ga-rgdt", "beat", "extra-trees"]
AS_IN_PAPER = {"prune": False, "fitness": "training_accuracy", "min_leaf_weight": 2, "shrinkage": 0}
# Our model, and its column in the table of Weka's figures.
WEKA = {
    "C4.5": "j48_unpruned",
    "BFT": "bftree_unpruned",
    "CART": "simplecart_unpruned",
    "REP": "reptree_unpruned",
    "c45": "j48",
}


def build(report: Report) -> None:
    """Publish the paper's tables by 10-fold accuracy, with our defaults beside them."""
    names = dict(zip(TREES, ["c45", "bft", "cart", "rep", "rgdt"], strict=True))
    models = {name: make_model(ours, prune=False) for name, ours in names.items()}
    for name, ours in (("GA+C4.5", "ga-c45"), ("GA+RGDT", "ga-rgdt")):
        models[name] = make_model(ours, **AS_IN_PAPER)
    models |= {name: name for name in DEFAULTS}
    weka = pd.read_csv(report.data("../baselines/uci-weka-accuracy.csv"), index_col="dataset")
    uci, photographs = report.suite(report.data("uci")), report.suite(report.data("hrf"))
    runs = report.by_seed([*uci, *photographs], models, SEEDS, metric="accuracy", cv=10)
    result = averaged(runs)
    sets = [each.name for each in uci]

    report.text(
        "# The GA+RGDT paper, tested",
        "The experiments of Geetha Ramani, Balasubramanian and Alaghu Meenal, *A Hybrid "
        "Classification Model Employing Genetic Algorithm and Root Guided Decision Tree for "
        "Improved Categorization of Data* (2015). Figures are accuracy in percent, the mean of 10 "
        f"stratified folds and of {len(SEEDS)} seeds, which change both folds and models. "
        "Names in capitals are unpruned, and search with training "
        "accuracy as fitness, as in the paper. Names in lower case have their defaults. Roots and "
        "subsets are chosen inside each training fold.",
    )
    _claims(report, result)
    for title, columns in (
        ("Single trees", TREES),
        ("With the genetic search", HYBRIDS + DEFAULTS),
    ):
        report.text(f"## {title}")
        report.table(_with_mean(100 * result.means().loc[result.ranked.index, columns], sets), 1)
    report.csv("accuracy", result.means())
    _defaults(report, result.only(datasets=sets))
    report.text("## All models")
    report.text(" ".join(result.only(datasets=result.ranked.index).verdicts()))
    report.plots(result, "critical-difference")
    _beside_weka(report, 100 * result.means().loc[sets], weka.loc[sets])
    _photographs(report, runs, [each.name for each in photographs])


def _claims(report: Report, result: Comparison) -> None:
    means = result.ranked.round(12)
    lead = means["RGDT"] - means[TREES[:-1]].max(axis=1)
    rivals = contrasts(result, [("RGDT", other) for other in TREES[:-1]])
    search = contrasts(result, [("GA+RGDT", other) for other in ("RGDT", "GA+C4.5", "C4.5")])
    first = search.iloc[0]
    report.text(
        "## Verdicts",
        f'**"RGDT beats the others on every set" {"holds" if (lead > 0).all() else "fails"}.** Of '
        f"{len(lead)} sets, RGDT is ahead of all four on {(lead > 0).sum()}, level with the best "
        f"on {(lead == 0).sum()}, and behind it on {(lead < 0).sum()}.",
    )
    report.table(rivals)
    outcome = {"better": "holds", "worse": "fails"}.get(first["verdict"], "is not supported")
    report.text(
        f'**"GA+RGDT beats RGDT" {outcome}.** The search changes mean accuracy by '
        f"{100 * first['difference']:+.1f} points, with {first['wins']} wins, {first['ties']} ties "
        f"and {first['losses']} losses."
    )
    report.table(search)
    report.text(f"Differences in these two tables are shares, not percent. {CONTRASTS}")


def _defaults(report: Report, uci: Comparison) -> None:
    report.text(
        "## Our defaults",
        f"Means over the {len(uci.ranked)} UCI sets. Attributes are those that the tree tests.",
    )
    table = pd.DataFrame(
        {"accuracy": 100 * uci.means().mean(), "attributes": uci.means("attributes_used").mean()}
    )
    report.table(table.loc[DEFAULTS].rename_axis("model"), 2)
    report.table(contrasts(uci, [("ga-rgdt", "c45"), ("beat", "extra-trees")]))


def _beside_weka(report: Report, ours: pd.DataFrame, weka: pd.DataFrame) -> None:
    report.text(
        "## Beside Weka",
        "Weka draws its own folds and pools their rows, so small sets differ by chance. Its "
        "classifiers are J48, BFTree, SimpleCart and REPTree, unpruned, and J48 pruned.",
    )
    columns = {}
    for name, theirs in WEKA.items():
        columns |= {name: ours[name], f"Weka {name}": weka[theirs]}
    report.table(_with_mean(pd.DataFrame(columns), list(ours.index)), 1)


def _photographs(report: Report, runs: list[Comparison], names: list[str]) -> None:
    report.text(
        "## HRF",
        "Accuracy on the 45 photographs, with the lowest and the highest seed in brackets; chance "
        "is 33.3. So few photographs leave each figure uncertain by about 13 points either way. "
        "The control sees only each photograph's mean colour, which differs with the three "
        "groups' camera settings.",
    )
    cells = {}
    for name in names:
        by_seed = 100 * pd.DataFrame(each.means().loc[name] for each in runs)
        cells[name] = by_seed.apply(lambda s: f"{s.mean():.1f} ({s.min():.1f} to {s.max():.1f})")
    report.table(pd.DataFrame(cells).rename_axis("model"))


def _with_mean(table: pd.DataFrame, sets: list[str]) -> pd.DataFrame:
    mean = table.loc[sets].mean().to_frame(f"**mean of {len(sets)} UCI sets**").T
    return pd.concat([table.loc[sets], mean, table.drop(sets)]).rename_axis("data set")


if __name__ == "__main__":
    main("ga_rgdt", build)
