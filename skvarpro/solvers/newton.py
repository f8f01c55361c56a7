"""Newton's method on the bilevel function `f(η)`, over `η ≥ 0`."""

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.bilevel import Bilevel, Evaluation
from skvarpro.core.certificate import estimate_gap
from skvarpro.core.least_squares import Fit
from skvarpro.core.linalg import DENSE_ENTRY, FLOP, MAX_FACTOR_SIZE, dot
from skvarpro.core.problem import WorkingSet
from skvarpro.core.systems import FeatureSystem, choose_system
from skvarpro.solvers.active_set import KinkedQuadratic
from skvarpro.solvers.selection import P

_MAX_STEPS = 50
# In the nanoseconds of `skvarpro.core.linalg`: what the interpreter spends on a step.
_STEP_OVERHEAD = 300_000
# Where steps cost little more than that, they go on to this accuracy whatever `tol` is.
_POLISH = 1e-10


class Newton:
    """Solves any penalty on its working set, on the features' side or on the samples'."""

    def __init__(self, linear_solver: str) -> None:
        self.linear_solver = linear_solver
        self.quadratic = KinkedQuadratic()
        self._steps = 4.0  # that recent solves took

    def forget(self) -> None:
        """Do nothing: no factor outlives a step."""

    def reindex(self, kept: Array, old_size: int) -> None:
        """Do nothing: no factor outlives a step."""

    def _step_cost(self, working_set: WorkingSet) -> tuple[float, str]:
        """Return the cost of a step, and the linear solve that gives it."""
        data, n_terms = working_set.data, working_set.terms.size
        size = int(0.8 * data.size)
        system = choose_system(data, size, 1.0, self.linear_solver, factored=True)
        side = size if system is FeatureSystem else data.whole.design.n_samples
        n_targets = data.whole.n_targets
        rows = size if n_targets > 1 else 0.8 * n_terms
        flops = rows * (side**2 + rows * (side + n_targets)) + n_terms**3 / 2
        flops += 6 * side * data.size * n_targets
        cost = system.cost(data, size) + FLOP * flops + 5 * rows * (rows + side)
        if rows > MAX_FACTOR_SIZE:
            cost = np.inf
        return cost + _STEP_OVERHEAD, system.name

    def cost(self, working_set: WorkingSet, coef: Array) -> float:
        """Return what `solve` is expected to cost."""
        step_cost = self._step_cost(working_set)[0]
        if step_cost < P("tiny", 3) * _STEP_OVERHEAD:
            return 100_000  # compiled sweeps come first, and often suffice
        return step_cost * (1 + self._steps)

    def solve(self, working_set: WorkingSet, coef: Array, lam: float, tol: float) -> bool:
        """Overwrite `coef` with the minimiser; return whether more steps would be useless."""
        step_cost, linear_solver = self._step_cost(working_set)
        if step_cost < 1.1 * _STEP_OVERHEAD:
            tol = min(tol, _POLISH)
        if self._sweep(working_set, coef, lam, tol, step_cost):
            return True
        bilevel = Bilevel(working_set, lam, linear_solver, coef)
        eta = working_set.penalty.norms(coef)
        current, least, finished = bilevel(eta), np.inf, False
        for count in range(_MAX_STEPS):  # noqa: B007
            error = _stationarity(working_set, eta, current)
            # Close to the optimum each step squares the error, unless only rounding is left.
            finished = error <= tol / 4 or 1e-7 > error > least / 2
            if finished or (step := self._step(working_set, bilevel, eta, current)) is None:
                finished = True
                break
            (eta, current), least = step, min(least, error)
        self._steps = (self._steps + count) / 2
        coef[...] = current.coef
        return finished

    def _sweep(
        self, working_set: WorkingSet, coef: Array, lam: float, tol: float, budget: float
    ) -> bool:
        """Sweep on the Gram matrix for about the price of a step; return whether that sufficed."""
        data, penalty = working_set.data, working_set.penalty
        sweep_cost = data.whole.n_targets * data.size * (DENSE_ENTRY * data.size + 100)
        repeats = int(P("pre", 1) * budget / sweep_cost)
        if self.linear_solver != "auto" or repeats < 2 or data.gram_cost > budget:
            return False
        pull = data.correlation_from_gram(coef)
        if working_set.curvatures is None:
            return False
        arguments = (data.gram, None, None, pull)
        penalty.sweep(arguments, coef, working_set.curvatures, lam, repeats, tol / 10)  # type: ignore[call-arg]
        fit = Fit(data.error_from_correlation(coef, pull), pull, None)
        objective, gap = estimate_gap(working_set, coef, lam, fit)
        return gap <= tol * objective / 2

    def _step(
        self, working_set: WorkingSet, bilevel: Bilevel, eta: Array, current: Evaluation
    ) -> tuple[Array, Evaluation] | None:
        """Return the next `η` and its evaluation, or None if no step descends."""
        penalty = working_set.penalty
        terms = np.flatnonzero(((eta > 0) | (current.speeds > 1)) & (penalty.strengths > 0))
        speeds, strengths = current.speeds[terms], penalty.strengths[terms]
        hessian = bilevel.unit_hessian(current, terms)
        # A ridge bends the map from η to the variances; this change of units straightens it.
        ridge = (1 - penalty.threshold) * penalty.weights[terms]
        units = strengths / (strengths + ridge * eta[terms])
        slopes = np.zeros((2, terms.size))
        slopes[1] = np.inf
        noise = 1e-14 * working_set.data.whole.squared_norm / bilevel.lam

        # The model with unit directions converges from much further away. The true Newton
        # model differs by a factor for each term, and always descends.
        for factors in (1.0, (1 + speeds) / (2 * np.maximum(speeds, 1e-3) ** 2)):
            if not isinstance(factors, float):
                roots = factors**-0.5
                hessian *= roots * roots[:, None]
            target = units * eta[terms]
            pull = strengths * (speeds - 1) / units
            self.quadratic.forget()
            self.quadratic.minimize(hessian, ridge / units, slopes, target, pull)
            direction = target / units - eta[terms]
            slope = dot(current.gradient[terms], direction)
            length = 1.0
            while slope < 0 and length > 1e-4:
                trial = eta.copy()
                trial[terms] += length * direction
                evaluation = bilevel(np.maximum(trial, 0, out=trial))
                if evaluation.value <= current.value + 1e-4 * length * slope + noise:
                    return trial, evaluation
                length /= 3
        return None


def _stationarity(working_set: WorkingSet, eta: Array, current: Evaluation) -> float:
    """Return how far the speeds are from 1 where `η > 0`, or above 1 elsewhere."""
    excess = (current.speeds - 1)[working_set.penalty.strengths > 0]
    positive = eta[working_set.penalty.strengths > 0] > 0
    return float(np.where(positive, np.abs(excess), excess).max(initial=0.0))
