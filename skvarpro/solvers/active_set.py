"""The exact step for penalties that act on single coordinates.

For ℓ1 the Newton model of the bilevel function is exact, and with signs left free its
minimiser is that of a kinked quadratic in the Gram matrix. The Cholesky factor of the support
is carried from round to round and from one `lam` to the next.
"""

import numpy as np

from skvarpro._kernels.quadratic import FAILED, minimize_quadratic
from skvarpro._typing import Array
from skvarpro.core.least_squares import NO_INDICES
from skvarpro.core.linalg import DENSE_ENTRY, FLOP, MAX_FACTOR_SIZE
from skvarpro.core.problem import WorkingSet
from skvarpro.core.systems import choose_system

# Operations between two chances for Python to notice Ctrl-C.
_BUDGET = 1e9
# A solve reads the Gram matrix about this many times.
_READS = 20


class KinkedQuadratic:
    """The state of `minimize_quadratic`: a factor, and the coordinates that it covers."""

    def __init__(self) -> None:
        self.factor = np.empty((0, 0))
        self.members = NO_INDICES

    def forget(self) -> None:
        """Drop the factor, because the matrix or the support has changed."""
        self.members = NO_INDICES

    def minimize(
        self, matrix: Array, ridge: Array, slopes: Array, x: Array, pull: Array, lams: Array
    ) -> Array:
        """Return the minimiser for each of `lams`, moving `x` and `pull` along in place."""
        k, size = x.size, self.members.size
        if len(self.factor) < k:
            side = (k + k // 4) | 1  # odd, so that its rows do not evict each other from the cache
            old, self.factor = self.factor, np.empty((side, side))
            if size:
                self.factor[:size, :size] = old[:size, :size]
        order = np.empty(2 * k, dtype=np.intp)
        order[:size] = self.members
        work, info, out = np.empty((5, k)), np.empty(1, dtype=np.int32), np.empty((lams.size, k))
        # Enough for every coordinate to enter and leave many times; beyond that it is cycling.
        remaining, done = 30.0 * (k + lams.size) * (k * k + 1000), 0
        problem = matrix, ridge, slopes, x, pull
        while done < lams.size and remaining > 0 and size != FAILED:
            budget = min(_BUDGET, remaining)
            size, done = minimize_quadratic(
                *problem, lams, out, done, self.factor, order, size, work, info, budget
            )
            remaining -= budget
        if done < lams.size:
            out[done:] = x
        # A member that is zero could leave the working set, and take the factor with it.
        self.members = order[:size] if size == x.nonzero()[0].size else NO_INDICES
        return out


class ActiveSet(KinkedQuadratic):
    """Solves an elastic net on its working set."""

    def __init__(self, linear_solver: str) -> None:
        super().__init__()
        self.linear_solver = linear_solver

    def reindex(self, kept: Array) -> None:
        """Follow the working set, which has kept only the slots `kept`."""
        self.members = kept.searchsorted(self.members)

    def costs(self, working_set: WorkingSet, coef: Array) -> tuple[float, float]:
        """Return what `solve` is expected to cost to set up, and for each `lam`."""
        data = working_set.data
        if data.size > MAX_FACTOR_SIZE:
            choose_system(data, data.size, 1.0, self.linear_solver)  # refuses a forced factor
            return np.inf, np.inf
        setup, each = data.gram_cost, _READS * DENSE_ENTRY * data.size**2 + 2000
        factor = FLOP * data.size**3 / 3
        if working_set.penalty.threshold < 1:  # the ridge changes the factor
            return setup, each + factor
        return setup + (0 if self.members.size else factor), each

    def solve(self, working_set: WorkingSet, coef: Array, lams: Array, tol: float) -> Array:
        """Move `coef` to the minimisers for `lams`, and return them."""
        data, penalty = working_set.data, working_set.penalty
        ridge = np.zeros(coef.size) if penalty.ridge is None else penalty.ridge
        pull = data.correlation_from_gram(coef)
        return self.minimize(data.gram, ridge, penalty.slopes, coef, pull, lams)
