"""The base of the models that add up logits: the blend, and each of its new parts alone."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ensembles.aggregates.training import flattened
from ensembles.attributes.reference import matched
from ensembles.boosting.trees import BoostedTrees
from ensembles.decision.classifier import RiskClassifier
from ensembles.decision.gains import as_shares
from ensembles.decision.held_out import HeldOut, VoteTally
from ensembles.decision.log_odds import PartsLogOdds
from ensembles.decision.logistic import Logistic, fit_logistic
from ensembles.decision.parts import FittedPart, Part
from ensembles.decision.splits import InnerSplits
from ensembles.decision.training import FitArguments, RoleColumn
from trees import sizes
from trees.data.schema import Schema
from trees.data.training import Training
from trees.estimators.parameters import draw_seed, with_parameters
from trees.inspection.explanation import Explanation
from trees.inspection.shapley import shapley_values
from trees.logic import Examples
from trees.model.reference import MIXED, Reference, weighted_sample
from trees.model.storage import checked_array, checked_shares, require
from trees.typing import ClassWeight, Label, Seed, State, TableLike

RARE_SHARE = 0.2  # with less outside the commonest class, predict is class-balanced by default
PULL = 15.0  # towards the prior weights: as if each were known to within a quarter
MAX_SLOPE = 3.0
MIN_SLOPE = 0.05  # of all parts together, so that their ranking survives a weak signal


@with_parameters
class LogitClassifier(RiskClassifier):
    """A class's logit is an offset plus the weighted logits of some parts."""

    calibrate: ClassVar[bool] = False  # type: ignore[misc]

    false_alarm_rate: float | None = None
    recall: float | None = None
    cost_ratio: float | None = None
    pos_label: Label = None
    class_weight: ClassWeight = None
    monotonic_cst: Mapping[str, int] | ArrayLike | None = None
    screen: bool = True
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    no_group: bool = False
    drop_unlabelled: bool = False
    n_jobs: int | None = None
    random_state: Seed = None

    def fit(
        self,
        X: TableLike | Examples,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: RoleColumn = None,
        time: RoleColumn = None,
    ) -> Self:
        """Fit on inner folds, and take the risks and the threshold from their held-out rows.

        ``groups`` keeps a patient's or an account's rows on one side of every split made here.
        With ``time``, the held-out rows are later than those that score them. Each is a value for
        each row, or the name of a column, which then is no feature.
        """
        self._check_parameters()
        training = self._begin_fit(
            FitArguments(X, y, sample_weight, groups, time), self.class_weight
        )
        rng = np.random.default_rng(draw_seed(self.random_state))
        training = flattened(training, getattr(self, "construct_attributes", True), rng)
        training.make_gaps_levels()
        monotonic = _monotonic_signs(self.monotonic_cst, training)
        # A rate of false alarms can be met only on many times as many rows as it allows one in.
        n_scored = max(sizes.MAX_SCORED, round(200 / (self.false_alarm_rate or 1)))
        inner = InnerSplits.of(training, n_scored, rng)
        fitted = self._fit_parts(training, inner, monotonic, rng)
        self.parts_ = {name: each.part for name, each in fitted.items()}
        self.combination_ = self._combine(fitted, training, inner)
        shares = np.array([each.gains.shares for each in fitted.values()])
        self._importances = as_shares((self.combination_.slopes[:, None] * shares).sum(axis=0))
        self._reference = self._summarise(training)
        self._end_fit(self._held_out(list(fitted.values()), training, inner), training)
        return self

    def predict_score(self, X: TableLike | Examples) -> np.ndarray:
        """Return the risks, which need no further calibration."""
        with self._as_table(X) as table:
            return self._risks_of(self._encode(table))

    def explain(self, X: TableLike | Examples, label: Label = None) -> Explanation:
        """Split the log-odds of each row's risk of a class among the columns.

        The class is ``pos_label_`` unless ``label`` names another.
        """
        with self._as_table(X) as table:
            c, values = self._class_index(label), self._encode(table)
        function = self._log_odds(c)
        parts = shapley_values(
            function, self._reference, values, function.known(values), self.n_jobs
        )
        risks = self._risks_of(values)[:, c]
        return Explanation.of(table, self._table_schema, self.classes_[c], risks, parts)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the gain on held-out rows, averaged over the weighted parts."""
        self._check_fitted()
        return self._by_given_column(self._importances)

    @property
    def _table_schema(self) -> Schema:
        self._check_fitted()
        if self.schema_ is None:
            raise ValueError("it describes no columns")
        return self.schema_

    def _check_parameters(self) -> None:
        """Raise a ValueError if one of a subclass's own parameters is out of range."""

    @abstractmethod
    def _fit_parts(
        self,
        training: Training,
        inner: InnerSplits,
        monotonic: np.ndarray,
        rng: np.random.Generator,
    ) -> dict[str, FittedPart]:
        """Return the parts by name."""

    @abstractmethod
    def _restore_part(self, name: str, stored: State) -> Part:
        """Rebuild a part from its state, trusting none of it."""

    def _prior_slopes(self, names: list[str], training: Training) -> np.ndarray:
        """Return the weights that the parts get where the held-out rows say little."""
        return np.ones(len(names))

    def _constructed(self) -> list[str]:
        names = self._table_schema.names
        return [words for part in self.parts_.values() for words in part.attributes(names)]

    def _encode(self, X: TableLike) -> np.ndarray:
        return self._table_schema.encode(X, keep_float32=True)

    def _summarise(self, training: Training) -> Reference:
        """Return made-up rows that look to the parts as the training rows do."""
        function = self._log_odds(0)
        reference = Reference.of(training, function.columns)
        for _, part in function.sampled:
            if isinstance(part, BoostedTrees) and any(e.constructed for e in part.expressions):
                rows, _ = weighted_sample(training, MIXED * reference.values.shape[1])
                reference = matched(reference, part.constructed(), training.values[rows])
        return reference

    def _risks_of(self, values: np.ndarray) -> np.ndarray:
        logits = [
            part.logits(values, self.n_jobs) if slope else 0.0 for slope, part in self._weighted()
        ]
        return self._combined(logits)

    def _log_odds(self, c: int) -> PartsLogOdds:
        return PartsLogOdds(self._weighted(), self.combination_.offsets, c)

    def _direction(self, label: Label) -> np.ndarray:
        """Return the weights on the logits that give a class's log-odds."""
        c, n_classes = self._class_index(label), len(self.classes_)
        return np.where(np.arange(n_classes) == c, 1, -1 / (n_classes - 1))

    def _weighted(self) -> list[tuple[float, Part]]:
        return list(zip(self.combination_.slopes.tolist(), self.parts_.values(), strict=True))

    def _combined(self, logits: Sequence[np.ndarray | float]) -> np.ndarray:
        slopes, offsets = self.combination_
        odds = np.add(sum(map(np.multiply, slopes, logits)), offsets, order="F")
        odds -= odds.max(axis=1, keepdims=True)
        np.exp(odds, out=odds)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _combine(
        self, fitted: dict[str, FittedPart], training: Training, inner: InnerSplits
    ) -> Logistic:
        scores = np.array([each.logits.T for each in fitted.values()])
        labels, weights = training.labels[inner.scored.rows], inner.scored.weights
        prior = Logistic(
            self._prior_slopes(list(fitted), training), np.zeros(len(training.classes))
        )
        fit = partial(fit_logistic, scores, labels, weights / weights.mean(), prior, PULL)
        free = fit((0.0, MAX_SLOPE))
        return free if free.slopes.sum() >= MIN_SLOPE else fit((MIN_SLOPE / len(fitted), MAX_SLOPE))

    def _held_out(
        self, fitted: list[FittedPart], training: Training, inner: InnerSplits
    ) -> HeldOut:
        def tally(logits: list[np.ndarray], n_voters: float) -> VoteTally:
            votes = VoteTally.empty(len(training.classes), len(training.labels))
            votes.add(inner.scored.rows, n_voters * self._combined(logits).T, n_voters)
            return votes

        voters = max(fitted, key=lambda each: each.n_members)
        full = tally([each.logits for each in fitted], voters.n_voters)
        halves = [each.logits if each.half_logits is None else each.half_logits for each in fitted]
        return HeldOut(full, tally(halves, voters.n_voters / 2), voters.n_members)

    def _decision_weights(self, training: Training) -> np.ndarray:
        priors = training.priors
        # By rows or by weight, so that survey weights cannot tip a rare class over the line.
        commonest = max(priors.max(), training.class_counts.max() / len(training.labels))
        is_rare = self.class_weight is None and commonest > 1 - RARE_SHARE
        return (
            np.asarray(1 / priors)
            if is_rare or self.class_weight == "balanced"
            else training.class_factors
        )

    def _fitted_state(self) -> State:
        stored = super()._fitted_state() | self.combination_._asdict()
        stored |= {"reference": self._reference._asdict(), "importances": self._importances}
        return stored | {"parts": {name: part.to_state() for name, part in self.parts_.items()}}

    def _restore(self, stored: State) -> None:
        super()._restore(stored)
        self.parts_ = {
            name: self._restore_part(name, each) for name, each in stored["parts"].items()
        }
        slopes = checked_array(stored["slopes"], np.float64, len(self.parts_))
        offsets = checked_array(stored["offsets"], np.float64, len(self.classes_))
        require(slopes.any() and np.isfinite(offsets).all(), "its parts have no weight")
        require((slopes >= 0) & (slopes <= MAX_SLOPE), "a part's weight is out of range")
        self.combination_, schema = Logistic(slopes, offsets), self._table_schema
        needed = self._log_odds(0).columns
        self._reference = Reference.restore(stored["reference"], schema.n_levels, needed)
        self._importances = checked_shares(stored["importances"], len(schema.names))


def _monotonic_signs(asked: Mapping[str, int] | ArrayLike | None, training: Training) -> np.ndarray:
    """Return 1, −1 or 0 for each feature: how the risk of the second class may go with it."""
    schema = training.schema
    names = schema.given_names
    if isinstance(asked, Mapping | pd.Series):
        by_name = {str(name): sign for name, sign in asked.items()}
        if unknown := [name for name in by_name if name not in names]:
            raise ValueError(f"monotonic_cst names {unknown[0]!r}, which is not a column.")
        asked = [by_name.get(name, 0) for name in names]
    signs = np.zeros(len(names)) if asked is None else np.asarray(asked)
    if signs.shape != (len(names),) or not np.isin(signs, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst must be -1, 0 or 1 for each of the {len(names)} columns.")
    signs = signs[schema.positions].astype(np.int8)
    if signs.any() and len(training.classes) > 2:
        raise ValueError(f"monotonic_cst needs two classes, but y has {len(training.classes)}.")
    if text := [
        name
        for name, kind, sign in zip(schema.names, schema.kinds, signs, strict=True)
        if sign and kind == "text"
    ]:
        raise ValueError(f"monotonic_cst needs an order, but column {text[0]!r} holds categories.")
    return signs
