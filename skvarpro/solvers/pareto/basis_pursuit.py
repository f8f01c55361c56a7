"""Basis pursuit: `lam` is the multiplier of the bound on the residual, or tends to zero."""

from collections.abc import Iterator
from math import inf, sqrt

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import Point
from skvarpro.core.estimate import Estimate
from skvarpro.core.interpolation import rounding_of
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.linalg import dot
from skvarpro.core.losses import ResidualBound
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem, WorkingSet
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.pareto.search import STRIDE, Dual, ParetoSearch, path_origin
from skvarpro.solvers.pointwise import Method, PointwiseRegression

# The share of its largest useful value below which the first `lam` does not go.
_FIRST_LAM = 1e-4


class ResidualBoundSearch(ParetoSearch):
    """Minimises `Ω(x)` subject to `|y - Ax| ≤ radius`, or else over the least-squares solutions.

    An estimate that is neither has an infinite gap. Its `loss` is how far it misses the bound.
    """

    def __init__(
        self, problem: Problem, settings: Settings, start: Array | None, radius: float
    ) -> None:
        super().__init__(problem, settings, start)
        self.radius = radius

    def iterates(self, strength: float) -> Iterator[Estimate]:
        lam, size = path_origin(self.problem)
        share = min(self.radius / size, 2) if size else 2
        self.lam = lam * max(share, _FIRST_LAM) or sqrt(self.problem.data.squared_norm) or 1.0
        self.nears_zero = share < _FIRST_LAM or not lam
        return self._search()

    def _safe_lam(self, lam: float, error: float) -> float:
        return lam * self.radius / sqrt(error) if error else STRIDE * lam

    def _excess(self, lam: float, error: float) -> float:
        return error - self.radius * self.radius

    def _judge(self, working_set: WorkingSet, coef: Array, bound: float) -> Estimate:
        objective = float(working_set.penalty.value(coef))
        return Estimate.bounded(working_set.support(coef[None]), objective, bound)

    def _certify(self, point: Point, dual: Dual) -> Estimate:
        working_set, coef, size = point.working_set, point.coef, sqrt(self.error)
        if size > self.radius > 0.99 * size:  # scaling up mends a small excess
            fitted = working_set.data.columns.predict(coef)
            residual = working_set.data.whole.target - fitted
            excess, slope = dot(residual, residual) - self.radius**2, dot(residual, fitted)
            if slope > 0 and (square := slope**2 - excess * dot(fitted, fitted)) >= 0:
                coef, size = coef * (1 + excess / (slope + sqrt(square))), self.radius
        estimate = self._judge(working_set, coef, _bound(dual, self.radius))
        is_feasible = size <= self.radius + rounding_of(working_set, coef)
        return estimate if is_feasible else estimate._replace(gap=inf)

    def _certify_end(self, point: Point, coef: Array, residual: Array) -> Iterator[Estimate]:
        working_set, size = point.working_set, sqrt(dot(residual, residual))
        data, rounding = self.problem.data, rounding_of(working_set, coef)
        slack = rounding + 1e-4 * min(self.settings.tol, 1e-4) * sqrt(data.squared_norm)
        if size <= self.radius + slack:
            target, radius, miss = data.target, self.radius, 0.0
            if size > radius:  # as good as feasible: judge it by the target that it does fit
                target, radius = target - residual, radius + size * (radius > 0)
        elif self._is_least_squares(working_set, coef, residual, 10 * rounding + 3e-11 * size):
            target, radius, miss = data.target - residual, 0.0, size - self.radius
        else:
            return
        for dual in self._end_duals(point, coef, target):
            yield self._judge(working_set, coef, _bound(dual, radius))._replace(loss=miss)

    def _is_least_squares(
        self, working_set: WorkingSet, coef: Array, residual: Array, noise: float
    ) -> bool:
        """Whether no column that may be used could shorten the residual by more than `noise`."""
        penalty = self.problem.penalty
        columns = penalty.columns(np.flatnonzero(penalty.weights < inf))
        if not columns.size:
            return True
        pulls = working_set.data.correlate_whole(residual)
        if penalty.positive:  # a coefficient at zero can only rise
            pulls = np.where(working_set.data.scatter(coef) > 0, pulls, np.maximum(pulls, 0))
        pulls = np.abs(np.atleast_2d(pulls)).max(axis=0)[columns]
        for part in ([pulls.argmax()], slice(None)):  # the likeliest alone spares a copy of X
            norms = np.sqrt(self.problem.data.design.take(columns[part]).squared_norms)
            if np.any((pulls[part] > noise * norms) & (norms > 0)):
                return False
        return True


def _bound(dual: Dual, radius: float) -> float:
    return (dual.reach - radius * dual.length) / (dual.score or inf)


class BasisPursuitRegression(PointwiseRegression):
    """Minimise `alpha Ω(x)` subject to `|y - Ax| ≤ radius`, for `alpha = 1` only."""

    unit = 1.0

    def __init__(self, data: LeastSquares, penalty: Penalty, radius: float) -> None:
        super().__init__(data, penalty)
        self.radius = min(radius, 2 * sqrt(data.squared_norm))  # more would change nothing
        self.loss = ResidualBound(self.radius)

    def alpha_max(self) -> float:
        return inf

    def _method(self, problem: Problem, settings: Settings, start: Array | None) -> Method:
        return ResidualBoundSearch(problem, settings, start, self.radius)
