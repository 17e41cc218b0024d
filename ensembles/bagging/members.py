"""Growing an ensemble's members, with their votes on rows that played no part in making them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from ensembles.bagging.bags import Design, draw_bags, drawn_rows, untouched_rows
from ensembles.decision.risks import HeldOut
from trees.data.numeric import NumericEncoder
from trees.data.training import Training, take_rows
from trees.estimators.budgeted import Bag, BudgetedGARGDTClassifier
from trees.estimators.single import TreeClassifier
from trees.model.forest import FlatTree, join, vote


@dataclass
class Batch:
    """Some members, and their summed votes on held-out ``rows``.

    The first axis of ``votes`` and ``n_voters`` parts the members into interleaved panels.
    """

    rows: Any
    votes: np.ndarray
    n_voters: np.ndarray
    trees: list[FlatTree] = field(default_factory=list)
    models: list[Any] = field(default_factory=list)
    supports: list[np.ndarray] = field(default_factory=list)


@dataclass(frozen=True)
class Nursery:
    """All that is needed to grow members, in a thread or on another machine.

    ``order`` lists the rows by class, and at random within a class.
    """

    training: Training
    order: np.ndarray
    member: Any
    design: Design
    sampler: Any
    view: NumericEncoder | None
    n_panels: int

    def lineage(self, held_out: np.ndarray, alphas: Sequence[float], seed: int) -> Batch:
        """Evolve one population over a bag for each α.

        Every bag shapes the later ones' members, so only rows that the whole lineage never saw can
        judge it: those marked in ``held_out``.
        """
        bags = self._bags(self.order[~held_out[self.order]], alphas, seed)
        winners = list(self.member.winners(bags, self.training.schema.n_levels, seed + 1))
        trees = [winner.tree for winner in winners]
        batch = self._empty_batch(np.flatnonzero(held_out), int(held_out.sum()))
        for panel in range(min(self.n_panels, len(trees))):
            voters = trees[panel :: self.n_panels]
            batch.votes[panel], batch.n_voters[panel] = self._vote(voters, batch.rows), len(voters)
        batch.trees, batch.supports = trees, [winner.support for winner in winners]
        return batch

    def independents(self, alphas: Sequence[float], seed: int) -> Batch:
        """Fit a member to a bag for each α; the rows outside a bag judge its member."""
        training, member = self.training, clone(self.member)
        batch = self._empty_batch(slice(None), len(training.labels))
        for i, bag in enumerate(draw_bags(training, self.order, self.design, alphas, seed)):
            outside, bag = untouched_rows(bag), self._resampled(bag, seed + i)
            votes = batch.votes[i % self.n_panels]
            if takes_alpha(member):
                member.alpha = bag.alpha
            if isinstance(member, TreeClassifier):
                rows, weights = drawn_rows(bag)
                batch.trees.append(member.plant(bag.training, rows, weights, seed + i))
                batch.supports += [member.support_] if hasattr(member, "support_") else []
                votes[:, outside] += self._vote(batch.trees[-1:], outside)
            else:
                batch.models.append(self._fit_model(member, bag, seed + i))
                if len(outside):
                    X = self._rows_for_model(training, outside)
                    votes[:, outside] += model_votes(batch.models[-1], X, len(votes)).T
            batch.n_voters[i % self.n_panels, outside] += 1
        return batch

    def _empty_batch(self, rows: Any, n_rows: int) -> Batch:
        votes = np.zeros((self.n_panels, len(self.training.classes), n_rows))
        return Batch(rows, votes, np.zeros((self.n_panels, n_rows)))

    def _bags(self, pool: np.ndarray, alphas: Sequence[float], seed: int) -> Iterator[Bag]:
        for i, bag in enumerate(draw_bags(self.training, pool, self.design, alphas, seed)):
            yield self._resampled(bag, seed + i)

    def _resampled(self, bag: Bag, seed: int) -> Bag:
        if self.sampler is None or self.view is None:
            return bag
        from ensembles.bagging.resampling import resample  # imbalanced-learn is slow to import

        return resample(bag, self.sampler, self.view, self.design, seed)

    def _vote(self, trees: list[FlatTree], rows: np.ndarray) -> np.ndarray:
        return vote(join(trees), self.training.matrix, rows, self.training.schema.max_levels)

    def _rows_for_model(self, training: Training, rows: np.ndarray) -> Any:
        if self.view is not None and not takes_any_column(self.member):
            return self.view.expand(training.values[rows])
        if training.given is None:
            frame = training.schema.decode(training.values[rows])
            return frame if isinstance(self.training.given, pd.DataFrame) else frame.to_numpy()
        return take_rows(training.given, rows)

    def _fit_model(self, member: Any, bag: Bag, seed: int) -> Any:
        seeded = [name for name in member.get_params() if name.endswith("random_state")]
        model = clone(member).set_params(**dict.fromkeys(seeded, seed % 2**32))
        training, (rows, weights) = bag.training, drawn_rows(bag)
        extra = {}
        if has_fit_parameter(model, "sample_weight"):
            extra["sample_weight"] = weights
        else:  # repeat each row by its weight, rounded up or down at random
            chances = np.random.default_rng(seed).random(len(rows))
            rows = np.repeat(rows, (weights / min(weights.mean(), 1) + chances + 1e-9).astype(int))
        if training.groups is not None and has_fit_parameter(model, "groups"):
            extra["groups"] = training.groups[rows]
        return model.fit(self._rows_for_model(training, rows), training.labels[rows], **extra)


def held_out_votes(batches: list[Batch], training: Training, panels: slice) -> HeldOut:
    """Return some panels' mean votes on the rows that they can judge."""
    n_rows = len(training.labels)
    votes, n_voters = np.zeros((len(training.classes), n_rows)), np.zeros(n_rows)
    for batch in batches:
        for own, added in zip(votes, batch.votes[panels].sum(axis=0), strict=True):
            own[batch.rows] += added
        n_voters[batch.rows] += batch.n_voters[panels].sum(axis=0)
    rows = slice(None) if n_voters.all() else np.flatnonzero(n_voters)
    votes, n_voters = votes[:, rows], n_voters[rows]
    labels, weights = training.labels[rows], training.weights[rows]
    if len(labels) < n_rows:  # rare rows are in more bags, so fewer of them are left to judge
        weights = weights * (training.class_weights[labels] / np.bincount(labels, weights)[labels])
    votes /= n_voters
    unit = weights.mean() if len(weights) else 1.0  # so that the weights count rows
    return HeldOut(votes.T, labels, weights / unit, n_voters)


def is_budgeted(member: Any) -> bool:
    """Tell whether members of this kind evolve from bag to bag."""
    return isinstance(member, BudgetedGARGDTClassifier)


def takes_alpha(member: Any) -> bool:
    """Tell whether a member's ``alpha`` is ours; elsewhere that name means a penalty."""
    ours = any(kind.__module__.startswith("trees.") for kind in type(member).__mro__)
    return ours and "alpha" in vars(member)


def takes_any_column(member: Any) -> bool:
    """Tell whether a member is given the user's own columns, rather than plain numbers."""
    return isinstance(member, Pipeline) or get_tags(member).input_tags.string


def model_votes(model: Any, X: Any, n_classes: int) -> np.ndarray:
    """Return a fitted member's class shares, or its hard votes if it has no others."""
    votes = np.zeros((len(X), n_classes))
    if hasattr(model, "predict_proba"):
        votes[:, model.classes_] = model.predict_proba(X)
    else:
        votes[np.arange(len(X)), model.predict(X)] = 1.0
    return votes
