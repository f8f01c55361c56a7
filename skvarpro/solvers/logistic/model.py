"""The log-loss to second order around some scores, and two ways to minimise it with a penalty."""

from abc import ABC, abstractmethod
from math import sqrt

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.designs import Columns
from skvarpro.core.linalg import FLOP, dot
from skvarpro.core.logistic.curvature import Curvature
from skvarpro.core.logistic.given import GivenLeastSquares
from skvarpro.core.logistic.loss import Evaluation, LogLoss
from skvarpro.core.logistic.slots import Slots
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem
from skvarpro.solvers.active_set import KinkedQuadratic
from skvarpro.solvers.descent import Descent
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.inner import CHEAP, InnerSolver
from skvarpro.solvers.lbfgs import lbfgs_budget, minimize_bilevel
from skvarpro.solvers.qr import refit_free_columns


class Model(ABC):
    """It keeps its Hessian, and so its Gram matrix and factor, while the gradient changes."""

    is_exact = True

    def __init__(
        self, at: Evaluation, curvature: Curvature, columns: Columns, penalty: Penalty
    ) -> None:
        self.scores, self.curvature, self.columns = at.scores, curvature, columns
        self.penalty = penalty

    def drift(self, scores: Array) -> float:
        """Return how far the scores have moved, in the root mean square that the Hessian weighs."""
        moved = self.curvature.root(scores - self.scores)
        return sqrt(dot(moved, moved) / self.curvature.totals.sum())

    @abstractmethod
    def minimize(self, at: Evaluation, coef: Array, lam: float, gap: float) -> Array:
        """Return the minimiser to within `gap`, for the gradient at `coef`."""

    def complete(self, at: Evaluation, change: Array) -> tuple[Array, Array]:
        """Return the intercepts' step and the residual, given the scores' other change."""
        curvature = self.curvature
        rest, step = curvature.project(at.residuals / curvature.factors - curvature.root(change))
        return step, curvature.root_transposed(rest)


class _SmallModel(Model):
    """Goes straight to the active set, since choosing a method would take longer than that."""

    def __init__(
        self, at: Evaluation, curvature: Curvature, columns: Columns, penalty: Penalty
    ) -> None:
        super().__init__(at, curvature, columns, penalty)
        self.gram, self.quadratic = columns.gram(), KinkedQuadratic()

    def minimize(self, at: Evaluation, coef: Array, lam: float, gap: float) -> Array:
        penalty, pull = self.penalty, (at.residuals / self.curvature.factors).ravel()
        ridge = np.zeros(coef.size) if penalty.ridge is None else penalty.ridge
        problem = self.gram, ridge, penalty.slopes, coef.copy(), self.columns.correlate(pull)
        return self.quadratic.minimize(*problem, np.array([lam]))[0]


class _LeastSquaresModel(Model):
    """A weighted least-squares problem, for the solvers of those."""

    settings: Settings
    descent: Descent
    _inner: InnerSolver | None = None

    def minimize(self, at: Evaluation, coef: Array, lam: float, gap: float) -> Array:
        curvature, penalty, settings = self.curvature, self.penalty, self.settings
        residual = at.residuals / curvature.factors
        target = curvature.project(curvature.root(at.scores) + residual)[0].ravel()
        if self._inner is None:
            problem = Problem(GivenLeastSquares(self.columns, target), penalty)
            terms = np.arange(penalty.weights.size)
            self._inner = InnerSolver(problem, terms, coef, settings.linear_solver, 1.0)
            self._inner.descent = self.descent
        inner, working_set = self._inner, self._inner.working_set
        working_set.data.retarget(target)

        tol = gap / (dot(residual, residual) / 2 + lam * float(penalty.value(coef)) + 1e-300)
        if settings.solver == "lbfgs" and self.columns.squared_norms.any():
            budget = lbfgs_budget(settings.max_iter)
            coef, active, _ = minimize_bilevel(
                working_set, coef, lam, tol, budget, settings.linear_solver
            )
            inner.restart_at(coef * penalty.spread(active))
        inner.solve(np.array([lam]), tol)
        self.is_exact = inner.was_exact
        if penalty.free_terms.size:  # the dual point must be orthogonal to them
            refit_free_columns(working_set, inner.coef)
            if not curvature.is_binary:  # a shift of all classes changes nothing, and would drift
                free = working_set.free_slots.reshape(-1, len(curvature.shares))
                inner.coef[free] -= inner.coef[free].mean(axis=1, keepdims=True)
        return inner.coef.copy()


def make_model(
    loss: LogLoss,
    at: Evaluation,
    slots: Slots,
    penalty: Penalty,
    settings: Settings,
    descent: Descent,
) -> Model:
    """Return the model around `at`. `descent` remembers its rate from one model to the next."""
    curvature = Curvature(loss, at)
    columns = curvature.weigh(slots)
    is_plain = penalty.is_separable and not penalty.free_terms.size
    is_small = columns.gram_cost(0) + FLOP * columns.size**3 < CHEAP
    if is_plain and is_small and settings.solver == settings.linear_solver == "auto":
        return _SmallModel(at, curvature, columns, penalty)
    model = _LeastSquaresModel(at, curvature, columns, penalty)
    model.settings, model.descent = settings, descent
    return model
