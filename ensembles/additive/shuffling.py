"""The additive model's held-out logits with each column shuffled."""

import numpy as np
from scipy import sparse

from ensembles.additive.design import Basis
from ensembles.additive.regression import Problem, Solution
from trees.inspection.log_odds import with_first_class


def shuffled_logits(
    problem: Problem, solution: Solution, bases: list[Basis], split: int, rows: np.ndarray
) -> np.ndarray:
    """Return the logits of ``Shuffled`` for some of a problem's rows that a split held out."""
    coefficients, donors = solution.coefficients[split], np.roll(rows, -(len(rows) // 2))
    n_dense, wide = len(problem.dense), [each.column for each in bases if each.effects is None]
    widths = [len(each.signs) for each in bases]
    owners = np.repeat([each.column for each in bases], widths)[: n_dense - 1]
    moves = problem.dense[1:, donors] - problem.dense[1:, rows]
    levels = problem.indicators.indices.reshape(problem.dense.shape[1], len(wide))
    logits = np.zeros((1 + len(bases), len(coefficients), len(rows)))
    for output, own in enumerate(coefficients):
        entries = own[1:n_dense], owners, np.arange(n_dense)
        logits[1:, output] = sparse.csc_array(entries, (len(bases), n_dense - 1)) @ moves
        effects = own[n_dense:]
        logits[1:, output][wide] = (effects[levels[donors]] - effects[levels[rows]]).T
    logits += solution.logits[split][:, rows]
    return with_first_class(logits, 0.0) if len(coefficients) == 1 else logits.transpose(0, 2, 1)
