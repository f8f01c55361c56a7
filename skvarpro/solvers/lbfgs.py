"""`solver="lbfgs"`: L-BFGS on the smooth bilevel function `f(v)` of all terms at once."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.optimize import minimize

from skvarpro._typing import Array
from skvarpro.core.bilevel import Bilevel
from skvarpro.core.certificate import Point, estimate_gap
from skvarpro.core.problem import WorkingSet
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.working_set import WorkingSetSolver


def lbfgs_budget(max_iter: int) -> int:
    """Return the iterations that L-BFGS may take: the rest are for the exact step."""
    return max_iter * 9 // 10


def descend_until_flat(
    function: Callable[[Array], tuple[float, Array]], start: Array, settings: Settings
) -> tuple[Array, int]:
    """Run L-BFGS on a function whose gradient gives no gap; return its point and its count."""
    budget = lbfgs_budget(settings.max_iter)
    options = {"maxiter": budget, "maxfun": 20 * budget, "ftol": 1e-4 * settings.tol, "gtol": 0}
    result = minimize(function, start, jac=True, method="L-BFGS-B", options=options)
    return result.x, result.nit


def minimize_bilevel(
    working_set: WorkingSet, coef: Array, lam: float, tol: float, max_iter: int, linear_solver: str
) -> tuple[Array, Array, int]:
    """Run L-BFGS from near `coef`; return coefficients, which terms are active, and a count."""
    penalty, data = working_set.penalty, working_set.data
    bilevel = Bilevel(working_set, lam, linear_solver, coef)

    # L-BFGS is not invariant to scale: measure each v_g in a size that its coefficient may take.
    norms = penalty.norms(np.sqrt(data.squared_norms) + 0 * coef)
    sizes = data.whole.squared_norm**0.5 / np.where(norms > 0, norms, np.inf)
    weights = np.where(penalty.strengths > 0, penalty.strengths, 1.0)
    typical = float(np.median((sizes * weights)[norms > 0]))
    units = typical / weights
    # Zero is a saddle of f(v), so no factor may start there.
    start = np.sqrt(penalty.norms(coef) / units + (1e-3 if coef.any() else 1.0) / units.size)
    latest = bilevel(units * start**2)

    def value_and_gradient(v: Array) -> tuple[float, Array]:
        nonlocal latest
        latest = bilevel(units * v**2)
        return latest.value / typical, 2 * v * units * latest.gradient / typical

    def stop_on_gap(v: Array) -> None:
        objective, gap = estimate_gap(working_set, latest.coef, lam, data.fit(latest.coef))
        if gap <= tol * objective:
            raise StopIteration

    options = {"maxiter": max_iter, "maxfun": 20 * max_iter, "ftol": 0, "gtol": 0}
    result = minimize(
        value_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        callback=stop_on_gap,
        options=options,
    )
    # A factor only tends to zero. It is on its way if its rate is further from 1 than it is big.
    active = 1 - latest.speeds < np.minimum(result.x**2, 1e-2)
    return latest.coef, active | (penalty.strengths == 0), result.nit


class LbfgsSolver(WorkingSetSolver):
    """L-BFGS, then the exact step on the support that it found, for exact zeros."""

    def iterates(self, lams: Array) -> Iterator[tuple[Point, int]]:
        problem, used = self.problem, 0
        budget = lbfgs_budget(self.max_iter)
        terms = np.flatnonzero(np.isfinite(problem.penalty.weights))
        if budget and problem.penalty.scores(problem.data.correlation).any():
            whole, current = problem.restrict(terms), self.inner.working_set
            coef = current.data.scatter(self.inner.coef).take(whole.data.indices, axis=-1)
            coef, active, used = minimize_bilevel(
                whole, coef, lams.item(0), self.tol, budget, self.linear_solver
            )
            self._restart(coef[..., whole.penalty.spread(active)], terms[active])
        for point, count in super().iterates(lams[:1]):
            yield point, used + count
