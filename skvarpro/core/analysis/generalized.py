"""The generalised Lasso, `½‖y - Ax‖² + lam ‖Lx‖₁`, and its certificate."""

from typing import Any, NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.analysis.base import Candidate, InnerSolution
from skvarpro.core.analysis.saddle import Solver, System
from skvarpro.core.designs import Columns
from skvarpro.core.linalg import EPS, dot

_MAX_REFINEMENTS = 30


class GeneralizedProblem(NamedTuple):
    """At the solution `Aᵀ(y - Ax) = Lᵀq`, where `|q| <= lam`, with equality if `Lx` is not zero."""

    columns: Columns
    target: Array
    operator: Any
    transpose: Any
    system: System
    lam: float

    def imbalance(self, x: Array, q: Array) -> Array:
        """Return `Aᵀ(y - Ax) - Lᵀq`."""
        return self.columns.correlate(self.target - self.columns.predict(x)) - self.transpose @ q

    def objective(self, x: Array) -> float:
        residual = self.target - self.columns.predict(x)
        return dot(residual, residual) / 2 + self.lam * float(abs(self.operator @ x).sum())

    def certify(self, x: Array, q: Array, solve: Solver) -> Candidate:
        """Bound the gap. Any Newton system moves `q` and the residual onto the dual's equation."""
        residual, jumps = self.target - self.columns.predict(x), self.operator @ x
        squares, penalty = dot(residual, residual), self.lam * float(abs(jumps).sum())
        x_change, q_change = solve(self.imbalance(x, q), 0 * q)
        dual, q = residual - self.columns.predict(x_change), q + q_change
        share = self.lam / max(self.lam, abs(q).max())
        left = self.columns.correlate(dual) - self.transpose @ q
        gap = ((residual - share * dual) ** 2).sum() / 2 + penalty - share * dot(q, jumps)
        gap += abs(dot(left, x))  # what damping and rounding leave of the equation
        sizes = np.sqrt(self.columns.squared_norms) * x
        noise = 8 * EPS * (np.linalg.norm(self.target) + np.linalg.norm(sizes))
        floor = (
            noise * (noise + squares**0.5)
            + 4 * EPS * self.lam * (abs(self.operator) @ abs(x)).sum()
        )
        objective = squares / 2 + penalty
        return Candidate(x, objective, float(np.clip(gap, 0, objective)), float(floor))

    def solve_signs(self, signs: Array, x: Array, q: Array) -> tuple[Array, Array, Solver]:
        """Return the solution if `Lx` has these signs, by Newton steps from `(x, q)`."""
        solve = self.system(np.where(signs, 1e100, 0.0))
        q = np.where(signs, self.lam * signs, q)
        size = np.inf
        for _ in range(_MAX_REFINEMENTS):
            x_change, q_change = solve(self.imbalance(x, q), -(self.operator @ x))
            x, q = x + x_change, q + q_change
            size, previous = abs(x_change).max(), size
            if not 1e-13 * abs(x).max() < size < 0.9 * previous:
                break
        return x, q, solve

    @property
    def costs(self) -> Array:
        return np.full(self.operator.shape[0], self.lam)

    @property
    def typical_norm(self) -> float:
        """The size of `Lx` if `x` has random entries that explain the target."""
        ratio = dot(self.target, self.target) / (self.columns.squared_norms.sum() or 1.0)
        return float(ratio * (self.operator.data**2).sum() / self.operator.shape[0]) ** 0.5

    def solve_inner(self, eta: Array) -> InnerSolution:
        solve = self.system(eta / self.lam)
        x, q = solve(self.columns.correlate(self.target), 0 * eta)
        x_change, q_change = solve(self.imbalance(x, q), eta / self.lam * q - self.operator @ x)
        x, q = x + x_change, q + q_change
        residual = self.target - self.columns.predict(x)
        squares = (eta / self.lam * q) ** 2
        return InnerSolution(
            dot(residual, residual) / 2, squares, lambda: self.certify(x, q, solve)
        )
