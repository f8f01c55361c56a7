"""The exact step for penalties that act on single coordinates.

For ℓ1 the Newton model of the bilevel function is exact, and with signs left free its
minimiser is that of a kinked quadratic in the Gram matrix. The Cholesky factor of the support
is carried from round to round and from one `lam` to the next.
"""

import numpy as np

from skvarpro._kernels.quadratic import FAILED, UNFINISHED, minimize_quadratic
from skvarpro._typing import Array
from skvarpro.core.least_squares import NO_INDICES
from skvarpro.core.linalg import DENSE_ENTRY, FLOP, MAX_FACTOR_SIZE
from skvarpro.solvers.selection import P
from skvarpro.core.problem import WorkingSet

# Operations between two chances for Python to notice Ctrl-C.
_BUDGET = 1e9


class KinkedQuadratic:
    """The state of `minimize_quadratic`: a factor, and the coordinates that it covers."""

    def __init__(self) -> None:
        self.factor = np.empty((0, 0))
        self.members = NO_INDICES

    def forget(self) -> None:
        """Drop the factor, because the matrix or the support has changed."""
        self.members = NO_INDICES

    def minimize(self, matrix: Array, ridge: Array, slopes: Array, x: Array, pull: Array) -> None:
        """Minimise in place from `x`, where the smooth part has the gradient `-pull`."""
        k, size = x.size, self.members.size
        if len(self.factor) < k:
            side = (k + k // 4) | 1  # odd, so that rows do not share cache lines' sets
            old, self.factor = self.factor, np.empty((side, side))
            self.factor[:size, :size] = old[:size, :size]
        order = np.empty(2 * k, dtype=np.intp)
        order[:size] = self.members
        work, info = np.empty((5, k)), np.empty(1, dtype=np.int32)
        # Enough for every coordinate to enter and leave many times; beyond that it is cycling.
        remaining = 30.0 * k * (k * k + 1000)
        status = UNFINISHED
        while status == UNFINISHED and remaining > 0:
            budget = min(_BUDGET, remaining)
            size, status = minimize_quadratic(
                matrix, ridge, slopes, x, pull, self.factor, order, size, work, info, budget
            )
            remaining -= budget
        # A member that is zero could leave the working set, and take the factor with it.
        is_intact = status != FAILED and size == x.nonzero()[0].size
        self.members = order[:size] if is_intact else NO_INDICES


class ActiveSet(KinkedQuadratic):
    """Solves an elastic net on its working set."""

    def reindex(self, kept: Array, old_size: int) -> None:
        """Follow the working set, which has kept only the slots `kept`."""
        if self.members.size and kept.size < old_size:
            self.members = kept.searchsorted(self.members)

    def cost(self, working_set: WorkingSet, coef: Array) -> float:
        """Return what `solve` is expected to cost."""
        data = working_set.data
        if data.size > MAX_FACTOR_SIZE:
            return np.inf
        cost = data.gram_cost + P("qp",30) * DENSE_ENTRY * data.size**2 + 40_000
        if not self.members.size or working_set.penalty.threshold < 1:
            cost += FLOP * data.size**3 / 3
        return cost

    def solve(self, working_set: WorkingSet, coef: Array, lam: float, tol: float) -> bool:
        """Overwrite `coef` with the minimiser."""
        data, penalty = working_set.data, working_set.penalty
        pull = data.correlation_from_gram(coef)
        if penalty.ridge is None:
            ridge = np.zeros(coef.size)
        else:
            ridge = lam * penalty.ridge
            pull -= ridge * coef
            self.forget()
        self.minimize(data.gram, ridge, lam * penalty.slopes, coef, pull)
        return True
