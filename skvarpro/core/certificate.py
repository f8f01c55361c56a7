"""Duality gaps: proofs of how far coefficients are from the optimum.

For the residual `r` and any dual point `t u` that is orthogonal to the free columns,

    gap = ½|r - t u|² + lam Ω(x) - t <x, Aᵀu> + (lam Ω)*(t Aᵀu).
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, sqrt

import numpy as np
from scipy.linalg import eigvalsh

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.least_squares import Fit
from skvarpro.core.linalg import EPS, dot
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem, WorkingSet


@dataclass
class Point:
    """Coefficients on a working set, with their certificate for the whole problem."""

    working_set: WorkingSet
    coef: Array
    lam: float
    objective: float
    scores: Array
    # The gap that some terms' penalty and scores give.
    gap_from: Callable[[Penalty, Array], float]
    # No gap below this can be told from rounding.
    floor: float = 0.0

    @lazy
    def gap(self) -> float:
        """An upper bound on the objective's distance from the optimum."""
        return self.gap_from(self.working_set.problem.penalty, self.scores)

    @property
    def inner_gap(self) -> float:
        """The same bound for the problem restricted to the working set."""
        return self.gap_from(self.working_set.penalty, self.scores[self.working_set.terms])

    def allowed_gap(self, tol: float) -> float:
        """Return the largest gap that counts as converged."""
        return max(tol * self.objective, self.floor)


def _gap_function(
    working_set: WorkingSet,
    coef: Array,
    lam: float,
    squared_error: float,
    correlation: Array,
    misfit: Callable[[float], float],
) -> tuple[float, Callable[[Penalty, Array], float]]:
    """Return the objective and its gap, for a dual point's correlations and `½|r - t u|²`."""
    value, alignment = lam * working_set.penalty.value(coef), dot(coef, correlation)
    objective = squared_error / 2 + value

    def gap_from(penalty: Penalty, scores: Array) -> float:
        gap = objective  # that of the dual point zero
        for t, conjugate in penalty.dual_scalings(scores, lam):
            gap = min(gap, misfit(t) + value - t * alignment + conjugate)
        return max(gap, 0.0)

    return objective, gap_from


def _leak(working_set: WorkingSet, coef: Array, correlation: Array) -> float:
    """Return the size of the residual's correlations with the free columns, once normalised."""
    free = working_set.free_slots
    pull, norms = correlation[..., free], working_set.data.squared_norms[free]
    if working_set.penalty.positive:
        pull = np.where(coef[..., free] > 0, pull, np.maximum(pull, 0))
    return sqrt(dot(pull, pull / np.where(norms > 0, norms, inf)))


def estimate_gap(
    working_set: WorkingSet, coef: Array, lam: float, fit: Fit
) -> tuple[float, float]:
    """Return the objective and the gap of the working set alone, to steer inner iterations."""
    penalty, leak = working_set.penalty, 0.0
    if penalty.free_terms.size:
        leak = _leak(working_set, coef, fit.correlation) * working_set.data.magnitude(coef)
    objective, gap_from = _gap_function(
        working_set,
        coef,
        lam,
        fit.squared_error,
        fit.correlation,
        lambda t: (1 - t) ** 2 * fit.squared_error / 2 + leak,
    )
    return objective, gap_from(penalty, penalty.scores(fit.correlation))


class Certifier:
    """Makes the certificates of one problem."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._leak_factor: float | None = None

    def quick(self, working_set: WorkingSet, coefs: Array, lams: list[float]) -> list[Point]:
        """Certify several points in one pass over the design, with their residuals as duals."""
        fits = working_set.data.fit_whole(coefs)
        return [self._point(working_set, coefs[i], lam, fits[i]) for i, lam in enumerate(lams)]

    def _point(self, working_set: WorkingSet, coef: Array, lam: float, fit: Fit) -> Point:
        data, penalty = working_set.data, self.problem.penalty
        correlation = fit.correlation.take(data.indices, axis=-1)
        doubt = 0.0
        if fit.residual is None:  # the Gram matrix gives differences of squares
            doubt = 4 * EPS * data.magnitude(coef) ** 2
        if penalty.free_terms.size and (leak := _leak(working_set, coef, correlation)):
            doubt += leak * self._amplification(working_set) * data.magnitude(coef)
        objective, gap_from = _gap_function(
            working_set,
            coef,
            lam,
            fit.squared_error,
            correlation,
            lambda t: (1 - t) ** 2 * fit.squared_error / 2 + doubt,
        )
        if fit.residual is None and objective <= doubt:
            return self.careful(working_set, coef, lam)
        return Point(working_set, coef, lam, objective, penalty.scores(fit.correlation), gap_from)

    def _amplification(self, working_set: WorkingSet) -> float:
        """Return a factor so large that only a residual orthogonal to the free columns passes.

        The residual's component along them is at most the leak over their least singular value.
        """
        if self._leak_factor is None:
            self._leak_factor = inf
            if working_set.data.has_gram:
                free = working_set.free_slots
                free = free[working_set.data.squared_norms[free] > 0]
                norms = np.sqrt(working_set.data.squared_norms[free])
                cosines = working_set.data.gram[np.ix_(free, free)] / norms / norms[:, None]
                least = eigvalsh(cosines, subset_by_index=(0, 0))[0]
                if least > 1e-12:
                    self._leak_factor = 100 / sqrt(least)
        return self._leak_factor

    def careful(
        self,
        working_set: WorkingSet,
        coef: Array,
        lam: float,
        dual: Array | None = None,
    ) -> Point:
        """Certify one point from its true residual, allowing for rounding.

        The dual point is `dual` or else the residual, projected off the free columns.
        """
        data, penalty = working_set.data, working_set.penalty
        residual = data.residual(coef)
        dual = residual if dual is None else dual
        free = working_set.free_slots
        pinned = free[coef[..., free] > 0] if penalty.positive else free
        if pinned.size:
            dual = data.columns.select(pinned).adjust(dual, np.zeros(1))

        correlation = data.correlate_whole(dual)
        inner = correlation.take(data.indices, axis=-1)
        noise = 4 * EPS * sqrt(dot(dual, dual)) * np.sqrt(data.squared_norms)
        correlation[..., data.indices] = np.sign(inner) * np.maximum(np.abs(inner) - noise, 0)
        bounded = np.setdiff1d(free, pinned)
        feasible = bool(np.all(inner[..., bounded] <= 10 * noise[bounded]))

        def misfit(t: float) -> float:
            difference = residual - t * dual
            return dot(difference, difference) / 2 if feasible else inf

        squared_error = dot(residual, residual)
        objective, gap_from = _gap_function(working_set, coef, lam, squared_error, inner, misfit)
        # Coefficients so huge that they cancel to nothing must not excuse any gap.
        rounding = 4 * EPS * min(data.magnitude(coef), 1e10 * sqrt(data.whole.squared_norm))
        floor = rounding * (sqrt(squared_error) + rounding) + 16 * EPS * objective
        scores = self.problem.penalty.scores(correlation)
        return Point(working_set, coef, lam, objective, scores, gap_from, floor)

    def refined(self, working_set: WorkingSet, coef: Array, lam: float) -> Point:
        """Certify with a dual point whose correlations on the support are exactly optimal.

        Near interpolation `y - Ax` cancels, and the residual is too noisy to be a dual point.
        """
        data = working_set.data
        support = np.flatnonzero(coef.reshape(-1, data.size).any(axis=0))
        optimal = lam * working_set.penalty.gradient(coef)[..., support]
        dual = data.columns.select(support).adjust(data.residual(coef), optimal)
        return self.careful(working_set, coef, lam, dual)
