"""All that some models' held-out predictions say about one data set."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import expit

from ensembles.datasets import Dataset
from ensembles.eval.assessment.bootstrap import Bootstrap, entities_of
from ensembles.eval.assessment.cohort import cohort_table
from ensembles.eval.assessment.estimates import Estimates, difference, estimate, point_estimates
from ensembles.eval.assessment.figures import Key, Request
from ensembles.eval.assessment.held_out import HeldOut, mean_effects
from ensembles.eval.assessment.subgroups import subgroups_of
from ensembles.eval.assessment.tally import Scored
from ensembles.eval.metrics.calibration import smooth_curves
from ensembles.eval.metrics.names import FALSE_ALARM_RATES
from ensembles.eval.metrics.predictions import judged_class
from ensembles.eval.metrics.scoring import score_fold
from trees.estimators.parameters import between

RARE = 0.02  # below this share of positive rows, risks are drawn on a logarithmic scale
MOST_CLASSES = 12  # that are each set against the rest
_ROUND = (1, 1.5, 2, 3, 5, 7)

Tables: TypeAlias = dict[tuple[object, ...], pd.DataFrame]  # of figures, by whose they are


class Curve(NamedTuple):
    """The observed share at some risks, with its 95% band."""

    risks: np.ndarray
    observed: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class Assessment:
    """Figures of one class against the rest, from held-out predictions pooled over the folds.

    A table of figures has a row for each ``figure``, with its ``value`` and the ends ``low`` and
    ``high`` of its 95% interval. Where the figure is one of alerts, ``rule`` says which rows they
    are: of a ``risk`` of ``at`` or more, within the ``false_alarm_rate`` ``at``, the ``top`` ``at``
    by risk or ``top_by_loss``, or the model's ``own``.

    Attributes
    ----------
    label : class label
        The class that is assessed: the positive one or, without one, the rarest.
    threshold : float
        The risk at which all models are compared.
    figures : DataFrame
        The figures of each ``model``.
    differences : DataFrame
        The figures of each ``model`` less those of each ``other``.
    subgroups : DataFrame
        The figures within each ``subgroup`` of each column named ``by``.
    by_class : DataFrame
        The figures of each ``class`` against the rest, where none is the positive one.
    cohort : DataFrame
        Each column by outcome, as text.
    importances : DataFrame
        The AUROC that each model loses when each column is shuffled.

    Examples
    --------
    >>> import keel
    >>> from ensembles.eval import compare
    >>> result = compare(*keel.load("pima"), models="logistic", cv=2, n_jobs=0)
    >>> low, high = result.assessment().get("logistic", "calibration_slope")[["low", "high"]]
    >>> bool(low < 1 < high)
    True
    """

    data: Dataset
    classes: np.ndarray
    held_out: dict[str, HeldOut]
    stated_threshold: float | None = None
    seed: int = 0

    @property
    def models(self) -> list[str]:
        """The models' names, the one that the others are set against first."""
        return list(self.held_out)

    @property
    def risk_models(self) -> list[str]:
        """The models that give probabilities."""
        return [name for name, each in self.held_out.items() if each.prediction.is_risk]

    @property
    def ranking_models(self) -> list[str]:
        """The models that put the rows in an order of their own."""
        return [name for name, each in self.held_out.items() if each.ranks]

    @property
    def label(self) -> object:
        """The class that is set against the rest."""
        return self.classes.tolist()[self._judged]

    @cached_property
    def tested(self) -> np.ndarray:
        """Which rows have a prediction."""
        return self._times_tested > 0

    @cached_property
    def happened(self) -> np.ndarray:
        """Which rows are of the class ``label``."""
        return self._codes == self._judged

    @cached_property
    def groups(self) -> np.ndarray | None:
        """What intervals resample in place of rows: the groups, or else a log's first entity."""
        return entities_of(self.data.X) if self.data.groups is None else self.data.groups

    @cached_property
    def prevalence(self) -> float:
        """The weighted share of the class ``label`` among the tested rows."""
        return float(np.average(self.happened, weights=self._weights))

    @cached_property
    def threshold(self) -> float:
        """The risk at which the models are compared: as stated, or else the prevalence."""
        if not 0 < self.prevalence < 1:  # which is no risk to act on
            return self.stated_threshold or 0.5
        return self.stated_threshold or float(np.clip(float(f"{self.prevalence:.2g}"), 1e-6, 0.99))

    @cached_property
    def request(self) -> Request:
        """The thresholds of the decision curves, the false-alarm rates and the sizes of lists."""
        ladder = [round(step * 10.0**power, 12) for power in range(-6, 9) for step in _ROUND]
        if 0 < self.prevalence < RARE:
            risks = [risk for risk in ladder if self.prevalence / 4 <= risk < 1]
        else:
            highest = max(10 * self.prevalence / (1 + 9 * self.prevalence), 0.2)  # tenfold odds
            risks = (np.arange(1, min(100 * highest, 96), 1 + (highest > 0.4)) / 100).tolist()
        tops = [int(k) for k in ladder if 10 <= k <= self.tested.sum() / 2]
        rates = tuple(FALSE_ALARM_RATES.values())
        return Request(tuple(sorted({*risks, self.threshold})), rates, tuple(tops))

    @cached_property
    def figures(self) -> pd.DataFrame:
        """Each model's figures."""
        return _tidy({(model,): each.table for model, each in self._estimates.items()}, "model")

    def get(self, model: str, figure: str, rule: str = "", at: float = 0.0) -> pd.Series:
        """Return one figure's value, low and high; NaN if the model has no such figure."""
        return self._estimates[model].table.reindex([(figure, rule, float(at))]).iloc[0]

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each model's figures less those of each later model."""
        gaps: Tables = {
            (a, b): difference(self._estimates[a], self._estimates[b], self._bootstrap)
            for a, b in combinations(self.models, 2)
        }
        return _tidy(gaps, "model", "other")

    @cached_property
    def subgroups(self) -> pd.DataFrame:
        """Each model's figures within each subgroup."""
        found: Tables = {}
        for name, column in () if self.data.by is None else self.data.by.items():
            column, are_codes = column[self.tested], self._holds_codes(column)
            for level, mask in subgroups_of(column, are_codes).items():
                among = self.tested.copy()
                among[self.tested] = mask
                found |= self._of_part((str(name), level), among, self._judged)
        return _tidy(found, "by", "subgroup", "rows", "positives", "model")

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each model's figures for each class against the rest, the rarest classes first."""
        found: Tables = {}
        counts = np.bincount(self._codes[self.tested])
        if self.data.positive is None:
            for code in [c for c in np.argsort(counts, kind="stable") if counts[c]][:MOST_CLASSES]:
                found |= self._of_part((str(self.classes[code]),), self.tested, code)
        return _tidy(found, "class", "rows", "positives", "model")

    @cached_property
    def cohort(self) -> pd.DataFrame:
        """Each column by outcome, in all rows."""
        outcomes = {str(c): self._codes == code for code, c in enumerate(self.classes.tolist())}
        if len(outcomes) > 6:
            outcomes = {f"not {self.label}": ~self.happened, str(self.label): self.happened}
        return cohort_table(self.data.X, {f"outcome {k}": mask for k, mask in outcomes.items()})

    @cached_property
    def effects(self) -> dict[str, pd.DataFrame]:
        """By model, each column's ``importance``, and the mean ``risks`` at some ``values``."""
        found = {model: mean_effects(each.effects) for model, each in self.held_out.items()}
        return {model: table for model, table in found.items() if len(table)}

    @cached_property
    def importances(self) -> pd.DataFrame:
        """A row a column, the first model's leading columns first, and a column a model."""
        table = pd.DataFrame({model: each["importance"] for model, each in self.effects.items()})
        return table.sort_values(list(table.columns), ascending=False).rename_axis("column")

    def calibration_curve(self, model: str) -> Curve | None:
        """Return the smooth curve; None with one class or one risk."""
        _, logits, positives, negatives, _ = self._estimates[model].tally
        if np.ptp(logits) < 1e-9 or not (positives[0].any() and negatives[0].any()):
            return None
        mass = positives[0] / positives[0].sum() + negatives[0] / negatives[0].sum()
        ends = np.quantile(logits, [0.01, 0.99], weights=mass, method="inverted_cdf")
        at = np.linspace(ends[0], ends[1], 80)
        curves = smooth_curves(logits[::-1], positives[:, ::-1], negatives[:, ::-1], at)
        return Curve(expit(at), curves[0], *self._bootstrap.interval(curves).clip(0, 1))

    def ranking_curves(self, model: str) -> np.ndarray:
        """Return the pooled ROC and precision-recall curves, laid out as ``score_fold`` does."""
        scored = self.scored(model)
        truth, scores = scored.happened.astype(np.intp), np.column_stack([scored.scores] * 2)
        return score_fold(truth, scored.weights, truth, scores, 1, False)[1]

    def point_estimates(self, model: str, risks: tuple[float, ...]) -> dict[Key, float]:
        """Return a model's figures without intervals, which is quick enough for a suite."""
        return point_estimates(self.scored(model), model in self.risk_models, Request(risks))

    def scored(self, model: str, code: int | None = None) -> Scored:
        """Return a model's entries for a class, by default ``label``."""
        code = self._judged if code is None else code
        rows, prediction = self.held_out[model].rows, self.held_out[model].prediction
        amounts = np.zeros(len(self._codes)) if self.data.amount is None else self.data.amount
        return Scored(
            rows,
            prediction.scores[:, code if self.data.positive is None else 0],
            self._codes[rows] == code,
            self._weights[rows] / self._times_tested[rows],
            prediction.decided == code,
            np.fmax(np.asarray(amounts, float), 0)[rows],  # a gap or a refund is no loss
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each model and each time that it was tested on a row."""
        labels = self.classes if self.data.positive is None else None
        parts = [
            each.to_frame(self.data, self._judged, labels).assign(model=model)
            for model, each in self.held_out.items()
        ]
        return pd.concat(parts, ignore_index=True).assign(dataset=self.data.name)

    @cached_property
    def _codes(self) -> np.ndarray:
        return pd.Index(self.classes.tolist()).get_indexer(self.data.y)

    @cached_property
    def _judged(self) -> int:
        positive = self.data.positive
        code = None if positive is None else self.classes.tolist().index(positive)
        return judged_class(self._codes, code)

    @cached_property
    def _times_tested(self) -> np.ndarray:
        return np.bincount(self.held_out[self.models[0]].rows, minlength=len(self._codes))

    @cached_property
    def _weights(self) -> np.ndarray:
        """Each row's weight: 1 on average over the tested rows, and 0 for the others."""
        weights = self.tested * (1.0 if self.data.weights is None else self.data.weights)
        return np.asarray(weights / weights[self.tested].mean())

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap.of(self.tested, self.happened, self.groups, self.seed)

    @cached_property
    def _estimates(self) -> dict[str, Estimates]:
        return {
            m: self._estimate(m, self.scored(m), self.request, self._bootstrap) for m in self.models
        }

    def _estimate(
        self, model: str, scored: Scored, request: Request, bootstrap: Bootstrap
    ) -> Estimates:
        found = estimate(scored, model in self.risk_models, request, bootstrap)
        return found if model in self.ranking_models else found.without_ranking()

    def _of_part(self, names: tuple[str, ...], among: np.ndarray, code: int) -> Tables:
        """Return each model's main figures for one class on a mask of rows."""
        happened = self._codes == code
        bootstrap = Bootstrap.of(among, happened, self.groups, self.seed)
        counts, request = (among.sum(), happened[among].sum()), Request((self.threshold,))
        found: Tables = {}
        for model, held_out in self.held_out.items():
            scored = self.scored(model, code).only(among[held_out.rows])
            found[*names, *counts, model] = self._estimate(model, scored, request, bootstrap).table
        return found

    def _holds_codes(self, column: pd.Series) -> bool:
        """Tell whether a column names the groups, or is a category although it holds numbers."""
        X, sites = self.data.X, self.data.group_names
        if isinstance(X, pd.DataFrame) and column.name in X and X[column.name].dtype == "category":
            return True
        return sites is not None and (pd.factorize(sites)[0] == pd.factorize(column)[0]).all()


def check_threshold(threshold: float | None) -> None:
    """Refuse a stated threshold that is no risk."""
    check = between(0, 1, closed=False).or_none()
    if not check.allows(threshold):
        raise ValueError(f"threshold must be {check.words}, not {threshold!r}.")


def _tidy(tables: Tables, *names: str) -> pd.DataFrame:
    """Stack tables of figures, with each one's key in the columns ``names``."""
    columns = [*names, *Key._fields, "value", "low", "high"]
    parts = [
        table.reset_index().assign(**dict(zip(names, key, strict=True)))
        for key, table in tables.items()
    ]
    return pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)
