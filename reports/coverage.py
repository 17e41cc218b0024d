"""How often the report's 95% intervals hold the truth, in made-up studies."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from ensembles.datasets import Dataset
from ensembles.eval.assessment.assessment import Assessment
from ensembles.eval.assessment.estimates import point_estimates
from ensembles.eval.assessment.figures import FALSE_ALARMS, RISK, TOP, Key, Request
from ensembles.eval.assessment.held_out import HeldOut, TestedFold
from ensembles.eval.metrics.predictions import Prediction
from reports.publishing import Report, main

N_STUDIES, POPULATION = 200, 400_000
THRESHOLD, TOP_SIZE = 0.1, 50
SLOPES = np.array([1.0, 0.7, 0.4, 0, 0])
LEARNERS = {"first": LogisticRegression(), "second": DecisionTreeClassifier(min_samples_leaf=25)}
FIGURES = {
    "AUROC": Key("auroc"),
    "average precision": Key("average_precision"),
    "Brier score": Key("brier"),
    "calibration slope": Key("calibration_slope"),
    "calibration intercept": Key("calibration_intercept"),
    "observed/expected": Key("observed_expected"),
    "sensitivity": Key("sensitivity", RISK, THRESHOLD),
    "specificity": Key("specificity", RISK, THRESHOLD),
    "PPV": Key("ppv", RISK, THRESHOLD),
    "NPV": Key("npv", RISK, THRESHOLD),
    "net benefit": Key("net_benefit", RISK, THRESHOLD),
    "recall at 10% false alarms": Key("sensitivity", FALSE_ALARMS, 0.1),
    "recall at 0.1% false alarms": Key("sensitivity", FALSE_ALARMS, 0.001),
    "precision at k": Key("ppv", TOP, TOP_SIZE),
    "money at k": Key("money_share", TOP, TOP_SIZE),
}
DIFFERENCES = ("AUROC", "average precision", "Brier score", "calibration slope", "net benefit")

Risks = dict[str, list[tuple[np.ndarray, np.ndarray]]]  # by model, some folds' rows and risks


class Design(NamedTuple):
    """A kind of study. ``spread`` is that of the groups' own log-odds, which no model knows.

    One negative row in ``thinning`` is kept, with that weight, as in a case-control study.
    """

    n_rows: int
    intercept: float
    group_size: int = 1
    spread: float = 0.0
    names_groups: bool = True
    cross_validated: bool = False
    thinning: int = 1


DESIGNS = {
    "1,000 rows, 140 cases": Design(1000, -2.3),
    "300 rows, 20 cases": Design(300, -3.3),
    "10,000 rows, 100 cases": Design(10_000, -5.4),
    "200 patients × 5": Design(1000, -2.6, 5, 1.5),
    "the same, groups unnamed": Design(1000, -2.6, 5, 1.5, names_groups=False),
    "8 sites × 250": Design(2000, -2.3, 250, 0.5),
    "100 cases, 1 control in 20, weighted": Design(10_000, -5.4, thinning=20),
    "5x2 folds, 1,000 rows": Design(1000, -2.3, cross_validated=True),
}


def draw(design: Design, n_rows: int, rng: np.random.Generator) -> Dataset:
    """Draw a cohort from a logistic model. A patient's visits are alike, but a site's rows not."""
    groups = np.arange(n_rows) // design.group_size
    X = rng.normal(size=(n_rows, len(SLOPES)))
    if 1 < design.group_size < 10:
        X = 0.6 * X + 0.8 * rng.normal(size=X.shape)[groups]
    own = design.spread * rng.normal(size=n_rows)[groups]
    y = (rng.random(n_rows) < expit(X @ SLOPES + own + design.intercept)).astype(int)
    named = groups if design.group_size > 1 and design.names_groups else None
    amount = pd.Series(rng.lognormal(4, 1, n_rows), name="amount")
    data = Dataset("study", pd.DataFrame(X), y, 1, groups=named, amount=amount)
    if design.thinning == 1:
        return data
    kept = rng.random(n_rows) < 1 / design.thinning
    return replace(data, weights=np.where(y, 1.0, kept * design.thinning)).weighted_rows()


def assess(data: Dataset, risks: Risks) -> Assessment:
    """Return what the report makes of some models' risks."""

    def fold(rows: np.ndarray, own: np.ndarray) -> TestedFold:
        return TestedFold(0, 0, rows, Prediction(own[:, None], (own > 0.5).astype(int), True))

    held_out = {name: HeldOut.of([fold(*each) for each in folds]) for name, folds in risks.items()}
    return Assessment(data, np.arange(2), held_out, THRESHOLD)


def fixed_risks(data: Dataset, design: Design) -> Risks:
    """Return the risks of two given models: one a little too bold, and one that lacks a column."""
    X, rows = np.asarray(data.X), np.arange(len(data.y))
    first, second = 1.1 * X @ SLOPES + design.intercept, X[:, :2] @ SLOPES[:2] + design.intercept
    return {"first": [(rows, expit(first))], "second": [(rows, expit(second))]}


