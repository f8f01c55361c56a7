"""The inner ridge problem of variable projection, by three linear solves, and the choice.

On the `active` slots of a subproblem, for `variances` in `(0, ∞]`, it minimises

    |y - Ax|² / (2 lam) + Σ_j x_j² / (2 variances_j) + <tilt, x>.

With `K = lam I + A diag(variances) Aᵀ`, the curvature of its minimum involves `M = AᵀK⁻¹A`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple, NoReturn

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from skvarpro._kernels.dense import copy_submatrix
from skvarpro._kernels.groups import combine_rows
from skvarpro._typing import Array
from skvarpro.core.least_squares import Subproblem
from skvarpro.core.linalg import FLOP, MAX_FACTOR_SIZE, Cholesky, dot, gram_of_rows, matmul

# Keeps dependent free columns from taking huge, cancelling coefficients.
_FREE_DAMPING = 1e-13
_EXPECTED_CG_STEPS = 100


class RidgeSolution(NamedTuple):
    """The minimiser on all slots, `ξ = Aᵀ(y - Ax) / lam`, and `|y - Ax|² / (2 lam)`."""

    coef: Array
    xi: Array
    loss: float


class Directions(NamedTuple):
    """A sparse matrix `P`, whose row `g` has `factors` at `slots`, from `bounds[g]` to the next."""

    slots: Array
    factors: Array
    bounds: Array

    def times(self, matrix: Array) -> Array:
        """Return `P @ matrix`."""
        out = np.zeros((self.bounds.size - 1, matrix.shape[1]))
        combine_rows(np.ascontiguousarray(matrix), *self, out)
        return out


class InnerSystem(ABC):
    """Factor once, solve often."""

    name: ClassVar[str]

    def __init__(self, data: Subproblem, active: Array, variances: Array, lam: float) -> None:
        self.data, self.active, self.variances, self.lam = data, active, variances, lam

    @staticmethod
    @abstractmethod
    def cost(data: Subproblem, size: int) -> float:
        """Return the cost of building the system on `size` slots and solving it."""

    @abstractmethod
    def minimize(self, tilt: Array | None, guess: Array) -> RidgeSolution:
        """Solve the ridge problem; an iterative solve starts from the coefficients `guess`."""

    def coupling(self, directions: Directions) -> Array:
        """Return `P M Pᵀ`. Only a system with a factor can."""
        raise NotImplementedError

    def _on_all_slots(self, values: Array) -> Array:
        coef = np.zeros((*values.shape[:-1], self.data.size))
        coef[..., self.active] = values
        return coef


class _NormalSystem(InnerSystem):
    """Solves with `B = AᵀA + diag(shifts)` on the active slots."""

    def __init__(self, data: Subproblem, active: Array, variances: Array, lam: float) -> None:
        super().__init__(data, active, variances, lam)
        self.shifts = lam / variances
        if data.size and not self.shifts.all():
            norms = data.squared_norms[active]
            self.shifts += (self.shifts == 0) * np.where(norms > 0, _FREE_DAMPING * norms, 1.0)

    @abstractmethod
    def _solve(self, rhs: Array, guess: Array) -> Array: ...

    def minimize(self, tilt: Array | None, guess: Array) -> RidgeSolution:
        rhs = self.data.correlation.take(self.active, axis=-1)
        values = self._solve(rhs if tilt is None else rhs - self.lam * tilt, guess)
        coef = self._on_all_slots(values)
        fit = self.data.fit(coef)
        xi = fit.correlation / self.lam
        # On the active slots, the same without cancellation.
        xi[..., self.active] = values / self.variances + (0.0 if tilt is None else tilt)
        return RidgeSolution(coef, xi, fit.squared_error / (2 * self.lam))


class FeatureSystem(_NormalSystem):
    """Cholesky on the features' side, whose size is that of the support."""

    name = "cholesky"

    def __init__(self, data: Subproblem, active: Array, variances: Array, lam: float) -> None:
        super().__init__(data, active, variances, lam)
        matrix = np.empty((active.size,) * 2)
        copy_submatrix(data.gram, active, matrix)
        matrix.flat[:: active.size + 1] += self.shifts
        self.factor = Cholesky(matrix)

    @staticmethod
    def cost(data: Subproblem, size: int) -> float:
        if data.size > MAX_FACTOR_SIZE and not data.has_gram:
            return np.inf
        return data.gram_cost / 4 + FLOP * size**3 / 2 + 3 * size**2  # the Gram matrix is reused

    def _solve(self, rhs: Array, guess: Array) -> Array:
        return self.factor.solve(rhs)

    def coupling(self, directions: Directions) -> Array:
        products = directions.times(self.data.gram)
        halves = self.factor.half_solve(products.take(self.active, axis=1))
        coupling = directions.times(products.T)
        coupling -= gram_of_rows(halves)
        coupling /= self.lam
        if np.any(self.shifts < 1e-7 * self.data.squared_norms[self.active]):
            # That difference cancels. On the rows of active slots, M = diag(1 / variances) B⁻¹G.
            inverse = np.zeros((self.data.size, self.active.size))
            inverse[self.active, np.arange(self.active.size)] = 1 / self.variances
            scaled = directions.times(inverse)
            rows = np.flatnonzero(scaled.any(axis=1))
            coupling[rows] = matmul(self.factor.half_solve(scaled[rows]), halves.T)
            coupling[:, rows] = coupling[rows].T
            coupling = (coupling + coupling.T) / 2
        return coupling


