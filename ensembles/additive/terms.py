"""A fitted additive model: an effect on the logits for each column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ensembles.additive.design import laid_out, locate, summed_effects
from trees.data.schema import Schema
from trees.engine.predicting.effects import Effects
from trees.inspection.shapley import Contributions
from trees.model.storage import checked_array, require
from trees.typing import State


class Term(NamedTuple):
    """A column's effect on each class's logit: at each knot or level, and last at a gap.

    ``shares`` tells how many training rows lie at or near each.
    """

    column: int
    knots: np.ndarray  # empty for a category
    effects: np.ndarray
    shares: np.ndarray

    @classmethod
    def centred(
        cls,
        column: int,
        knots: np.ndarray,
        effects: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray,
    ) -> tuple[Self, np.ndarray]:
        """Return a term whose mean on some weighted rows is 0, and the mean that it had."""
        below, part = locate(values[:, column], knots)
        shares = np.bincount(below % len(effects), weights * (1 - part), len(effects))
        shares += np.bincount((below + 1) % len(effects), weights * part, len(effects))
        shares = shares / shares.sum()
        mean = shares @ effects
        return cls(column, knots, effects - mean, shares), mean

    def at(self, values: np.ndarray) -> np.ndarray:
        """Return its effects on some encoded rows."""
        return summed_effects(laid_out([(0, self.knots, self.effects)]), values[:, [self.column]]).T


@dataclass
class AdditiveTerms:
    """A row's logits are ``intercepts`` plus each column's effect. The first logit is 0."""

    terms: list[Term]
    intercepts: np.ndarray

    def logits(self, values: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
        return np.asarray(summed_effects(self._effects, values).T + self.intercepts)

    def contributions(self, values: np.ndarray, direction: np.ndarray) -> Contributions:
        """Return the Shapley values of ``logits @ direction``: the terms, as they are centred."""
        credit = np.column_stack([(term.at(values) * direction).sum(axis=1) for term in self.terms])
        return Contributions(float(self.intercepts @ direction), credit)

    @property
    def columns(self) -> np.ndarray:
        return np.arange(len(self.terms))

    def switched_logits(
        self, values: np.ndarray, others: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        logits = self.logits(values.T)
        changes = (self.terms[j].at(others.T) - self.terms[j].at(values.T) for j in columns)
        return np.array([logits, *(logits + change for change in changes)])

    def attributes(self, names: Sequence[str]) -> list[str]:
        return []

    @cached_property
    def _effects(self) -> Effects:
        return laid_out([(term.column, term.knots, term.effects) for term in self.terms])

    def to_state(self) -> State:
        _, knots, effects, shares = zip(*self.terms, strict=True)
        return {
            "n_knots": np.array([len(each) for each in knots]),
            "knots": np.concatenate(knots),
            "effects": np.concatenate(effects),
            "shares": np.concatenate(shares),
            "intercepts": self.intercepts,
        }

    @classmethod
    def restore(cls, stored: State, schema: Schema, n_classes: int) -> Self:
        """Undo ``to_state``, trusting none of it."""
        n_knots = checked_array(stored["n_knots"], np.int64, len(schema.names))
        require(
            np.where(schema.n_levels > 0, n_knots == 0, n_knots > 0), "a term misfits its column"
        )
        sizes = n_knots + schema.n_levels + 1
        knots = checked_array(stored["knots"], np.float64, n_knots.sum())
        effects = checked_array(stored["effects"], np.float64, sizes.sum(), n_classes)
        shares = checked_array(stored["shares"], np.float64, sizes.sum())
        intercepts = checked_array(stored["intercepts"], np.float64, n_classes)
        for numbers in (knots, effects, shares, intercepts):
            require(np.isfinite(numbers), "a term is not a number")
        parts = (
            np.split(knots, n_knots.cumsum()),
            *(np.split(each, sizes.cumsum()) for each in (effects, shares)),
        )
        terms = list(map(Term, range(len(sizes)), *parts))
        require(
            [(term.knots[1:] > term.knots[:-1]).all() for term in terms], "knots are out of order"
        )
        return cls(terms, intercepts)
