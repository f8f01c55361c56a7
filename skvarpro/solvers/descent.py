"""Descent without a factorisation: sweeps with Anderson acceleration, or proximal gradient."""

from collections.abc import Iterator
from math import log

import numpy as np
from scipy.linalg.lapack import dposv

from skvarpro._typing import Array
from skvarpro.core.certificate import estimate_gap
from skvarpro.core.least_squares import Fit
from skvarpro.core.linalg import dot, matmul
from skvarpro.core.problem import WorkingSet
from skvarpro.solvers.selection import P

_MEMORY = int(P("mem", 12))
_MAX_HISTORY_ENTRIES = 2**24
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
        stored = working_set.data.sweep_arguments(fit) and working_set.curvatures is not None
        cycles = (_accelerated_sweeps if stored else _proximal_gradient)(working_set, coef, lam, fit)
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


def _accelerated_sweeps(
    working_set: WorkingSet, coef: Array, lam: float, fit: Fit
) -> Iterator[Fit]:
    """Start each sweep from the affine combination of recent results whose steps cancel best.

    A sweep's state is affine in the coefficients, so the same combination updates it for free.
    """
    data, penalty = working_set.data, working_set.penalty
    *storage, state = data.sweep_arguments(fit)  # type: ignore[misc]
    current = np.concatenate([coef.ravel(), state.ravel()])
    x, state = current[: coef.size].reshape(coef.shape), current[coef.size :].reshape(state.shape)
    memory = max(3, min(_MEMORY, _MAX_HISTORY_ENTRIES // current.size))
    results, steps = np.empty((memory, current.size)), np.empty((memory, coef.size))
    products, scales = np.empty((memory, memory)), np.sqrt(data.squared_norms)
    best, count = working_set.objective(coef, lam, fit.squared_error), 0
    noise = 1e-14 * (data.whole.squared_norm if fit.residual is None else best)
    while True:
        for _ in range(_CYCLE):
            start = x.copy()
            penalty.sweep((*storage, state), x, working_set.curvatures, lam)
            objective = working_set.objective(x, lam, data.error_from_state(x, state))
            if count > 1 and not objective <= best + noise:
                current[:], count = results[(count - 1) % memory], 0
                continue
            slot, best, coef[...] = count % memory, objective, x
            count += 1
            size = min(count, memory)
            results[slot], steps[slot] = current, ((x - start) * scales).ravel()
            products[slot, :size] = products[:size, slot] = matmul(steps[slot], steps[:size].T)
            if size > 1 and (weights := _combination(products[:size, :size])) is not None:
                current[:] = matmul(weights, results[:size])
        yield data.fit(coef)


def _combination(products: Array) -> Array | None:
    """Return weights that sum to 1 and minimise the quadratic form `products`."""
    lengths = np.sqrt(products.diagonal())
    if not lengths.min() > 1e-140:
        return None
    cosines = products / lengths / lengths[:, None]
    cosines.flat[:: lengths.size + 1] += P("reg", 1e-8)
    inverses = lengths.min() / lengths
    _, solution, failed = dposv(cosines, inverses)
    return None if failed else solution * inverses / (solution @ inverses)


def _proximal_gradient(working_set: WorkingSet, coef: Array, lam: float, fit: Fit) -> Iterator[Fit]:
    """Take accelerated, restarted proximal steps, which need only products with the columns."""
    data = working_set.data
    curvature = float(data.squared_norms.max()) or 1.0
    anchor, pull, momentum = coef.copy(), fit.correlation, 0
    while True:
        for _ in range(_CYCLE + 1):
            new = anchor.copy()
            working_set.penalty.proximal_step(new, pull, curvature, lam)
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
