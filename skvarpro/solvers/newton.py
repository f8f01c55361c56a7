"""Newton's method on the bilevel function `f(η)`, over `η ≥ 0`."""

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.bilevel import Bilevel, Evaluation
from skvarpro.core.linalg import FLOP, MAX_FACTOR_SIZE, dot
from skvarpro.core.problem import WorkingSet
from skvarpro.core.systems import FeatureSystem, choose_system
from skvarpro.solvers.active_set import KinkedQuadratic

_MAX_STEPS = 50
# In the nanoseconds of `skvarpro.core.linalg`: what the interpreter spends on a step.
_STEP_OVERHEAD = 300_000


class Newton:
    """Solves any penalty on its working set, on the features' side or on the samples'."""

    def __init__(self, linear_solver: str) -> None:
        self.linear_solver = linear_solver
        self.quadratic = KinkedQuadratic()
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
        return cost if rows <= MAX_FACTOR_SIZE else np.inf, system.name

    def costs(self, working_set: WorkingSet, coef: Array) -> tuple[float, float]:
        """Return what `solve` is expected to cost to set up, and for each `lam`."""
        return 0.0, self._plan(working_set, coef)[0] * (1 + self._steps)

    def solve(
        self, working_set: WorkingSet, coef: Array, lams: Array, tol: float
    ) -> tuple[Array, bool]:
        """Move `coef` to the minimiser for `lams[0]`; return it, and whether it is final."""
        bilevel = Bilevel(working_set, lams.item(0), self._plan(working_set, coef)[1], coef)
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
        return coef[None].copy(), finished

    def _step(
        self, working_set: WorkingSet, bilevel: Bilevel, eta: Array, current: Evaluation
    ) -> tuple[Array, Evaluation] | None:
        """Return the next `η` and its evaluation, or None if no step descends."""
        penalty = working_set.penalty
        terms = np.flatnonzero(((eta > 0) | (current.speeds > 1)) & (penalty.strengths > 0))
        speeds, strengths = current.speeds[terms], penalty.strengths[terms]
        hessian = bilevel.unit_hessian(current, terms)
        stuck = np.flatnonzero(hessian.diagonal() <= 0)  # f is linear in these: they go to zero
        hessian[stuck, stuck] = strengths[stuck] / (2 * eta[terms][stuck] + 1e-300)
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
            pull = strengths * (speeds - 1) / units + ridge / units * target
            self.quadratic.forget()
            self.quadratic.minimize(hessian, ridge / units, slopes, target, pull, np.ones(1))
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
