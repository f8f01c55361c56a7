"""The square-root Lasso: one more outer variable, the residual's norm, leaves least squares."""

from collections.abc import Iterator
from math import inf, sqrt

from skvarpro._typing import Array
from skvarpro.core.certificate import Point
from skvarpro.core.estimate import Estimate
from skvarpro.core.interpolation import rounding_of
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.linalg import dot
from skvarpro.core.losses import EuclideanLoss
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem, WorkingSet
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.pareto.search import Dual, ParetoSearch, path_origin
from skvarpro.solvers.pointwise import Method, PointwiseRegression


class SquareRootSearch(ParetoSearch):
    """Minimises `|y - Ax| + strength Ω(x)`, at `lam = strength |y - Ax|`."""

    def iterates(self, strength: float) -> Iterator[Estimate]:
        self.strength = strength
        if not self.lam:
            self.lam = min(strength * sqrt(self.problem.data.squared_norm), 1e300) or 1.0
        elif not self.nears_zero:
            self._move()
        return self._search()

    def _safe_lam(self, lam: float, error: float) -> float:
        return self.strength * sqrt(error)

    def _excess(self, lam: float, error: float) -> float:
        return lam * lam - self.strength * self.strength * error

    def _bound(self, dual: Dual) -> float:
        return dual.reach / (max(dual.length, dual.score / self.strength) or inf)

    def _judge(self, working_set: WorkingSet, coef: Array, error: float, bound: float) -> Estimate:
        objective = sqrt(error) + self.strength * float(working_set.penalty.value(coef))
        estimate = Estimate.bounded(working_set.support(coef[None]), objective, bound)
        return estimate._replace(floor=rounding_of(working_set, coef), loss=sqrt(error))

    def _certify(self, point: Point, dual: Dual) -> Estimate:
        return self._judge(point.working_set, point.coef, self.error, self._bound(dual))

    def _certify_end(self, point: Point, coef: Array, residual: Array) -> Iterator[Estimate]:
        error = dot(residual, residual)
        if error <= 1e-16 * self.problem.data.squared_norm:
            for dual in self._end_duals(point, coef, self.problem.data.target):
                yield self._judge(point.working_set, coef, error, self._bound(dual))


class SquareRootRegression(PointwiseRegression):
    """Minimise `|y - Ax| / √n + alpha Ω(x)`."""

    loss = EuclideanLoss()

    def __init__(self, data: LeastSquares, penalty: Penalty) -> None:
        super().__init__(data, penalty)
        self.unit = sqrt(data.design.n_samples)

    def alpha_max(self) -> float:
        lam, size = path_origin(self.problem)
        return lam and lam / size / self.unit

    def _method(self, problem: Problem, settings: Settings, start: Array | None) -> Method:
        return SquareRootSearch(problem, settings, start)
