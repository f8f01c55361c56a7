"""The end of the path of penalised least squares: the nearest exact fit on a support."""

from math import sqrt

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.linalg import EPS, dot
from skvarpro.core.problem import WorkingSet
from skvarpro.core.ridge import choose_ridge

# A term that shrinks to this share of its size was only there because `lam` was not zero.
_VANISHED = 1e-7


def interpolate(working_set: WorkingSet, coef: Array, linear_solver: str) -> tuple[Array, Array]:
    """Return a least-squares solution near `coef` on its terms, and the residual.

    This is the inner problem at `lam = 0` and `η = |coef|`. For the Lasso it carries the current
    linear piece of the path to its end.
    """
    penalty = working_set.penalty
    before = penalty.norms(coef)
    coef, residual = _correct(working_set, coef, linear_solver)
    for _ in range(3):
        kept = penalty.spread((penalty.norms(coef) >= _VANISHED * before) | (penalty.weights == 0))
        pruned = (np.maximum(coef, 0) if penalty.positive else coef) * kept
        if np.array_equal(pruned, coef):
            return coef, residual
        coef, residual = _correct(working_set, pruned, linear_solver)
    return pruned, working_set.data.residual(pruned)


def rounding_of(working_set: WorkingSet, coef: Array) -> float:
    """Return the size below which a residual cannot be told from zero."""
    data = working_set.data
    # Coefficients so huge that they cancel to nothing must not excuse any residual.
    return 8 * EPS * min(data.magnitudes(coef[None])[0], 1e8 * sqrt(data.whole.squared_norm))


def _correct(working_set: WorkingSet, coef: Array, linear_solver: str) -> tuple[Array, Array]:
    data, penalty = working_set.data, working_set.penalty
    coef, residual = coef.copy(), data.residual(coef)
    variances = penalty.spread(penalty.norms(coef)) * (coef > 0 if penalty.positive else 1)
    slots = np.flatnonzero(variances * data.squared_norms)
    rounding = rounding_of(working_set, coef)
    if not slots.size or dot(residual, residual) <= rounding**2:
        return coef, residual

    columns, variances = data.columns.select(slots), variances[slots]
    norms = data.squared_norms[slots]
    if (
        linear_solver == "auto"
        and not data.has_gram
        and columns.gram_cost(0) > 100 * columns.pass_cost
    ):
        linear_solver = "cg"
    gram = data.gram[np.ix_(slots, slots)] if data.has_gram else None
    noise, border = 1e-13 * float((variances * norms).min()), np.empty((0, columns.n_samples))
    ridge = choose_ridge(columns, linear_solver)(columns, variances, noise, border, gram)

    def is_stationary() -> bool:
        size = sqrt(dot(residual, residual))
        return size <= rounding or bool(
            np.all(columns.correlate(residual) ** 2 <= (rounding + 1e-11 * size) ** 2 * norms)
        )

    # A Gram matrix squares the condition number: refine, and in the end factor the columns.
    for solve in [lambda target: ridge.solve(target).coef] * 3 + [columns.regress] * 2:
        step = solve(residual)
        trial = residual - columns.predict(step)
        if dot(trial, trial) <= dot(residual, residual) * (1 + 1e-13):
            coef[..., slots] += step
            residual = data.residual(coef)
        if is_stationary():
            break
    return coef, residual
