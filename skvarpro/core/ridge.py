"""The inner problem when the loss is in variational form too: a ridge with a noise per sample.

For any target `t`, and unpenalised columns in the rows of `border`, it minimises

    Σ_i (t - Ax - Bb)_i² / (2 noise_i) + Σ_j x_j² / (2 variances_j) - <tilt, (x, b)>.

With no tilt, its dual `u` solves `Ku + Bb = t`, with `K = diag(noise) + A diag(variances) Aᵀ`.
The systems of least squares work from the correlations of one target; these take any target.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.designs import Columns
from skvarpro.core.linalg import MAX_FACTOR_SIZE, Cholesky, gram_of_rows, matmul
from skvarpro.core.systems import conjugate_gradients, refuse_factor


class RidgeFit(NamedTuple):
    """`x`, `b` and `u`."""

    coef: Array
    free: Array
    dual: Array


class Ridge(ABC):
    """Factor once, solve often. `noise` is positive; if it is a scalar, `gram` may give `AᵀA`."""

    needs_gram = False

    def __init__(
        self,
        columns: Columns,
        variances: Array,
        noise: Array | float,
        border: Array,
        gram: Array | None,
    ) -> None:
        self.columns, self.variances, self.noise, self.border = columns, variances, noise, border
        self._factor(gram)

    @abstractmethod
    def _factor(self, gram: Array | None) -> None: ...

    @abstractmethod
    def solve(self, target: Array, tilt: Array | None = None) -> RidgeFit:
        """Solve for a target, or for one in each row."""


class _NormalRidge(Ridge):
    """Solves the normal equations of `x` and `b` together."""

    @abstractmethod
    def _solve(self, rhs: Array) -> Array: ...

    def _correlate(self, vectors: Array) -> Array:
        parts = self.columns.correlate(vectors), matmul(vectors, self.border.T)
        return np.concatenate(parts, axis=-1)

    def _predict(self, values: Array) -> Array:
        size = self.columns.size
        return self.columns.predict(values[..., :size]) + matmul(values[..., size:], self.border)

    def solve(self, target: Array, tilt: Array | None = None) -> RidgeFit:
        rhs, size = self._correlate(target / self.noise), self.columns.size
        values = self._solve(rhs if tilt is None else rhs + tilt)
        dual = (target - self._predict(values)) / self.noise
        return RidgeFit(values[..., :size], values[..., size:], dual)


class _FeatureRidge(_NormalRidge):
    needs_gram = True

    def _factor(self, gram: Array | None) -> None:
        size, total = self.columns.size, self.columns.size + len(self.border)
        matrix = np.empty((total, total))
        if gram is None:
            matrix[:size, :size] = self.columns.weighted_gram(1 / self.noise)
        else:
            matrix[:size, :size] = gram / self.noise
        if total > size:
            matrix[size:] = self._correlate(self.border / self.noise)
            matrix[:size, size:] = matrix[size:, :size].T
        matrix.flat[: size * (total + 1) : total + 1] += 1 / self.variances
        self.factor = Cholesky(matrix)

    def _solve(self, rhs: Array) -> Array:
        return self.factor.solve(rhs)


class _IterativeRidge(_NormalRidge):
    def _factor(self, gram: Array | None) -> None:
        self.shifts = np.append(1 / self.variances, np.zeros(len(self.border)))
        norms = np.append(self.columns.squared_norms, np.ones(len(self.border)))
        self.roots = np.sqrt(norms * np.mean(1 / self.noise) + self.shifts)

    def _solve(self, rhs: Array) -> Array:
        def product(values: Array) -> Array:
            return self._correlate(self._predict(values) / self.noise) + self.shifts * values

        return conjugate_gradients(product, rhs, 0 * rhs, self.roots)


class _SampleRidge(Ridge):
    """The Woodbury form, which stays well-posed as the noise vanishes."""

    def _factor(self, gram: Array | None) -> None:
        matrix = self.columns.outer(self.variances)
        matrix.flat[:: len(matrix) + 1] += self.noise
        self.factor = Cholesky(matrix)
        self.whitened = self.factor.half_solve(self.border)
        self.complement = Cholesky(gram_of_rows(self.whitened))

    def solve(self, target: Array, tilt: Array | None = None) -> RidgeFit:
        columns, prior, leak = self.columns, np.zeros(1), np.zeros(1)
        if tilt is not None:
            prior, leak = self.variances * tilt[: columns.size], tilt[columns.size :]
            target = target - columns.predict(prior)
        whitened = self.factor.half_solve(target)
        free = self.complement.solve(matmul(whitened, self.whitened.T) + leak)
        dual = self.factor.half_solve(whitened - matmul(free, self.whitened), transposed=True)
        return RidgeFit(prior + self.variances * columns.correlate(dual), free, dual)


def choose_ridge(columns: Columns, linear_solver: str) -> type[Ridge]:
    """Return the named linear solve, or the factor of the smaller side if it is affordable."""
    sides = {"cholesky": columns.size, "woodbury": columns.n_samples}
    if linear_solver == "auto":
        linear_solver = "cholesky" if columns.size <= columns.n_samples else "woodbury"
        linear_solver = "cg" if sides[linear_solver] > MAX_FACTOR_SIZE else linear_solver
    if linear_solver == "cg":
        return _IterativeRidge
    if sides[linear_solver] > MAX_FACTOR_SIZE:
        refuse_factor(linear_solver, sides[linear_solver])
    return _FeatureRidge if linear_solver == "cholesky" else _SampleRidge