class SampleSystem(InnerSystem):
    """The Woodbury form: Cholesky of `K`, on the samples' side. It allows `lam = 0`."""

    name = "woodbury"

    def __init__(self, data: Subproblem, active: Array, variances: Array, lam: float) -> None:
        super().__init__(data, active, variances, lam)
        self.columns = data.columns.select(active)
        self.free = np.flatnonzero(np.isinf(variances))
        self.finite = np.where(np.isinf(variances), 0.0, variances)
        matrix = self.columns.outer(self.finite)
        matrix.flat[:: len(matrix) + 1] += lam
        self.factor = Cholesky(matrix)
        if self.free.size:  # they would make K infinite, so they border it instead
            self.border = self.factor.half_solve(self.columns.select(self.free).to_rows())
            complement = gram_of_rows(self.border)
            complement.flat[:: self.free.size + 1] *= 1 + _FREE_DAMPING
            self.complement = Cholesky(complement)

    @staticmethod
    def cost(data: Subproblem, size: int) -> float:
        n = data.whole.design.n_samples
        if n > MAX_FACTOR_SIZE:
            return np.inf
        return data.whole.design.outer_cost(size) + FLOP * n**3 / 2 + 3 * n * (n + size)

    def _whiten(self, vectors: Array) -> tuple[Array, Array | float]:
        """Apply the factor's inverse and project off the free columns; return their values too."""
        vectors = self.factor.half_solve(vectors)
        if not self.free.size:
            return vectors, 0.0
        values = self.complement.solve(matmul(vectors, self.border.T))
        return vectors - matmul(values, self.border), values

    def minimize(self, tilt: Array | None, guess: Array) -> RidgeSolution:
        target = self.data.whole.target
        if tilt is not None:
            target = target + self.columns.predict(self.finite * tilt)
        whitened, free_values = self._whiten(target)
        dual = self.factor.half_solve(whitened, transposed=True)
        xi = self.data.columns.correlate(dual)
        values = self.finite * (xi.take(self.active, axis=-1) - (0.0 if tilt is None else tilt))
        values[..., self.free] = free_values
        return RidgeSolution(self._on_all_slots(values), xi, self.lam * dot(dual, dual) / 2)

    def coupling(self, directions: Directions) -> Array:
        return gram_of_rows(self._whiten(directions.times(self.data.columns.to_rows()))[0])


class IterativeSystem(_NormalSystem):
    """Conjugate gradients with a diagonal preconditioner, which need only products."""

    name = "cg"

    @staticmethod
    def cost(data: Subproblem, size: int) -> float:
        return _EXPECTED_CG_STEPS * (data.sweep_cost + 50_000)

    def _solve(self, rhs: Array, guess: Array) -> Array:
        data = self.data

        def product(values: Array) -> Array:
            coef = self._on_all_slots(values)
            if data.uses_gram:
                normal = matmul(coef, data.gram)
            else:
                normal = data.columns.correlate(data.columns.predict(coef))
            return normal[..., self.active] + self.shifts * values

        roots = np.sqrt(data.squared_norms[self.active] + self.shifts)
        return conjugate_gradients(product, rhs, guess[..., self.active], roots)

    def minimize(self, tilt: Array | None, guess: Array) -> RidgeSolution:
        if self.lam > 0:
            return super().minimize(tilt, guess)
        columns, variances = self.data.columns, self._on_all_slots(self.variances)
        target = self.data.whole.target
        dual = conjugate_gradients(
            lambda dual: columns.predict(variances * columns.correlate(dual)), target, 0 * target, 1
        )
        xi = columns.correlate(dual)
        return RidgeSolution(variances * xi, xi, 0.0)


def conjugate_gradients(
    product: Callable[[Array], Array], rhs: Array, guess: Array, roots: Array | float
) -> Array:
    """Solve a system after scaling it by `roots`, the square roots of its diagonal."""
    scaled = LinearOperator(
        (rhs.size, rhs.size),
        matvec=lambda vector: (product(vector.reshape(rhs.shape) / roots) / roots).ravel(),
        dtype=np.float64,
    )
    solution, _ = cg(scaled, (rhs / roots).ravel(), (guess * roots).ravel(), rtol=1e-12)
    return solution.reshape(rhs.shape) / roots


_SYSTEMS = {system.name: system for system in (FeatureSystem, SampleSystem, IterativeSystem)}
LINEAR_SOLVERS = ("auto", *_SYSTEMS)


def refuse_factor(linear_solver: str, side: int) -> NoReturn:
    """Raise the error for a factor that was asked for and is too large."""
    raise ValueError(
        f"linear_solver={linear_solver!r} factors matrices of side up to {MAX_FACTOR_SIZE},"
        f" got a problem that needs {side}: use 'auto' or 'cg'."
    )


def choose_system(
    data: Subproblem, size: int, lam: float, linear_solver: str, factored: bool = False
) -> type[InnerSystem]:
    """Return the named linear solve, or the cheapest for `size` active slots."""
    if linear_solver != "auto":
        system = _SYSTEMS[linear_solver]
        if system.cost(data, size) == np.inf:
            side = data.size if system is FeatureSystem else data.whole.design.n_samples
            refuse_factor(linear_solver, side)
        return system
    allowed: list[type[InnerSystem]] = [SampleSystem] if lam == 0 else [FeatureSystem, SampleSystem]
    if not factored:
        allowed.append(IterativeSystem)
    return min(allowed, key=lambda system: system.cost(data, size))
