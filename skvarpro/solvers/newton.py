"""Newton's method on the bilevel function `f(η)`, over `η ≥ 0`."""

from collections.abc import Iterable, Iterator

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.bilevel import Bilevel, Evaluation
from skvarpro.core.linalg import FLOP, MAX_FACTOR_SIZE, dot, ones
from skvarpro.core.problem import WorkingSet
from skvarpro.core.systems import FeatureSystem, choose_system
from skvarpro.solvers.active_set import KinkedQuadratic

_MAX_STEPS = 100
# The Hessian is singular if groups are dependent, and rounding can make it indefinite.
_DAMPINGS = (0.0, 1e-10, 1e-7, 1e-4, 0.1, 100.0)
# In the nanoseconds of `skvarpro.core.linalg`: what the interpreter spends on a step.
_STEP_OVERHEAD = 300_000


class Newton:
    """Solves any penalty on its working set, on the features' side or on the samples'."""

    def __init__(self, linear_solver: str) -> None:
        self.linear_solver = linear_solver
        self._steps = 2.0  # that recent solves took

    def forget(self) -> None:
        """Do nothing: no factor outlives a step."""

    def reindex(self, kept: Array) -> None:
        """Do nothing: no factor outlives a step."""

    def _plan(self, working_set: WorkingSet, coef: Array) -> tuple[float, str]:
        """Return the cost of a step, and the linear solve that gives it."""
        data, n_terms = working_set.data, working_set.terms.size
        share = 0.3 + 0.7 * np.count_nonzero(coef) / coef.size  # of the slots that will be active
        size, n_terms = int(share * data.size), int(share * n_terms)
        system = choose_system(data, size, 1.0, self.linear_solver, factored=True)
        side = size if system is FeatureSystem else data.whole.design.n_samples
        n_targets = data.whole.n_targets
        rows = size if n_targets > 1 else n_terms
        flops = rows * (side**2 + rows * (side + n_targets)) + n_terms**3 / 2
        flops += 6 * side * data.size * n_targets
        cost = system.cost(data, size) + FLOP * flops + 5 * rows * (rows + side) + _STEP_OVERHEAD
        fits = rows <= MAX_FACTOR_SIZE and side * data.size <= MAX_FACTOR_SIZE**2
        return cost if fits or self.linear_solver != "auto" else np.inf, system.name

    def costs(self, working_set: WorkingSet, coef: Array) -> tuple[float, float]:
        """Return what `solve` is expected to cost to set up, and for each `lam`."""
        step_cost, linear_solver = self._plan(working_set, coef)
        setup = working_set.data.gram_cost / 2 if linear_solver == FeatureSystem.name else 0.0
        return setup, step_cost * (1 + self._steps)

    def solve(self, working_set: WorkingSet, coef: Array, lams: Array, tol: float) -> Array:
        """Move `coef` to the minimiser for `lams[0]`, and return it."""
        bilevel = Bilevel(working_set, lams.item(0), self._plan(working_set, coef)[1], coef)
        eta = working_set.penalty.norms(coef)
        current, least, data = bilevel(eta), np.inf, working_set.data
        largest_pull = (data.whole.squared_norm * data.squared_norms.max()) ** 0.5
        rounding = min(1e-7 + 1e-13 * largest_pull / bilevel.lam, 0.1)
        model, count = None, 0
        for _ in range(_MAX_STEPS):
            error = _stationarity(working_set, eta, current)
            # Close to the optimum each step squares the error, unless only rounding is left.
            if error <= (tol if tol > 1e-3 else tol / 4) or rounding > error > least / 2:
                break
            # There the Hessian hardly changes, so an old one serves while it gains enough.
            step = None
            if model is not None and error < min(1e-2, least / 8) and model.covers(current):
                step = _search(bilevel, eta, current, [model.direction(eta, current)])
            if step is None:
                model, count = _Model(bilevel, eta, current), count + 1
                step = _search(bilevel, eta, current, model.directions(eta, current))
            if step is None:
                break
            (eta, current), least = step, min(least, error)
        self._steps = (self._steps + count) / 2
        coef[...] = current.coef
        return coef[None].copy()


class _Model:
    """A quadratic model of `f` in the terms that are active or would like to be.

    It takes each term's rate as a unit vector, as it is at the optimum. That converges from
    much further away than the true Hessian does.
    """

    def __init__(self, bilevel: Bilevel, eta: Array, at: Evaluation) -> None:
        penalty = bilevel.penalty
        self.terms = np.flatnonzero(((eta > 0) | (at.speeds > 1)) & (penalty.strengths > 0))
        start, self.strengths = eta[self.terms], penalty.strengths[self.terms]
        self.hessian = bilevel.unit_hessian(at, self.terms)
        # A ridge bends the map from η to the variances; this change of units straightens it.
        ridge = (1 - penalty.threshold) * penalty.weights[self.terms]
        self.units = self.strengths / (self.strengths + ridge * start)
        self.diagonal = self.hessian.diagonal() + ridge / self.units
        flat = self.diagonal <= 0  # where f is linear, this curvature takes η to zero
        self.diagonal[flat] = self.strengths[flat] / (2 * start[flat] + 1e-300)
        self.slopes = np.zeros((2, self.terms.size))
        self.slopes[1] = np.inf

    def covers(self, at: Evaluation) -> bool:
        """Whether every term that would like to be active is in the model."""
        return np.count_nonzero(at.speeds > 1) == np.count_nonzero(at.speeds[self.terms] > 1)

    def directions(self, eta: Array, at: Evaluation) -> Iterator[Array]:
        """Yield the Newton step, then ever more damped ones."""
        for damping in _DAMPINGS:
            np.fill_diagonal(self.hessian, (1 + damping) * self.diagonal)
            self.quadratic = KinkedQuadratic()
            yield self.direction(eta, at)

    def direction(self, eta: Array, at: Evaluation) -> Array:
        """Return the step to the model's minimiser over `η ≥ 0`."""
        start = eta[self.terms]
        target, pull = self.units * start, self.strengths * (at.speeds[self.terms] - 1) / self.units
        self.quadratic.minimize(self.hessian, 0 * start, self.slopes, target, pull, ones(1))
        direction = np.zeros(eta.size)
        direction[self.terms] = target / self.units - start
        return direction


def _search(
    bilevel: Bilevel, eta: Array, current: Evaluation, directions: Iterable[Array]
) -> tuple[Array, Evaluation] | None:
    """Backtrack along each direction; return the first `η` that descends, and its evaluation."""
    noise = 1e-15 * bilevel.data.magnitudes(current.coef[None])[0] ** 2 / bilevel.lam
    for direction in directions:
        slope, length = dot(current.gradient, direction), 1.0
        while slope < 0 and length > 1e-3:
            trial = np.maximum(eta + length * direction, 0)
            evaluation = bilevel(trial)
            if evaluation.value <= current.value + 1e-4 * length * slope + noise:
                return trial, evaluation
            length /= 3
    return None


def _stationarity(working_set: WorkingSet, eta: Array, current: Evaluation) -> float:
    """Return how far the speeds are from 1 where `η > 0`, or above 1 elsewhere."""
    excess = (current.speeds - 1)[working_set.penalty.strengths > 0]
    positive = eta[working_set.penalty.strengths > 0] > 0
    return float(np.where(positive, np.abs(excess), excess).max(initial=0.0))
