"""The inner ridge problem of variable projection, by three linear solves, and the choice.

On the `active` slots of a subproblem, for `variances` in `(0, ∞]`, it minimises

    |y - Ax|² / (2 lam) + Σ_j x_j² / (2 variances_j) + <tilt, x>.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from skvarpro._kernels.dense import copy_submatrix
from skvarpro._typing import Array
from skvarpro.core.least_squares import Subproblem
from skvarpro.core.linalg import FLOP, MAX_FACTOR_SIZE, Cholesky, dot, matmul

LINEAR_SOLVERS = ("auto", "cholesky", "woodbury", "cg")

# Keeps dependent free columns from taking huge, cancelling coefficients.
_FREE_DAMPING = 1e-13
_EXPECTED_CG_STEPS = 100


class RidgeSolution(NamedTuple):
    """The minimiser on all slots, `ξ = Aᵀ(y - Ax) / lam`, and `|y - Ax|² / (2 lam)`."""

    coef: Array
    xi: Array
    loss: float


class InnerSystem(ABC):
    """Factor once, solve often."""

    def __init__(self, data: Subproblem, active: Array, variances: Array, lam: float) -> None:
        self.data, self.active, self.variances, self.lam = data, active, variances, lam

    @staticmethod
    @abstractmethod
    def cost(data: Subproblem, size: int) -> float:
        """Return the cost of building the system on `size` slots and solving it."""

    @abstractmethod
    def solve(self, rhs: Array, guess: Array | None = None) -> Array:
        """Solve with `AᵀA + lam diag(1 / variances)`, on the active slots."""

    def minimize(self, tilt: Array | float = 0.0, guess: Array | None = None) -> RidgeSolution:
        """Solve the ridge problem; an iterative solve starts from the coefficients `guess`."""
        rhs = self.data.correlation[..., self.active] - self.lam * tilt
        values = self.solve(rhs, None if guess is None else guess[..., self.active])
        coef = self._on_all_slots(values)
        fit = self.data.fit(coef)
        xi = fit.correlation / self.lam
        xi[..., self.active] = values / self.variances + tilt  # the same, without cancellation
        return RidgeSolution(coef, xi, fit.squared_error / (2 * self.lam))

    def _on_all_slots(self, values: Array) -> Array:
        coef = np.zeros((*values.shape[:-1], self.data.size))
        coef[..., self.active] = values
        return coef

    def _shifts(self) -> Array:
        damping = _FREE_DAMPING * self.data.squared_norms[self.active]
        free = np.isinf(self.variances)
        return np.where(free, np.where(damping > 0, damping, 1.0), self.lam / self.variances)


class FeatureSystem(InnerSystem):
    """Cholesky of `AᵀA + lam diag(1 / variances)`, whose size is that of the support."""

    def __init__(self, data: Subproblem, active: Array, variances: Array, lam: float) -> None:
        super().__init__(data, active, variances, lam)
        matrix = np.zeros((active.size,) * 2)
        copy_submatrix(data.gram, active, matrix)
        matrix.flat[:: active.size + 1] += self._shifts()
        self.factor = Cholesky(matrix)

    @staticmethod
    def cost(data: Subproblem, size: int) -> float:
        if data.size > MAX_FACTOR_SIZE and not data.has_gram:
            return np.inf
        return data.gram_cost / 4 + FLOP * size**3 / 2 + 2 * size**2  # the Gram matrix is reused

    def solve(self, rhs: Array, guess: Array | None = None) -> Array:
        return self.factor.solve(rhs)


class SampleSystem(InnerSystem):
    """The Woodbury form: Cholesky of `K = lam I + A diag(variances) Aᵀ`. It allows `lam = 0`."""

    def __init__(self, data: Subproblem, active: Array, variances: Array, lam: float) -> None:
        super().__init__(data, active, variances, lam)
        self.columns = data.columns.select(active)
        self.free = np.flatnonzero(np.isinf(variances))
        self.finite = np.where(np.isinf(variances), 0.0, variances)
        matrix = self.columns.outer(self.finite)
        matrix.flat[:: len(matrix) + 1] += lam
        self.factor = Cholesky(matrix)
        if self.free.size:  # they would make K infinite, so they border it instead
            self.border = self.columns.select(self.free).to_rows()
            self.solved_border = np.ascontiguousarray(self.factor.solve(self.border))
            complement = matmul(self.solved_border, self.border.T)
            complement.flat[:: self.free.size + 1] *= 1 + _FREE_DAMPING
            self.complement = Cholesky(complement)

    @staticmethod
    def cost(data: Subproblem, size: int) -> float:
        n = data.whole.design.n_samples
        return FLOP * n**2 * (size + n / 2) + n * (n + 2 * size) if n <= MAX_FACTOR_SIZE else np.inf

    def _dual(self, target: Array) -> tuple[Array, Array]:
        """Return `K⁻¹ target` and the coefficients that it gives, without their tilt."""
        dual = self.factor.solve(target)
        if not self.free.size:
            return dual, self.finite * self.columns.correlate(dual)
        free_values = self.complement.solve(matmul(dual, self.border.T))
        dual = dual - matmul(free_values, self.solved_border)
        values = self.finite * self.columns.correlate(dual)
        values[..., self.free] = free_values
        return dual, values

    def solve(self, rhs: Array, guess: Array | None = None) -> Array:
        """Solve as `InnerSystem.solve` does; the variances must be finite."""
        scaled = self.finite * rhs / self.lam
        return scaled - self._dual(self.columns.predict(scaled))[1]

    def minimize(self, tilt: Array | float = 0.0, guess: Array | None = None) -> RidgeSolution:
        target, drift = self.data.whole.target, self.finite * tilt
        dual, values = self._dual(target + self.columns.predict(drift) if np.any(tilt) else target)
        coef = self._on_all_slots(values - drift)
        return RidgeSolution(coef, self.data.columns.correlate(dual), self.lam * dot(dual, dual) / 2)


class IterativeSystem(InnerSystem):
    """Conjugate gradients with a diagonal preconditioner, which need only products."""

    rtol = 1e-12
    max_steps: int | None = None

    @staticmethod
    def cost(data: Subproblem, size: int) -> float:
        return _EXPECTED_CG_STEPS * (data.product_cost + 50_000)

    def _normal_product(self, values: Array) -> Array:
        coef, data = self._on_all_slots(values), self.data
        if data.uses_gram:
            return matmul(coef, data.gram)[..., self.active]
        return data.columns.correlate(data.columns.predict(coef))[..., self.active]

    def _conjugate_gradients(
        self, product: object, rhs: Array, guess: Array | None, diagonal: Array | float
    ) -> Array:
        def flattened(function: object) -> LinearOperator:
            return LinearOperator(
                (rhs.size, rhs.size),
                matvec=lambda vector: function(vector.reshape(rhs.shape)).ravel(),  # type: ignore[operator]
                dtype=np.float64,
            )

        solution, _ = cg(
            flattened(product),
            rhs.ravel(),
            None if guess is None else guess.ravel(),
            rtol=self.rtol,
            maxiter=self.max_steps,
            M=flattened(lambda vector: vector / diagonal),
        )
        return solution.reshape(rhs.shape)

    def solve(self, rhs: Array, guess: Array | None = None) -> Array:
        shifts = self._shifts()
        return self._conjugate_gradients(
            lambda values: self._normal_product(values) + shifts * values,
            rhs,
            guess,
            self.data.squared_norms[self.active] + shifts,
        )

    def minimize(self, tilt: Array | float = 0.0, guess: Array | None = None) -> RidgeSolution:
        if self.lam > 0:
            return super().minimize(tilt, guess)
        columns, variances = self.data.columns, self._on_all_slots(self.variances)
        dual = self._conjugate_gradients(
            lambda dual: columns.predict(variances * columns.correlate(dual)),
            self.data.whole.target,
            None,
            1.0,
        )
        xi = columns.correlate(dual)
        return RidgeSolution(variances * xi, xi, 0.0)


_SYSTEMS: dict[str, type[InnerSystem]] = {
    "cholesky": FeatureSystem,
    "woodbury": SampleSystem,
    "cg": IterativeSystem,
}


def choose_system(
    data: Subproblem, size: int, lam: float, linear_solver: str = "auto"
) -> type[InnerSystem]:
    """Return the named linear solve, or the cheapest for `size` active slots."""
    if linear_solver != "auto":
        return _SYSTEMS[linear_solver]
    allowed = [system for system in _SYSTEMS.values() if lam > 0 or system is not FeatureSystem]
    return min(allowed, key=lambda system: system.cost(data, size))
