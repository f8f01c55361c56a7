"""Duality gaps: proofs of how far coefficients are from the optimum.

For the residual `r` and any dual point `t u` that is orthogonal to the free columns,

    gap = ½|r - t u|² + lam Ω(x) - t <x, Aᵀu> + (lam Ω)*(t Aᵀu).
"""

from dataclasses import dataclass
from math import inf, sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpocon, dpotrf

from skvarpro._typing import Array
from skvarpro.core.least_squares import Fit
from skvarpro.core.linalg import EPS, dot, dots
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem, WorkingSet


class _GapTerms(NamedTuple):
    """The gap without the conjugate, as `constant + linear (1 - t) + square (1 - t)² / 2`."""

    objective: float
    constant: float
    linear: float
    square: float


def _gaps(penalty: Penalty, scores: Array, lams: Array, terms: list[_GapTerms]) -> list[float]:
    """Return the gaps of a batch, scaling each dual point as far as these terms' scores demand."""
    if not scores.size:
        largest = [0.0] * len(terms)
    else:
        largest = [scores.item(scores.argmax())] if len(terms) == 1 else scores.max(axis=1).tolist()
    gaps = []
    for lam, score, (objective, constant, linear, square) in zip(
        lams.tolist(), largest, terms, strict=True
    ):
        bound = penalty.threshold * lam
        cut = 1 - bound / score if score > bound else 0.0
        gap = constant + cut * (linear + cut * square / 2)
        gap += 4 * EPS * (abs(constant) + abs(linear) + cut * square)  # these may cancel
        gaps.append(max(min(objective, gap), 0.0))  # the dual point zero gives the objective
    if penalty.threshold < 1:  # with a ridge, the unscaled point is feasible too
        unscaled = (1 + 16 * EPS) * penalty.conjugate(scores, lams) + [t.constant for t in terms]
        return np.fmin(np.maximum(unscaled, 0), gaps).tolist()
    return gaps


def _residual_terms(
    working_set: WorkingSet,
    coefs: Array,
    lams: Array,
    errors: list[float],
    correlations: Array,
    doubts: list[float],
) -> list[_GapTerms]:
    """Return the terms of a batch whose dual points are its residuals."""
    values = (lams * working_set.penalty.value(coefs)).tolist()
    return [
        _GapTerms(error / 2 + value, value - alignment + doubt, alignment, error)
        for error, value, alignment, doubt in zip(
            errors, values, dots(coefs, correlations), doubts, strict=True
        )
    ]


@dataclass(slots=True)
class Point:
    """Coefficients on a working set, with their certificate for the whole problem."""

    working_set: WorkingSet
    coef: Array
    lam: float
    scores: Array
    terms: _GapTerms
    # An upper bound on the objective's distance from the optimum.
    gap: float
    # No gap below this can be told from rounding.
    floor: float = 0.0

    @property
    def objective(self) -> float:
        """The objective of the coefficients."""
        return self.terms.objective

    @property
    def relative_gap(self) -> float:
        """The gap over the objective."""
        return self.gap and self.gap / self.terms.objective

    @property
    def inner_gap(self) -> float:
        """The gap of the problem restricted to the working set."""
        scores = self.scores[None, self.working_set.terms]
        return _gaps(self.working_set.penalty, scores, np.array([self.lam]), [self.terms])[0]

    def meets(self, tol: float) -> bool:
        """Whether the gap is within `tol` times the objective, or within rounding."""
        return self.gap <= tol * self.terms.objective or self.gap <= self.floor


def _leaks(working_set: WorkingSet, coefs: Array, correlations: Array) -> Array:
    """Return the size of each residual's correlations with the free columns, times its scale."""
    free, data = working_set.free_slots, working_set.data
    pulls, norms = correlations[..., free], data.squared_norms[free]
    if working_set.penalty.positive:
        pulls = np.where(coefs[..., free] > 0, pulls, np.maximum(pulls, 0))
    return np.sqrt(dots(pulls, pulls / np.where(norms > 0, norms, inf))) * data.magnitudes(coefs)


def estimate_gap(working_set: WorkingSet, coef: Array, lam: float, fit: Fit) -> tuple[float, float]:
    """Return the objective and the gap of the working set alone, to steer inner iterations."""
    penalty, coefs, correlations = working_set.penalty, coef[None], fit.correlation[None]
    doubts = _leaks(working_set, coefs, correlations).tolist() if penalty.free_terms.size else [0.0]
    lams = np.array([lam])
    terms = _residual_terms(working_set, coefs, lams, [fit.squared_error], correlations, doubts)
    return terms[0].objective, _gaps(penalty, penalty.scores(correlations), lams, terms)[0]


class Certifier:
    """Makes the certificates of one problem."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._leak_factor: float | None = None

    def quick(self, working_set: WorkingSet, coefs: Array, lams: Array) -> list[Point]:
        """Certify several points in one pass over the design, with their residuals as duals."""
        data, penalty = working_set.data, self.problem.penalty
        errors, correlations = data.fit_whole(coefs)
        ours, scores = correlations.take(data.indices, axis=-1), penalty.scores(correlations)
        doubts = noises = [0.0] * lams.size
        if data.whole.gram is not None:  # it gives differences of squares
            doubts = noises = [4 * EPS * magnitude**2 for magnitude in data.magnitudes(coefs)]
        if penalty.free_terms.size and (leaks := _leaks(working_set, coefs, ours)).any():
            leaks[leaks > 0] *= self._amplification(working_set)
            doubts = (leaks + noises).tolist()
        terms = _residual_terms(working_set, coefs, lams, errors, ours, doubts)
        gaps = _gaps(penalty, scores, lams, terms)
        return [
            Point(working_set, coefs[i], lam, scores[i], terms[i], gaps[i])
            if terms[i].objective >= noises[i]
            else self.careful(working_set, coefs[i], lam)
            for i, lam in enumerate(lams.tolist())
        ]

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
                factor, failed = dpotrf(cosines.T)
                least = 0.0 if failed else dpocon(factor, 1.0)[0]  # about the least eigenvalue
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

        error, difference = dot(residual, residual), residual - dual
        value, alignment = lam * float(penalty.value(coef)), dot(coef, inner)
        terms = _GapTerms(
            error / 2 + value,
            dot(difference, difference) / 2 + value - alignment if feasible else inf,
            dot(difference, dual) + alignment,
            dot(dual, dual),
        )
        # Coefficients so huge that they cancel to nothing must not excuse any gap.
        magnitude = min(data.magnitudes(coef[None])[0], 1e10 * sqrt(data.whole.squared_norm))
        rounding = 4 * EPS * magnitude
        floor = rounding * (sqrt(error) + rounding) + 16 * EPS * terms.objective
        scores = self.problem.penalty.scores(correlation)
        gap = _gaps(self.problem.penalty, scores[None], np.array([lam]), [terms])[0]
        return Point(working_set, coef, lam, scores, terms, gap, floor)

    def refined(self, working_set: WorkingSet, coef: Array, lam: float) -> Point:
        """Certify with a dual point whose correlations on the support are exactly optimal.

        Near interpolation `y - Ax` cancels, and the residual is too noisy to be a dual point.
        """
        data = working_set.data
        support = np.flatnonzero(coef.reshape(-1, data.size).any(axis=0))
        optimal = lam * working_set.penalty.gradient(coef)[..., support]
        dual = data.columns.select(support).adjust(data.residual(coef), optimal)
        return self.careful(working_set, coef, lam, dual)