def cross_validated_risks(data: Dataset, population: Dataset, seed: int) -> tuple[Risks, Risks]:
    """Return the out-of-fold risks, and those that the same fitted models give the population."""
    X, others = np.asarray(data.X), np.asarray(population.X)
    splits = list(
        RepeatedStratifiedKFold(n_splits=2, n_repeats=5, random_state=seed).split(X, data.y)
    )
    parts = np.array_split(np.arange(len(others) // 4), len(splits))
    own: Risks = {name: [] for name in LEARNERS}
    true: Risks = {name: [] for name in LEARNERS}
    for (train, test), part in zip(splits, parts, strict=True):
        for name, learner in LEARNERS.items():
            model = clone(learner).set_params(random_state=seed).fit(X[train], data.y[train])
            own[name].append((test, model.predict_proba(X[test])[:, 1]))
            true[name].append((part, model.predict_proba(others[part])[:, 1]))
    return own, true


def true_figures(population: Assessment, design: Design) -> pd.DataFrame:
    """Return a row for each figure, and a column for each model."""
    prevalence = population.prevalence
    n_kept = design.n_rows * (prevalence + (1 - prevalence) / design.thinning)
    top = round(TOP_SIZE * population.tested.sum() / n_kept)
    request, truth = Request((THRESHOLD,), (0.1, 0.001), (top,)), {}
    for model in population.models:
        found = point_estimates(population.scored(model), True, request)
        keys = [key._replace(at=top) if key.rule == TOP else key for key in FIGURES.values()]
        truth[model] = [found[key] for key in keys]
    return pd.DataFrame(truth, list(FIGURES))


def intervals(study: Assessment) -> dict[str, pd.DataFrame]:
    """Return the ends of each model's intervals, and of their differences, by figure."""
    names = list(Key._fields)
    tables = {model: study.figures[study.figures["model"] == model] for model in study.models}
    return {
        name: table.set_index(names)
        .reindex(list(map(tuple, FIGURES.values())))
        .set_axis(list(FIGURES))
        for name, table in (tables | {"difference": study.differences}).items()
    }


def true_curve(population: Assessment) -> Callable[[np.ndarray], np.ndarray]:
    """Return the observed share at any risk of the first model, from 40 bins of the population."""
    scored = population.scored("first")
    bins = pd.DataFrame({"logit": logit(scored.scores), "share": scored.happened})
    edges = np.quantile(bins["logit"], np.linspace(0, 1, 41) ** 0.5)
    means = bins.groupby(np.digitize(bins["logit"], edges[1:-1])).mean()
    return lambda risks: expit(np.interp(logit(risks), means["logit"], logit(means["share"])))


def simulate(design: Design, n_studies: int, n_population: int = POPULATION) -> pd.DataFrame:
    """Return the share of the studies whose interval holds the truth, by figure.

    After cross-validation, the truth is first that of the fitted models, and then its mean over
    all studies, which is that of the method.
    """
    rng = np.random.default_rng(0)
    # Patients or sites without number: only the intervals need to know who is who.
    population = draw(design._replace(group_size=1, thinning=1), n_population, rng)
    found, truths, in_band = [], [], []
    for seed in range(n_studies):
        data = draw(design, design.n_rows, rng)
        own, true = fixed_risks(data, design), fixed_risks(population, design)
        if design.cross_validated:
            own, true = cross_validated_risks(data, population, seed)
        if design.cross_validated or not seed:
            whole = assess(population, true)
            truth, shares = true_figures(whole, design), true_curve(whole)
        study = assess(data, own)
        found.append(intervals(study))
        truths.append(truth.assign(difference=truth["first"] - truth["second"]))
        if curve := study.calibration_curve("first"):
            risks, _, low, high = (each[10:-10] for each in curve)
            in_band.append(np.mean((low <= shares(risks)) & (shares(risks) <= high)))
    columns = {"": _covered(found, truths, "first")}
    columns[""]["calibration band, at a point"] = np.mean(in_band)
    if design.cross_validated:
        means = [sum(truths) / n_studies] * n_studies
        columns[": a tree"] = _covered(found, truths, "second")
        columns[": the method"] = _covered(found, means, "first")
        columns[": the tree's method"] = _covered(found, means, "second")
    return pd.DataFrame(columns).reindex(columns[""].index)


def _covered(
    found: list[dict[str, pd.DataFrame]], truths: list[pd.DataFrame], model: str
) -> pd.Series:
    def share(name: str) -> pd.Series:
        held = [
            truth[name].between(ends[name]["low"], ends[name]["high"])[ends[name]["low"].notna()]
            for ends, truth in zip(found, truths, strict=True)
        ]
        return pd.DataFrame(held).astype(float).mean()

    gaps = share("difference")[list(DIFFERENCES) if model == "first" else []]
    return pd.concat([share(model), gaps.add_prefix("difference in ")])


def build(report: Report) -> None:
    """Publish how often the report's 95% intervals hold the truth, in simulated studies."""
    with threadpool_limits(1):
        tables = {name: 100 * simulate(design, N_STUDIES) for name, design in DESIGNS.items()}
    *fixed, (last, folds) = tables.items()
    report.text(
        "# Coverage of the report's intervals",
        f"The percentage of {N_STUDIES} simulated studies whose 95% interval holds the truth. By "
        "chance alone, a true 95 comes out between 92 and 98. Outcomes follow a logistic model of "
        f"three of five normal columns, and the truth is taken from up to {POPULATION:,} further "
        f"rows. The threshold is a risk of {THRESHOLD:.0%}, and k is {TOP_SIZE}.",
        "## A given model, as in `validate`",
    )
    table = pd.DataFrame({name: each[""] for name, each in fixed})
    report.table(table.rename_axis("figure"), 0)
    report.text(
        f"## {last}, as in `compare`",
        "A logistic regression, and a tree with 25 rows to a leaf; a difference is between these. "
        "The truth of the fitted models is what those of the study's own folds do on new rows. "
        "That of the method is its mean over all studies, which the intervals do not aim at.",
    )
    names = ["fitted regressions", "fitted trees", "regression as a method", "tree as a method"]
    report.table(folds.set_axis(names, axis=1).rename_axis("figure"), 0)


if __name__ == "__main__":
    main("coverage", build)
