"""The log-loss to second order around some scores, and two ways to minimise it with a penalty."""

from abc import ABC, abstractmethod

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.designs import Columns
from skvarpro.core.linalg import FLOP, MAX_FACTOR_SIZE, dot
from skvarpro.core.logistic.curvature import Curvature, CurvedColumns
from skvarpro.core.logistic.given import GivenLeastSquares
from skvarpro.core.logistic.slots import Slots
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem
from skvarpro.solvers.active_set import KinkedQuadratic
from skvarpro.solvers.descent import Descent
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.inner import CHEAP, InnerSolver
from skvarpro.solvers.lbfgs import lbfgs_budget, minimize_bilevel
from skvarpro.solvers.qr import refit_free_columns

# About how many passes over the columns descent would take.
_DESCENT_PASSES = 20


class Model(ABC):
    """It keeps its Hessian, and so its Gram matrix and factor, while the gradient changes."""

    is_exact = True

    def __init__(self, curvature: Curvature, columns: Columns, penalty: Penalty) -> None:
        self.curvature, self.columns, self.penalty = curvature, columns, penalty

    @abstractmethod
    def minimize(
        self, scores: Array, residual: Array, coef: Array, lam: float, gap: float
    ) -> Array:
        """Return the minimiser to within `gap`, given the `scores` and `residual` of `coef`."""


class _GramModel(Model):
    """Goes straight to the active set, where that is sure to be the cheapest."""

    def __init__(
        self, curvature: Curvature, columns: Columns, penalty: Penalty, gram: Array
    ) -> None:
        super().__init__(curvature, columns, penalty)
        ridge = np.zeros(columns.size) if penalty.ridge is None else penalty.ridge
        self.problem, self.quadratic = (gram, ridge, penalty.slopes), KinkedQuadratic()

    def minimize(
        self, scores: Array, residual: Array, coef: Array, lam: float, gap: float
    ) -> Array:
        pull = self.columns.correlate(residual.ravel())
        return self.quadratic.minimize(*self.problem, coef.copy(), pull, np.array([lam]))[0]


class _LeastSquaresModel(Model):
    """A weighted least-squares problem, for the solvers of those."""

    def __init__(
        self,
        curvature: Curvature,
        columns: Columns,
        penalty: Penalty,
        settings: Settings,
        descent: Descent,
    ) -> None:
        super().__init__(curvature, columns, penalty)
        self.settings, self.descent = settings, descent
        self._inner: InnerSolver | None = None

    def minimize(
        self, scores: Array, residual: Array, coef: Array, lam: float, gap: float
    ) -> Array:
        curvature, penalty, settings = self.curvature, self.penalty, self.settings
        target = curvature.project(curvature.root(scores) + residual)[0].ravel()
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
    curvature: Curvature,
    slots: Slots,
    penalty: Penalty,
    settings: Settings,
    descent: Descent,
    n_uses: int,
) -> Model:
    """Return the model with this curvature. `descent` remembers its rate from one to the next."""
    columns = curvature.weigh(slots)
    is_plain = penalty.is_separable and not penalty.free_terms.size
    if is_plain and settings.solver == settings.linear_solver == "auto":
        cost = columns.gram_cost(0) + FLOP * columns.size**3
        if (
            cost < max(CHEAP, _DESCENT_PASSES * n_uses * columns.pass_cost)
            and 3 * columns.size < MAX_FACTOR_SIZE
        ):
            # Products with the unweighted columns leave room in the cache, as steps read them too.
            light = CurvedColumns(slots, curvature) if columns.pass_cost > CHEAP / 10 else columns
            return _GramModel(curvature, light, penalty, columns.gram())
    return _LeastSquaresModel(curvature, columns, penalty, settings, descent)
