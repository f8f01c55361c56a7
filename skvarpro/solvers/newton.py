"""Newton's method on the bilevel function `f(η)`, over `η ≥ 0`."""

from weakref import ref

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.bilevel import Bilevel, Evaluation
from skvarpro.core.linalg import DENSE_ENTRY, FLOP, MAX_FACTOR_SIZE, dot
from skvarpro.core.least_squares import Fit
from skvarpro.core.problem import WorkingSet
from skvarpro.core.systems import FeatureSystem, choose_system
from skvarpro.solvers.active_set import KinkedQuadratic
from skvarpro.solvers.selection import P
from skvarpro.solvers.sweeper import Sweeper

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
        self._settles = True  # whether sweeps alone sufficed last time
        self._swept = (0.0, 0)
        self._planned: tuple[ref[WorkingSet], float, str] | None = None

    def forget(self) -> None:
        """Do nothing: no factor outlives a step."""

    def reindex(self, kept: Array) -> None:
        """Do nothing: no factor outlives a step."""

    def _plan(self, working_set: WorkingSet, coef: Array) -> tuple[float, str]:
        """Return the cost of a step, and the linear solve that gives it."""
        if self._planned is not None and self._planned[0]() is working_set:
            return self._planned[1:]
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
        self._planned = ref(working_set), cost if rows <= MAX_FACTOR_SIZE else np.inf, system.name
        return self._planned[1:]

    def costs(self, working_set: WorkingSet, coef: Array) -> tuple[float, float]:
        """Return what `solve` is expected to cost to set up, and for each `lam`."""
        step_cost = self._plan(working_set, coef)[0]
        if step_cost < P("tiny", 6) * _STEP_OVERHEAD:  # compiled sweeps come first
            return 0.0, 20_000 if self._settles else 2 * step_cost
        return 0.0, step_cost * (1 + self._steps)

    def solve(
        self, working_set: WorkingSet, coef: Array, lams: Array, tol: float
    ) -> tuple[Array, bool]:
        """Move `coef` to the minimisers for some leading `lams`.

        Return them, and whether more steps would be useless.
        """
        step_cost, linear_solver = self._plan(working_set, coef)
        if step_cost < 1.1 * _STEP_OVERHEAD and tol < 1e-4 and lams.size == 1:
            tol = min(tol, _POLISH)
        if len(settled := self._sweep(working_set, coef, lams, tol, step_cost)):
            return settled, False
        bilevel = Bilevel(working_set, lams.item(0), linear_solver, coef)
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

    def _sweep(
        self, working_set: WorkingSet, coef: Array, lams: Array, tol: float, budget: float
    ) -> Array:
        """Sweep on the Gram matrix for about the price of a step; return the points that settle."""
        data, penalty = working_set.data, working_set.penalty
        sweep_cost = data.whole.n_targets * data.size * (DENSE_ENTRY * data.size + P("cs", 30)) + 3000
        # What settled once without being certified is left to Newton's method.
        is_new, self._swept = self._swept != (lams.item(0), data.size), (lams.item(0), data.size)
        is_cheap = max(2 * sweep_cost, data.gram_cost) < budget < P("tiny", 6) * _STEP_OVERHEAD
        if not (is_new and is_cheap and self.linear_solver == "auto") or penalty.free_terms.size:
            return np.empty(0)
        fit = Fit(0.0, data.correlation_from_gram(coef), None)
        if working_set.sweep_arguments is None:
            return np.empty(0)
        repeats = int(P("pre", 3) * budget / sweep_cost)
        settled = Sweeper(working_set, coef, fit).run(lams, repeats, tol / P("st", 3))
        self._settles = len(settled) > 0
        return settled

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
