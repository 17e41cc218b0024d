"""Fitting the additive model: its design, and its penalties by held-out loss."""

from functools import cache

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from ensembles.additive import regression
from ensembles.additive.design import Basis, laid_out, level_basis, number_basis, summed_effects
from ensembles.additive.regression import Problem, Solution
from ensembles.additive.shuffling import shuffled_logits
from ensembles.additive.terms import AdditiveTerms, Term
from ensembles.attributes.expressions import codes_of
from ensembles.decision.gains import Gains, Shuffled, rows_to_shuffle
from ensembles.decision.parts import FittedPart, as_logits
from ensembles.decision.splits import Drawn, InnerSplits, draw_rows, most_drawn, n_rare
from trees import sizes
from trees.data.training import Training

INTERCEPT, DENSE, MANY_LEVELS = range(3)  # the blocks of coefficients that share a penalty
FIRST_PENALTIES = (1e-6, 64.0, 8.0)
STEP = 4.0  # a factor on a penalty
MAX_STEPS = 7
SHUFFLED_ROWS = 1200  # for the columns' gains: few enough to cost little beside a fit
MIN_FALL = 0.1  # in the summed held-out log loss, for a step to be taken

_threads = cache(ThreadpoolController)


def fit_additive(
    training: Training, inner: InnerSplits, monotonic: np.ndarray, rng: np.random.Generator
) -> FittedPart:
    """Fit a regression for each split, and return the mean of the final ones."""
    drawn = _rows_to_learn(training, inner, rng)
    values = np.asfortranarray(training.values[drawn.rows], dtype=np.float64)
    smooth = values.shape[1] < sizes.COLUMNS_PER_RARE_ROW * n_rare(training)
    bases = [
        level_basis(j, values[:, j], n)
        if n
        else number_basis(j, values[:, j], smooth, monotonic[j])
        for j, n in enumerate(training.schema.n_levels.tolist())
    ]
    bases.sort(key=lambda basis: basis.effects is None)
    problem = _problem(bases, values, drawn, training, inner)
    # The products are too thin to share among threads, and one thread gives one result.
    with _threads().limit(limits=1, user_api="blas"):
        best = _best_penalties(problem)
    logits = _held_out_logits(best, bases, drawn, training, inner)
    coefficients = as_logits(best.coefficients[inner.final].mean(axis=0).T)
    ends = np.cumsum([1, *(len(basis.signs) for basis in bases)])
    intercepts, terms = coefficients[0], []
    for basis, own in zip(bases, np.split(coefficients, ends)[1:], strict=False):
        effects = own if basis.effects is None else basis.effects @ own
        term, mean = Term.centred(basis.column, basis.knots, effects, values, drawn.weights)
        terms.append(term)
        intercepts = intercepts + mean
    terms.sort(key=lambda term: term.column)
    held_out = as_logits(logits) + inner.prevalence_shifts(training)
    folds = inner.folds[drawn.rows]
    places, shuffled = rows_to_shuffle(training, drawn.rows[folds >= 0], SHUFFLED_ROWS), []
    for split in np.unique(folds[places]):
        own = places[folds[places] == split]
        shuffled.append(
            Shuffled(drawn.rows[own], shuffled_logits(problem, best, bases, split, own))
        )
    return FittedPart(AdditiveTerms(terms, intercepts), Gains.of(shuffled, training), held_out)


def _rows_to_learn(training: Training, inner: InnerSplits, rng: np.random.Generator) -> Drawn:
    """Return some of the scored rows, and after them some that no split tests."""
    most, weights = most_drawn(training), inner.weights.copy()
    weights[inner.scored.rows] = inner.scored.weights
    kinds = inner.scored.rows, np.flatnonzero(inner.folds < 0)
    parts = (draw_rows(rows, training.labels, weights, most, rng) for rows in kinds)
    return Drawn(*map(np.append, *parts))


def _held_out_logits(
    best: Solution, bases: list[Basis], learnt: Drawn, training: Training, inner: InnerSplits
) -> np.ndarray:
    """Return each scored row's logits under the split that tests it."""
    rows, weights = inner.scored
    places, is_learnt = np.arange(len(rows)), np.isin(rows, learnt.rows, kind="table")
    logits, folds = np.empty((len(rows), best.logits.shape[1])), inner.folds[rows]
    logits[is_learnt] = best.logits[folds[is_learnt], :, places[: is_learnt.sum()]]
    others = places[~is_learnt]
    for first in range(0, len(others), sizes.MIN_DRAWN):
        some = others[first : first + sizes.MIN_DRAWN]
        values = np.asfortranarray(training.values[rows[some]], dtype=np.float64)
        problem = _problem(bases, values, Drawn(rows[some], weights[some]), training, inner)
        found = regression.logits_of(problem, best.coefficients)
        logits[some] = found[folds[some], :, places[: len(some)]]
    return logits


def _problem(
    bases: list[Basis], values: np.ndarray, drawn: Drawn, training: Training, inner: InnerSplits
) -> Problem:
    (rows, weights), wide = drawn, [basis for basis in bases if basis.effects is None]
    signs = np.concatenate([[0], *(basis.signs for basis in bases if basis.effects is not None)])
    dense, at = np.ones((len(signs), len(rows)), dtype=np.float32), 1
    for j, knots, effects, own in bases:
        if effects is not None:
            dense[at : at + len(own)] = summed_effects(laid_out([(j, knots, effects)]), values)
            at += len(own)
    widths = np.array([len(basis.signs) for basis in wide], dtype=np.int64)
    codes = codes_of(values[:, [basis.column for basis in wide]])
    levels = codes % widths + widths.cumsum() - widths
    entries = (
        np.ones(levels.size, dtype=np.float32),
        levels.ravel(),
        np.arange(len(rows) + 1) * len(wide),
    )
    return Problem(
        dense=dense,
        indicators=sparse.csr_array(entries, (len(rows), widths.sum())),
        labels=training.labels[rows],
        n_classes=len(training.classes),
        training_weights=np.array(
            [weights * each.train[rows] for each in inner.splits], np.float32
        ),
        test_weights=np.array([weights * each.test[rows] for each in inner.splits], np.float32),
        signs=signs,
    )


def _best_penalties(problem: Problem) -> Solution:
    """Move each block's penalty in turn, down or else up, while the held-out loss falls."""
    widths = 1, len(problem.dense) - 1, problem.indicators.shape[1]
    blocks, penalties = (
        np.repeat([INTERCEPT, DENSE, MANY_LEVELS], widths),
        np.array(FIRST_PENALTIES),
    )
    best = regression.solve(problem, penalties[blocks], regression.start(problem))
    for block in np.unique(blocks[1:]):
        for factor in (1 / STEP, STEP):
            before = best
            for _ in range(MAX_STEPS):
                tried = np.where(np.arange(len(penalties)) == block, factor, 1) * penalties
                solution = regression.solve(problem, tried[blocks], best)
                if solution.held_out_loss > best.held_out_loss - MIN_FALL:
                    break
                best, penalties = solution, tried
            if best is not before:
                break
    return best
