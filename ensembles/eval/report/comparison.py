"""What a comparison found: tidy scores, and the tables that follow from them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ensembles.eval.assessment.assessment import Assessment
from ensembles.eval.assessment.held_out import in_order
from ensembles.eval.metrics.names import METRICS, RANGES, TIMINGS, direction
from ensembles.eval.protocol import Protocol, metric_name
from ensembles.eval.report import findings, statistics, suite, verdicts
from ensembles.eval.report.statistics import Interval, Significance

MOST_DETAILED = 5  # with more data sets, the page sums them up


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of ``compare``. Printing it gives the ranked summary.

    Attributes
    ----------
    scores : DataFrame
        A row per dataset, model, repeat and fold. A failed fold has an ``error`` and no figures.
    datasets : DataFrame
        A row for each data set that was read: its size, classes, folds and notes.
    unread : dict of str to str
        Why each of the other data sets cannot be scored.
    curves : dict of (str, str) to ndarray
        The mean curves of each (dataset, model), laid out as in ``ensembles.eval.metrics.scoring``.
    origins : dict of str to str
        Whether each model is "ours", a "peer" or the "user"'s.
    protocol : Protocol
        The metric, the numbers of repeats and folds, and the seed.
    versions : dict of str to str
        The versions of Python and of the libraries.
    folder : Path or None
        The results folder, if one was written.
    copies_scores : DataFrame or None
        Like ``scores``, for benchmarks with copied rows, on folds that keep the copies together.
    warnings : DataFrame
        A row for each model and each different warning that it raised, with the count of folds.
    threshold : float or None
        The risk at which the user asked that the models be compared.
    predictions : DataFrame
        A row per dataset, model, repeat, fold and tested ``row``, with its ``label`` and ``risk``.
    summary : DataFrame
        A row for each ranked model, best first.
    significance : Significance
        The tests between the ranked models; its ``pairs`` has a row for each pair.
    problems : list of str
        What could not be scored, by name.

    Examples
    --------
    >>> import keel
    >>> from ensembles.eval import compare
    >>> result = compare(*keel.load("glass4"), models="extra-trees", cv=2, n_jobs=0)
    >>> len(result.scores), result.problems
    (2, [])
    >>> result.by("average_precision").heading()
    'Mean average precision on data, 2-fold cross-validation, seed 0'
    """

    scores: pd.DataFrame
    datasets: pd.DataFrame
    unread: dict[str, str]
    curves: dict[tuple[str, str], np.ndarray]
    origins: dict[str, str]
    protocol: Protocol
    versions: dict[str, str]
    folder: Path | None = None
    copies_scores: pd.DataFrame | None = None
    warnings: pd.DataFrame = field(kw_only=True)
    threshold: float | None = None
    held_out: dict[str, Assessment] = field(kw_only=True)  # with models that lack a fold

    @property
    def metric(self) -> str:
        """The column of ``scores`` that ranks the models."""
        return self.protocol.metric

    def by(self, metric: str) -> Self:
        """Return the same results, ranked by another metric."""
        return replace(self, protocol=replace(self.protocol, metric=metric_name(metric)))

    def only(
        self, models: Iterable[str] | None = None, datasets: Iterable[str] | None = None
    ) -> Self:
        """Return the results of some of the models, or on some of the data sets."""
        origins = self.origins if models is None else {name: self.origins[name] for name in models}
        facts = self.datasets if datasets is None else self.datasets.loc[list(datasets)]
        kept = self.scores["model"].isin(origins) & self.scores["dataset"].isin(facts.index)
        warned = self.warnings[self.warnings["model"].isin(origins)]
        return replace(
            self, scores=self.scores[kept], origins=origins, datasets=facts, warnings=warned
        )

    def means(self, column: str | None = None) -> pd.DataFrame:
        """Return each set and model's mean over the folds that define it; NaN if one fails."""
        cells = self.scores.groupby(["dataset", "model"])
        table = cells[column or self.metric].mean().where(cells["error"].count() == 0).unstack()
        return table.reindex(index=self.datasets.index, columns=list(self.origins))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The out-of-fold predictions. ``row`` is a position in the user's data, from 0."""
        parts = [self._of_models(name, self.origins) for name in self.datasets.index]
        tables = [each.predictions for each in parts if each.models]
        return in_order(pd.concat(tables, ignore_index=True) if tables else pd.DataFrame())

    def assessment(self, dataset: str | None = None) -> Assessment:
        """Return the pooled figures of one data set, by default of the only one."""
        if dataset is None and len(self.datasets) > 1:
            raise ValueError("There are several data sets: name one.")
        name = self.datasets.index[0] if dataset is None else dataset
        if name not in self._assessments:
            raise ValueError(f"No model has a prediction on every fold of {name!r}.")
        return self._assessments[name]

    @cached_property
    def detailed(self) -> dict[str, Assessment]:
        """The assessments that the page shows in full, by the prefix of their files' names."""
        return {
            f"{number}-" * (len(self.datasets) > 1): each
            for number, each in enumerate(self._assessments.values(), 1)
            if len(self.datasets) <= MOST_DETAILED
            or each.data.by is not None
            or each.data.amount is not None
        }

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """Calibration and the figures at one risk, with a row a ranked data set and model."""
        return suite.pooled_figures({name: self._assessments[name] for name in self.ranked.index})

    @cached_property
    def _assessments(self) -> dict[str, Assessment]:
        models, whole = dict.fromkeys([*self.ranked.columns, *self.origins]), self.means("accuracy")
        found = {
            name: self._of_models(name, [model for model in models if not np.isnan(row[model])])
            for name, row in whole.iterrows()
        }
        return {name: each for name, each in found.items() if each.models}

    def _of_models(self, dataset: str, models: Iterable[str]) -> Assessment:
        whole = self.held_out[dataset]
        kept = {model: whole.held_out[model] for model in models if model in whole.held_out}
        return replace(whole, held_out=kept)

    @cached_property
    def copies_together(self) -> pd.DataFrame:
        """The ranked sets with copied rows, as in ``means()``, but with the copies on one side."""
        if self.copies_scores is None:
            return self.ranked.iloc[:0]
        means = replace(self, scores=self.copies_scores).means()
        return means.loc[self.ranked.index, self.ranked.columns].dropna(how="all")

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The part of ``means()`` without gaps, best first: all are judged on the same sets."""
        table = self.means()[~self.datasets["control"]].dropna(axis=1, how="all").dropna(how="all")
        while len(table) and table.dropna().empty:
            table = table.drop(columns=table.count().idxmin())
        table = table.dropna()
        return table[(-direction(self.metric) * table.mean()).sort_values(kind="stable").index]

    @cached_property
    def observations(self) -> pd.DataFrame:
        """What the ranking rests on: a row a data set or, with only one, a row a fold."""
        return self.folds(self.ranked.index[0]) if len(self.ranked) == 1 else self.ranked

    def folds(self, dataset: str) -> pd.DataFrame:
        """Return one data set's scores, with a row a fold and a column a ranked model."""
        rows = self.scores[self.scores["dataset"] == dataset]
        table = rows.pivot(index=["repeat", "fold"], columns="model", values=self.metric)
        return table[self.ranked.columns].dropna()  # a site with one class has no AUROC

    def interval(self, dataset: str, model: str) -> Interval:
        """Return the 95% interval of one model's score on one data set."""
        rows = self.scores[(self.scores["dataset"] == dataset) & (self.scores["model"] == model)]
        values = rows[self.metric].dropna().to_numpy()
        low, high = statistics.interval(values, self._test_ratio(dataset))
        if self.metric == "accuracy" and len(values):
            # A few small folds may agree by chance, but the rows still limit what we know.
            tested = int(rows["n_test"].sum()) // rows["repeat"].nunique()
            least, most = statistics.share_interval(values.mean(), tested)
            low, high = np.fmin(low, least), np.fmax(high, most)
        return self._clip(low, high)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row a ranked model: score, 95% interval, mean rank, other metrics and times."""
        sets, models = self.ranked.index, self.ranked.columns
        if len(sets) == 1:
            bounds = [self.interval(sets[0], model) for model in models]
        else:
            bounds = [self._clip(*statistics.interval(self.ranked[m].to_numpy())) for m in models]
        table = pd.DataFrame(bounds, index=models)
        table.insert(0, self.metric, self.ranked.mean())
        best_first = -direction(self.metric) * self.observations.round(12)
        table["mean_rank"] = best_first.rank(axis=1).mean()
        for name in METRICS:
            table[name] = self.means(name).loc[sets, models].mean(skipna=False)
        times = self.scores[self.scores["dataset"].isin(sets)].groupby("model")[list(TIMINGS)].sum()
        return table.join(times).rename_axis("model")

    @cached_property
    def significance(self) -> Significance:
        """Tests between the ranked models: across the data sets, or within the only one."""
        if len(self.ranked) == 1:
            return self.significance_on(self.ranked.index[0])
        return statistics.across_sets(self.ranked, direction(self.metric))

    def significance_on(self, dataset: str) -> Significance:
        """Return the tests between the ranked models on one data set."""
        folds, ratio = self.folds(dataset), self._test_ratio(dataset)
        return statistics.within_set(folds, ratio, direction(self.metric))

    @property
    def needs_tests_per_dataset(self) -> bool:
        """Whether the sets are too few for a test across them to tell the best from some model."""
        if min(self.ranked.shape) < 2:
            return False
        return any(self.ranked.columns[0] in pair for pair in self.significance.powerless)

    @cached_property
    def significance_per_dataset(self) -> dict[str, Significance]:
        """The tests on each ranked data set."""
        return {name: self.significance_on(name) for name in self.ranked.index}

    @cached_property
    def problems(self) -> list[str]:
        """What went wrong, by name: data that was not scored, and models that failed."""
        lines = [f"{name} was not scored: {why}" for name, why in self.unread.items()]
        failed = self.scores[self.scores["error"].notna()]
        for (model, dataset), rows in failed.groupby(["model", "dataset"], sort=False):
            count = f"{len(rows)} of {self.datasets.at[dataset, 'folds']} folds"
            lines.append(f"{model} failed on {count} of {dataset}: {rows['error'].iloc[0]}")
        return lines

    def verdicts(self) -> list[str]:
        """Return what the tests say of the best model, and what the ranking leaves out."""
        lines = self._test_verdicts() if self.ranked.shape[1] > 1 else []
        if len(self.copies_together):
            lines.append(
                verdicts.on_copies(self.ranked, self.copies_together, METRICS[self.metric])
            )
        if models := [name for name in self.origins if name not in self.ranked.columns]:
            lines.append(f"Not ranked, for lack of scores: {', '.join(models)}.")
        is_control = self.datasets["control"]
        for name, row in self.means()[is_control].iterrows():
            listed = ", ".join(f"{model} {score:.3f}" for model, score in row.dropna().items())
            lines.append(f"The control, {name}, is not ranked. It gives {listed}.")
        if left_out := ", ".join(is_control.index[~is_control].drop(self.ranked.index)):
            lines.append(f"Left out of the ranking, as a model has no score there: {left_out}.")
        return lines

    def on_best(self) -> list[str]:
        """Return a few sentences on the best model."""
        if len(self.datasets) == 1:
            return [line for each in self.detailed.values() for line in self.on_best_of(each)]
        if self.ranked.empty:
            return []
        return list(findings.on_suite(self.summary, self.metric, len(self.ranked), self.pooled))

    def on_best_of(self, assessment: Assessment) -> list[str]:
        """Return a few sentences on the first model of one data set."""
        best = assessment.models[0]
        if assessment.data.positive is None:  # a fold's AUROC is then a mean over the classes
            return list(findings.on_model(assessment, best))
        fold_auroc = self.means("auroc").at[assessment.data.name, best]
        return list(findings.on_model(assessment, best, fold_auroc))

    def findings(self) -> list[str]:
        """Return the few lines with which the page opens."""
        lines = self.on_best()
        if self.ranked.shape[1] > 1:
            best, *rest = self.ranked.columns
            tests = verdicts.on_tests(self.significance, best, rest)[1:]
            lines.append(" ".join([f"{best} ranks first by {METRICS[self.metric]}.", *tests]))
            lines += findings.on_default(self.summary, self.metric)
        if self.problems:
            lines.append("Not everything was scored: see below.")
        return lines + findings.on_warnings(self.warnings)

    def heading(self) -> str:
        """Return one line that says what the ranking is of."""
        sets = self.ranked.index if len(self.ranked) else self.datasets.index
        where = f"on {sets[0]}" if len(sets) == 1 else f"over {len(sets)} data sets"
        how = self.protocol.describe()
        if self.datasets["forward"].any():
            how = "validation on later rows"
        return f"Mean {METRICS[self.metric]} {where}, {how}, seed {self.protocol.seed}"

    def ranking(self) -> pd.DataFrame:
        """Return the main columns of ``summary``, under headings for people."""
        table = self.summary
        others = [m for m in ("auroc", "average_precision", "accuracy") if m != self.metric]
        return pd.DataFrame(
            {
                METRICS[self.metric]: table[self.metric],
                "95% low": table["low"],
                "95% high": table["high"],
                "mean rank": table["mean_rank"],
                **{METRICS[name]: table[name] for name in others if table[name].notna().any()},
                "seconds": table["fit_seconds"] + table["predict_seconds"],
            }
        )

    def __repr__(self) -> str:
        if self.ranked.empty:
            return "No model has a score on every fold."
        table = self.ranking().rename_axis(None)
        short = dict.fromkeys(["mean rank", "seconds"], "{:.2f}".format)
        text = table.to_string(float_format="{:.4f}".format, formatters=short, na_rep="-")
        lines = [*self.verdicts(), *findings.on_warnings(self.warnings)]
        return "\n".join([self.heading(), "", text, "", *lines]).rstrip()

    def _test_verdicts(self) -> list[str]:
        best, *rest = self.ranked.columns
        lines = verdicts.on_tests(self.significance, best, rest)
        if self.needs_tests_per_dataset:
            untested = verdicts.untestable(self.significance, best, rest)
            lines += verdicts.on_each_set(
                list(self.significance_per_dataset.values()), best, untested
            )
        return lines

    def _test_ratio(self, dataset: str) -> float:
        rows = self.scores[self.scores["dataset"] == dataset]
        return float(rows["n_test"].sum() / rows["n_train"].sum())

    def _clip(self, low: float, high: float) -> Interval:
        least, most = RANGES.get(self.metric, (0, 1))
        return Interval(float(np.maximum(low, least)), float(np.minimum(high, most)))
