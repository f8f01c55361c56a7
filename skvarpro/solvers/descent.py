"""Descent without a factorisation: sweeps, sped up by extrapolation and conjugate gradients."""

from math import log

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import estimate_gap
from skvarpro.core.least_squares import Fit
from skvarpro.core.linalg import Cholesky, dot, gram_of_rows, matmul
from skvarpro.core.problem import WorkingSet

from skvarpro.solvers.selection import P
_CYCLE = int(P("cycle",5))
_SWEEPS_PER_ROUND = 1000


class Descent:
    """Cycles of a few sweeps, each ended by an Anderson extrapolation."""

    def __init__(self, linear_solver: str) -> None:
        self.linear_solver = linear_solver
        self._lipschitz = 0.0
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
        steps = working_set.penalty.curvatures(working_set.data)
        gaps: list[float] = []
        spent, best, idle = 0.0, np.inf, 0
        while spent < min(budget, _SWEEPS_PER_ROUND):
            fit = self._cycle(working_set, coef, lam, fit, steps)
            spent += _CYCLE + 1
            objective, gap = estimate_gap(working_set, coef, lam, fit)
            progressed = objective < best * (1 - 1e-15) or gap < min(gaps)
            best, idle = min(best, objective), 0 if progressed else idle + 1
            if gap == 0 or idle == 5:
                return True, spent
            gaps.append(gap)
            if span := len(gaps) // 2:
                self._rate = max(log(gaps[-1 - span] / gap), 0.01) / (span * (_CYCLE + 1))
            if gap <= tol * objective:
                return True, spent
            needed = log(gap / (max(tol, 1e-15) * objective)) / self._rate
            if span and spent > P("share",.2) * budget and needed > budget:
                break
        else:
            self._rate = min(self._rate, log(0.3 / max(min(tol, 0.1), 1e-15)) / (2 * spent))
        return False, spent

    def _cycle(
        self, working_set: WorkingSet, coef: Array, lam: float, fit: Fit, steps: Array
    ) -> Fit:
        data, penalty = working_set.data, working_set.penalty
        arguments = data.sweep_arguments(fit)
        if arguments is None:
            return self._gradient_steps(working_set, coef, lam, fit)
        history = np.empty((_CYCLE, *coef.shape))
        visit = np.arange(working_set.terms.size)
        for index in range(_CYCLE):
            penalty.sweep(arguments, coef, visit, steps, lam)
            history[index] = coef
            if index == 1:
                visit = np.flatnonzero(penalty.norms(coef))
        swept = data.fit(coef)
        guess = _extrapolate(history)
        guess[guess * coef <= 0] = 0
        guessed = data.fit(guess)
        before = working_set.objective(coef, lam, swept.squared_error)
        if working_set.objective(guess, lam, guessed.squared_error) < before:
            coef[...] = guess
            return guessed
        return swept

    def _gradient_steps(self, working_set: WorkingSet, coef: Array, lam: float, fit: Fit) -> Fit:
        """Take accelerated proximal steps, which need only products with the columns."""
        data, penalty = working_set.data, working_set.penalty
        visit = np.arange(working_set.terms.size)
        lipschitz = self._lipschitz or float(data.squared_norms.max()) or 1.0
        anchor, pull, momentum = coef.copy(), fit.correlation, 0
        for _ in range(4 * _CYCLE):
            new = anchor.copy()
            steps = np.full(visit.size, lipschitz)
            penalty.sweep((None, None, None, pull), new, visit, steps, lam)
            new_fit, move = data.fit(new), new - anchor
            if dot(move, pull - new_fit.correlation) > lipschitz * dot(move, move) * (1 + 1e-6):
                lipschitz *= 2
                continue
            momentum = momentum + 1 if dot(move, new - coef) > 0 else 0
            weight = momentum / (momentum + 3)
            anchor = new + weight * (new - coef)
            pull = new_fit.correlation + weight * (new_fit.correlation - fit.correlation)
            coef[...], fit = new, new_fit
        self._lipschitz = 0.8 * lipschitz
        return fit


def _extrapolate(history: Array) -> Array:
    """Return the affine combination of the iterates whose steps cancel best."""
    flat = history.reshape(len(history), -1)
    gram = gram_of_rows(flat[1:] - flat[:-1])
    if not gram[-1, -1] > 1e-280:
        return history[-1]
    weights = Cholesky(gram / gram.max() + 1e-12 * np.eye(len(gram))).solve(np.ones(len(gram)))
    return matmul(weights / weights.sum(), flat[1:]).reshape(history.shape[1:])
