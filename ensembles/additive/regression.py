"""Ridge logistic regression for every split at once, so that one pass over the rows serves all."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import Bounds, minimize

MAX_PRECONDITIONED = 1200  # dense columns; past here their Gram matrix costs more than it saves
GRAM_ROWS = 2000


class Problem(NamedTuple):
    """Rows of a design, with a weight in each split. The first dense column is the intercept."""

    dense: np.ndarray  # a row for each column
    indicators: sparse.csr_array
    labels: np.ndarray
    n_classes: int
    training_weights: np.ndarray  # by split and row
    test_weights: np.ndarray
    signs: np.ndarray  # of the dense columns


class Solution(NamedTuple):
    """Coefficients by split, output and column; logits by split, output and row."""

    coefficients: np.ndarray
    logits: np.ndarray
    held_out_loss: float


def start(problem: Problem) -> Solution:
    """Return the intercepts alone."""
    sizes = np.array(
        [np.bincount(problem.labels, w, problem.n_classes) for w in problem.training_weights]
    )
    intercepts = np.log(np.maximum(sizes, 0.1))
    intercepts = (intercepts - intercepts[:, :1])[:, problem.n_classes == 2 :]
    coefficients = np.zeros((*intercepts.shape, len(problem.dense) + problem.indicators.shape[1]))
    coefficients[..., 0] = intercepts
    return _solution(problem, coefficients)


def solve(problem: Problem, penalties: np.ndarray, first: Solution) -> Solution:
    """Minimise the penalised loss by L-BFGS, in coordinates that nearly whiten its Hessian."""
    n_dense, shape = len(problem.dense), first.coefficients.shape
    risks = _losses_and_risks(first.logits, problem.labels)[1]
    curvature = ((risks * (1 - risks)).mean(axis=1) * problem.training_weights).mean(axis=0) + 1e-6
    whiten, scales = _preconditioner(problem, curvature, penalties)
    happened = (problem.labels == np.arange(problem.n_classes)[-shape[1] :, None]).astype(
        np.float32
    )

    def coefficients_at(point: np.ndarray) -> np.ndarray:
        moves = point.reshape(shape) * scales
        if whiten is not None:
            moves[..., :n_dense] = moves[..., :n_dense] @ whiten
        return np.asarray(first.coefficients + moves)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = coefficients_at(point)
        losses, risks = _losses_and_risks(logits_of(problem, coefficients), problem.labels)
        risks -= happened
        risks *= problem.training_weights[:, None]
        errors = risks.reshape(-1, risks.shape[-1])
        gradient = np.hstack(
            [errors @ problem.dense.T, (problem.indicators.T @ errors.T).T]
        ).reshape(shape)
        gradient = gradient + (pull := penalties * coefficients)
        if whiten is not None:
            gradient[..., :n_dense] = gradient[..., :n_dense] @ whiten.T
        loss = (losses * problem.training_weights).sum(dtype=np.float64) + 0.5 * np.vdot(
            pull, coefficients
        )
        return loss, (gradient * scales).ravel()

    bounds = None
    if problem.signs.any():
        signs = np.append(problem.signs, np.zeros(shape[-1] - n_dense))
        zero = -first.coefficients / scales
        bounds = Bounds(
            np.where(signs > 0, zero, -np.inf).ravel(), np.where(signs < 0, zero, np.inf).ravel()
        )
    options = {"maxcor": 5, "maxiter": 60, "gtol": 0.1, "ftol": 3e-5}
    found = minimize(
        objective,
        np.zeros(shape).ravel(),
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        options=options,
    )
    coefficients = coefficients_at(found.x)
    coefficients[..., :n_dense] *= coefficients[..., :n_dense] * problem.signs >= 0  # rounding
    return _solution(problem, coefficients)


def _preconditioner(
    problem: Problem, curvature: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray]:
    """Return a matrix for the dense columns, unless bounded or many, and a scale for all."""
    n_dense = len(problem.dense)
    # Rows at even steps of the summed curvature, so that each stands for as much of it.
    n = min(GRAM_ROWS, len(curvature))
    summed = np.cumsum(curvature, dtype=np.float64)
    sample = problem.dense[:, summed.searchsorted((np.arange(n) + 0.5) * summed[-1] / n)]
    unit = summed[-1] / n
    diagonal = np.append(unit * (sample**2).sum(axis=1), problem.indicators.T @ curvature)
    scales = (diagonal + penalties) ** -0.5
    if problem.signs.any() or n_dense > MAX_PRECONDITIONED:
        return None, scales
    hessian = unit * (sample @ sample.T).astype(np.float64)
    hessian += np.diag(penalties[:n_dense] + 1e-4 * diagonal[:n_dense] + 3 * unit)
    scales[:n_dense] = 1.0
    return linalg.solve_triangular(np.linalg.cholesky(hessian), np.eye(n_dense), lower=True), scales


def logits_of(problem: Problem, coefficients: np.ndarray) -> np.ndarray:
    """Return the logits by split, output and row."""
    flat, n_dense = (
        coefficients.reshape(-1, coefficients.shape[-1]).astype(np.float32),
        len(problem.dense),
    )
    logits = flat[:, :n_dense] @ problem.dense
    if problem.indicators.shape[1]:
        logits += (problem.indicators @ flat[:, n_dense:].T).T
    return np.asarray(logits.reshape(*coefficients.shape[:2], -1))


def _losses_and_risks(logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each split's log loss on each row, and its probabilities of the outputs."""
    if logits.shape[1] == 1:
        logits = logits.clip(-80, 80)
        odds = np.exp(logits)
        totals = odds + 1
        return np.log(totals[:, 0]) - logits[:, 0] * labels.astype(np.float32), odds / totals
    logits = logits - logits.max(axis=1, keepdims=True)
    odds = np.exp(logits)
    totals = odds.sum(axis=1, keepdims=True)
    return np.log(totals[:, 0]) - logits[:, labels, np.arange(len(labels))], odds / totals


def _solution(problem: Problem, coefficients: np.ndarray) -> Solution:
    logits = logits_of(problem, coefficients)
    losses = _losses_and_risks(logits, problem.labels)[0]
    return Solution(
        coefficients, logits, float((losses * problem.test_weights).sum(dtype=np.float64))
    )
