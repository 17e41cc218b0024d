"""Boosting, then searching its residuals for attributes, and boosting again while that pays."""

import numpy as np

from ensembles.attributes.crosses import find_crosses
from ensembles.attributes.expressions import Expression, cross
from ensembles.attributes.residuals import HeldOutRisks
from ensembles.attributes.search import ExpressionSearch
from ensembles.boosting.fitting import Boosted, Booster
from ensembles.decision.gains import Gains
from ensembles.decision.parts import FittedPart
from trees import sizes

MAX_SEARCHES = 2  # the second finds what the first one's attributes had hidden
MIN_FALL = 3.0  # in the summed held-out log loss, for new attributes to be kept


def fit_boosted(booster: Booster, construct: bool, rng: np.random.Generator) -> FittedPart:
    """Return the boosted trees, with such constructed attributes as lower their held-out loss."""
    attributes: list[list[Expression]] = [[] for _ in booster.inner.splits]
    best = booster.fit(attributes)
    for search in range(MAX_SEARCHES if construct else 0):
        found = _search(booster, best, rng, with_crosses=search == 0)
        extended = [
            list(dict.fromkeys(old + new)) for old, new in zip(attributes, found, strict=True)
        ]
        # What is real shows in most splits, as they share most of their rows.
        n_extended = sum(extended[split] != attributes[split] for split in booster.inner.final)
        if 2 * n_extended < len(booster.inner.final):
            break
        tried = booster.fit(extended)
        if tried.loss > best.loss - MIN_FALL:
            break
        best, attributes = tried, extended
    logits = best.logits + booster.inner.prevalence_shifts(booster.training)
    return FittedPart(best.trees, Gains.of([best.probe.shuffled()], booster.training), logits)


def _search(
    booster: Booster, boosted: Boosted, rng: np.random.Generator, with_crosses: bool
) -> list[list[Expression]]:
    training, schema = booster.training, booster.training.schema
    held_out = HeldOutRisks.of(boosted.logits, training, booster.inner)
    # No expression could be kept monotonic in a column, so a constrained column enters none.
    relevance = np.where(booster.monotonic != 0, np.nan, boosted.relevance)
    n_pairs = 1.5 * schema.kinds.count("number") ** 2 + 10 * len(schema.kinds)
    n_rows = int(np.clip(sizes.SEARCH_CELLS / n_pairs, sizes.LEAST_SEARCHED, sizes.MOST_SEARCHED))
    search = ExpressionSearch(held_out.sample(n_rows, rng), schema, relevance)
    found = search.run(int(rng.integers(2**62)))
    if with_crosses:
        kept = find_crosses(held_out, schema.n_levels)
        made = {columns: cross(columns, training.values) for columns in set().union(*kept)}
        found = [own + [made[each] for each in new] for own, new in zip(found, kept, strict=True)]
    return found
