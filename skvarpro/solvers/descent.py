"""Descent without a factorisation: sweeps with Anderson acceleration, or proximal gradient."""

from collections.abc import Iterator
from math import log

import numpy as np

from skvarpro._kernels.sweeps import sweep
from skvarpro._typing import Array
from skvarpro.core.certificate import estimate_gap
from skvarpro.core.least_squares import Fit
from skvarpro.core.linalg import dot
from skvarpro.core.problem import WorkingSet
from skvarpro.solvers.selection import P
from skvarpro.solvers.sweeper import Sweeper

# Sweeps between two looks at the gap, which costs about one more.
_CYCLE = int(P("cycle", 5))
_SWEEPS_PER_ROUND = 1000


class Descent:
    """Runs a descent method, and remembers how fast it was."""

    def __init__(self) -> None:
        self._rate = 0.7  # by which a sweep lowers the logarithm of the gap

    def expected_sweeps(self, tol: float) -> float:
        """Return how many sweeps a relative gap of `tol` takes at the rate last seen."""
        return max(_CYCLE + 1, log(0.3 / max(tol, 1e-15)) / self._rate)

    def run(
        self, working_set: WorkingSet, coef: Array, lam: float, tol: float, budget: float
    ) -> tuple[bool, float]:
        """Improve `coef` in place; return whether it has finished, and the sweeps spent.

        It gives up once it expects to need more than `budget` sweeps.
        """
        fit = working_set.data.fit(coef)
        data = working_set.data
        stored = data.storage(data.uses_gram) and working_set.sweep_arguments
        cycles = (_sweep_cycles if stored else _proximal_gradient)(working_set, coef, lam, fit)
        gaps: list[float] = []
        spent, best, idle = 0.0, np.inf, 0
        while spent < min(budget, _SWEEPS_PER_ROUND):
            objective, gap = estimate_gap(working_set, coef, lam, next(cycles))
            spent += _CYCLE + 1
            progressed = objective < best * (1 - 1e-15) or gap < min(gaps)
            best, idle = min(best, objective), 0 if progressed else idle + 1
            if gap == 0 or idle == 10:
                return True, spent
            gaps.append(gap)
            if span := len(gaps) // 2:
                self._rate = max(log(gaps[-1 - span] / gap), 0.01) / (span * (_CYCLE + 1))
            if gap <= tol * objective:
                return True, spent
            needed = log(gap / (max(tol, 1e-15) * objective)) / self._rate
            if span and spent > P("share", 0.2) * budget and needed > budget:
                return False, spent
        self._rate *= min(1, self.expected_sweeps(tol) / (2 * spent))
        return False, spent


def _sweep_cycles(working_set: WorkingSet, coef: Array, lam: float, fit: Fit) -> Iterator[Fit]:
    sweeper, lams = Sweeper(working_set, coef, fit), np.array([lam])
    while True:
        sweeper.run(lams, _CYCLE, -1.0)
        yield working_set.data.fit(coef)


def _proximal_gradient(working_set: WorkingSet, coef: Array, lam: float, fit: Fit) -> Iterator[Fit]:
    """Take accelerated, restarted proximal steps, which need only products with the columns."""
    data = working_set.data
    curvature = float(data.squared_norms.max()) or 1.0
    anchor, pull, momentum = coef.copy(), fit.correlation, 0
    while True:
        for _ in range(_CYCLE + 1):
            new = anchor.copy()
            arguments = working_set.penalty.proximal_arguments(curvature, data.whole.n_targets)
            sweep(None, None, None, *np.atleast_2d(pull, new), *arguments, lam, True)
            new_fit, move = data.fit(new), new - anchor
            length = dot(move, move)
            met = dot(move, pull - new_fit.correlation) / length if length else 0.0
            if met > curvature:
                curvature = max(1.5 * curvature, met)
                continue
            momentum = momentum + 1 if dot(move, new - coef) > 0 else 0
            weight = momentum / (momentum + 3)
            anchor = new + weight * (new - coef)
            pull = new_fit.correlation + weight * (new_fit.correlation - fit.correlation)
            coef[...], fit = new, new_fit
        yield fit
