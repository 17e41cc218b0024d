"""A training set of relational examples, as a table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ensembles.aggregates.search import AggregateSearch
from ensembles.aggregates.spaces import Space, space_of
from ensembles.attributes.residuals import HeldOutRisks
from ensembles.boosting.fitting import Boosted, Booster
from ensembles.decision.splits import InnerSplits, draw_rows
from ensembles.decision.training import FlatTraining
from trees.data.training import Training
from trees.engine.boosting.records import BoostingSettings
from trees.logic import Examples
from trees.logic.flattening import Attribute, Flattening
from trees.logic.language.measures import Property
from trees.logic.schemas import TableSchemas

STARTING_CELLS = 15_000_000  # examples times the aggregates to start from, within these bounds:
FEWEST_STARTING, MOST_STARTING = 40, 100
SEARCHED_ROWS = 15_000  # of a class
JUDGING_ROWS = 6000  # of those, drawn by their residuals, give an aggregate its fitness
MAX_SEARCHES, MAX_ROUNDS = 3, 200
MIN_FALL = 3.0  # in the summed held-out log loss, for new aggregates to be kept
N_PERIODS = 20  # of equal rows, which the search deals to its folds
# Only its residuals are used, so this boosting is quick and rough.
_ROUGH = BoostingSettings(
    learning_rate=0.2,
    max_leaves=12,
    l2=2.0,
    min_hessian=1e-3,
    column_share=0.5,
    row_share=0.8,
    min_draws=1000.0,
)


def flattened(training: Training, search: bool, rng: np.random.Generator) -> Training:
    """Return the training set as a table. One that is a table already is returned as it is.

    The columns are the simple aggregates, which no label chooses, and those that a search adds.
    """
    if training.is_table:
        return training
    schemas = training.given.schemas()
    training = replace(training, given=training.given.conformed(schemas))
    X, sample = training.given, _sample(training, rng)
    flattening, space = _starting(sample.given, schemas, len(X))
    if search:
        flattening = _extended(flattening, sample, space, rng)
    return FlatTraining.of_examples(training, flattening)


def simple_flattening(X: Examples) -> Flattening:
    """Return the simple aggregates alone, for a model that has no search of its own."""
    schemas, some = X.schemas(), slice(None, None, len(X) // SEARCHED_ROWS + 1)
    return _starting(X.conformed(schemas)[some], schemas, len(X))[0]


def _starting(
    sample: Examples, schemas: TableSchemas, n_examples: int
) -> tuple[Flattening, Space[Attribute]]:
    n_starting = np.clip(STARTING_CELLS // n_examples, FEWEST_STARTING, MOST_STARTING)
    space = space_of(sample, int(n_starting))
    if not (attributes := space.starting()):
        raise ValueError("The examples have no column and no linked rows to learn from.")
    return Flattening(sample.store.main, schemas, tuple(attributes)), space


def _sample(training: Training, rng: np.random.Generator) -> Training:
    """Return the rows to search on. With times, whole periods are held out in turn."""
    everything = np.arange(len(training.labels))
    rows, weights = draw_rows(everything, training.labels, training.weights, SEARCHED_ROWS, rng)
    groups = training.groups
    if groups is None and training.time is not None:
        earlier = np.sort(training.time).searchsorted(training.time)
        groups = earlier * N_PERIODS // len(earlier)
    return replace(
        training,
        given=training.given[rows],
        labels=training.labels[rows],
        weights=weights,
        groups=None if groups is None else pd.factorize(groups[rows])[0],
        time=None,
    )


def _extended(
    flattening: Flattening, sample: Training, space: Space[Attribute], rng: np.random.Generator
) -> Flattening:
    """Search the residuals of a boosting, and boost again with what is found, while that pays."""
    if not (founders := space.founders(rng)):
        return flattening
    founders += [each for each in flattening.attributes if not isinstance(each, Property)]
    inner, seed = InnerSplits.of(sample, len(sample.labels), rng), int(rng.integers(2**62))
    if len(inner.splits) < 2:
        return flattening

    def boost(columns: Flattening) -> tuple[Boosted, Training]:
        table = FlatTraining.of_examples(sample, columns)
        free, own = np.zeros(len(columns.names), dtype=np.int8), np.random.default_rng(seed)
        booster = Booster(table, inner, _ROUGH, MAX_ROUNDS, free, own, 1)
        return booster.fit([[] for _ in inner.splits]), table

    best, table = boost(flattening)
    for _ in range(MAX_SEARCHES):
        held_out = HeldOutRisks.of(best.logits, table, inner).sample(JUDGING_ROWS, rng)
        found = AggregateSearch(held_out, space).run(founders, list(flattening.attributes), rng)
        if not found:
            break
        extended = replace(flattening, attributes=(*flattening.attributes, *found))
        tried, table = boost(extended)
        if tried.loss > best.loss - MIN_FALL:
            break
        best, flattening, founders = tried, extended, [*founders, *found]
    return flattening
