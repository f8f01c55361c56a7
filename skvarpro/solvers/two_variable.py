"""`solver="lbfgs"` for any loss: L-BFGS on the bilevel function `f(v, w)` of all terms at once."""

from math import inf, sqrt

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.free import FreeColumns
from skvarpro.core.linalg import dot
from skvarpro.core.losses import InnerProblem, Loss, Reduced
from skvarpro.core.problem import Problem
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.lbfgs import descend_until_flat, lbfgs_budget


class TwoVariableBilevel:
    """The smooth function whose minimum is that of `loss(y - Ax) + strength Σ c_g |x_g|^q`.

    It rests on `|x|^q = min_η |x|² / (2η) + (1 - q/2) (qη)^(q / (2 - q))`. Each `qη` is a power of
    `v` that makes both parts smooth, and `w` is the loss's variable.
    """

    def __init__(
        self, problem: Problem, loss: Loss, strength: float, q: float, linear_solver: str
    ) -> None:
        weights = problem.penalty.weights
        self.working_set = problem.restrict(np.flatnonzero((weights > 0) & (weights < inf)))
        self.free = FreeColumns(problem, loss.needs_constant)
        self.target = self.free.project(problem.data.target)
        self.loss, self.q, self.linear_solver = loss, q, linear_solver
        self.strengths = strength * self.working_set.penalty.weights
        self.power = max(2, 2 * (2 - q) / q)

    def reduce(self, v: Array, w: Array) -> Reduced:
        """Solve the inner problem."""
        working_set = self.working_set
        variances = np.abs(v) ** self.power / (self.q * self.strengths)
        variances = working_set.penalty.spread(np.maximum(variances, 1e-200))
        columns = working_set.data.columns
        inner = InnerProblem(columns, variances, self.target, self.free, self.linear_solver)
        return self.loss.reduce(inner, w)

    def __call__(self, variables: Array) -> tuple[float, Array]:
        """Return `f` and its gradient, for `v` followed by `w`."""
        v, w = np.split(variables, [self.strengths.size])
        reduced, q, power = self.reduce(v, w), self.q, self.power
        pulls, outer = self.pulls(reduced), power * q / (2 - q)
        value = reduced.value + (1 - q / 2) * dot(self.strengths, np.abs(v) ** outer)
        slopes = q * np.abs(v) ** (outer - 1) - pulls**2 / q * np.abs(v) ** (power - 1)
        slopes *= self.strengths * np.sign(v) * power / 2
        return value, np.concatenate([slopes, reduced.gradient])

    def pulls(self, reduced: Reduced) -> Array:
        """Return each term's correlation with the dual point, over its strength."""
        correlation = self.working_set.data.columns.correlate(reduced.dual)
        return self.working_set.penalty.norms(correlation) / self.strengths


def minimize_two_variable(
    problem: Problem, loss: Loss, strength: float, q: float, settings: Settings
) -> tuple[Array | None, int]:
    """Return the coefficients that L-BFGS finds, on all columns, and its iteration count."""
    f = TwoVariableBilevel(problem, loss, strength, q, settings.linear_solver)
    data, penalty = f.working_set.data, f.working_set.penalty
    budget = lbfgs_budget(settings.max_iter)
    size = sqrt(dot(f.target, f.target))
    if not (budget and data.size and size and data.squared_norms.any() and strength < 1e100):
        return None, 0

    # L-BFGS is not invariant to scale: measure each variable in a size that it may take.
    norms = penalty.norms(np.sqrt(data.squared_norms) + f.working_set.zeros())
    typical = np.median(
        (size / np.where(norms > 0, norms, inf) * f.strengths ** (1 / q))[norms > 0]
    )
    v = (typical / f.strengths ** (1 / q) / sqrt(norms.size)) ** ((2 - q) / f.power)
    w = loss.start(f.target)
    units = np.concatenate([v, np.full(w.size, sqrt(dot(w, w) / max(w.size, 1)))])
    start = np.concatenate([v, w]) / units
    scale = f(start * units)[0] / start.size or 1.0

    def scaled(variables: Array) -> tuple[float, Array]:
        value, gradient = f(variables * units)
        if not np.isfinite(value + gradient.sum()):
            return 1e30, 0 * variables  # the line search steps back
        return value / scale, gradient * units / scale

    with np.errstate(all="ignore"):  # a trial step may be wild
        end, count = descend_until_flat(scaled, start, settings)
    v, w = np.split(end * units, [v.size])
    reduced = f.reduce(v, w)
    coef = reduced.coef
    if q <= 1:  # factors only tend to zero: drop those that are small and still shrinking
        is_shrinking = f.pulls(reduced) * penalty.norms(coef) ** (1 - q) < 0.99 * q
        coef = coef * penalty.spread(~(is_shrinking & (np.abs(end[: v.size]) < 0.1)))
    full = data.scatter(coef)
    free_values = f.free.regress(data.residual(coef))
    full[..., f.free.columns] = free_values[..., : f.free.columns.size]
    return np.maximum(full, 0) if penalty.positive else full, count
