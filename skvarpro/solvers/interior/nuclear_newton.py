"""Primal-dual Newton steps on the bilevel function of `|Y - XA|_* + Σ_g |X_g|`.

Targets and columns lie in rows. With a weight `η` for each group and a matrix `S` for the loss,
the dual `Θ` solves `SΘ + ΘB = Y`, where `B = Aᵀ diag(η) A`. At the optimum, with `Ξ = ΘAᵀ`,

    z_g = (1 - |Ξ_g|²) / 2 ≥ 0,   η z = 0,      Z = (I - ΘΘᵀ) / 2 ⪰ 0,   SZ = 0.

The residual `SΘ` may lose rank, so the two products are only driven to zero gradually. `Θ` is a
variable of its own, which makes every equation quadratic.
"""

from collections.abc import Callable
from functools import cache
from math import nan
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dsyevd

from skvarpro._typing import Array
from skvarpro.core.krylov import truncated_solve
from skvarpro.core.linalg import Cholesky, bounds_of, dot, gram_of_rows, matmul
from skvarpro.core.spectrum import spectrum_of
from skvarpro.solvers.interior.rounds import largest_step

# The most entries that an explicit Jacobian may have.
_MAX_JACOBIAN = 2 * 10**7


class _Step(NamedTuple):
    eta: Array
    noise: Array
    slacks: Array
    slack_matrix: Array
    dual: Array


def _symmetric(matrix: Array) -> Array:
    return (matrix + matrix.swapaxes(-1, -2)) / 2


@cache
def _symmetric_basis(side: int) -> Array:
    first, second = np.triu_indices(side)
    basis, index = np.zeros((first.size, side, side)), np.arange(first.size)
    basis[index, first, second] = basis[index, second, first] = 1
    return basis


class _System:
    """The Newton equations, in the bases where `S` and `B` are diagonal.

    Eliminating `Θ` and the slacks leaves `(Jᵀ D J + E) d = rhs`, for `d` the step of `η` and `S`.
    """

    def __init__(self, at: "NuclearNewton", values: Array, rows: Array, dual: Array) -> None:
        self.at, self.rows, self.dual = at, rows, dual
        self.inverse = 1 / (values + at.noises[:, None])
        self.xi = matmul(dual, rows.T)
        (q, n), k = dual.shape, at.eta.size
        size = k + q * (q + 1) // 2
        by_cg = 4 * q * n * (len(rows) + q) + 2e6  # operations in one of its steps
        is_dense = size * q * n <= _MAX_JACOBIAN and size**2 * q * n <= 10 * by_cg
        self.solve = self._factored() if is_dense else self._iterative()

    def push(self, eta: Array, noise: Array, xi: Array, dual: Array) -> Array:
        """Return `J d`, at `dual` and its correlations `xi`."""
        return matmul(xi * eta.repeat(self.at.sizes), self.rows) + matmul(noise, dual)

    def pull(self, change: Array) -> tuple[Array, Array]:
        """Return `Jᵀ change`."""
        products = np.einsum("ij,ij->j", self.xi, matmul(change, self.rows.T))
        return self.at.sums(products), _symmetric(matmul(change, self.dual.T))

    def barrier(self, noise: Array) -> Array:
        """Return the block of `E` that acts on `S`, applied to `noise`."""
        return _symmetric(matmul(noise, self.at.slack_matrix) / self.at.noises[:, None])

    def _factored(self) -> Callable[[Array, Array], tuple[Array, Array]]:
        at, (q, n), k = self.at, self.dual.shape, self.at.eta.size
        basis = _symmetric_basis(q)
        flat = basis.reshape(len(basis), -1)
        by_group = at.sums(self.xi.T[:, :, None] * self.rows[:, None], axis=0)
        jacobian = np.concatenate([by_group, matmul(basis, self.dual)]) * np.sqrt(self.inverse)
        matrix = gram_of_rows(jacobian.reshape(-1, q * n))
        matrix.flat[: k * len(matrix) + k : len(matrix) + 1] += at.slacks / at.eta
        matrix[k:, k:] += matmul(self.barrier(basis).reshape(flat.shape), flat.T)
        factor = Cholesky(matrix)

        def solve(eta: Array, noise: Array) -> tuple[Array, Array]:
            step = factor.solve(np.concatenate([eta, matmul(noise.ravel(), flat.T)]))
            return step[:k], matmul(step[k:], flat).reshape(q, q)

        return solve

    def _iterative(self) -> Callable[[Array, Array], tuple[Array, Array]]:
        """Precondition the block of `η` with a `D` of rank one, and that of `S` by its diagonal."""
        at, q, k = self.at, len(self.dual), self.at.eta.size
        weights = (self.xi**2).sum(axis=1) + 1e-100
        by_sample = matmul(weights, self.inverse) / weights.sum()
        loads = (self.rows**2).sum(axis=0)
        by_target = matmul(loads, self.inverse.T) / dot(loads, by_sample)
        block = gram_of_rows(self.rows * np.sqrt(by_sample))
        block *= gram_of_rows(self.xi.T * np.sqrt(by_target))
        block = at.sums(at.sums(block), axis=0)
        block.flat[:: k + 1] += at.slacks / at.eta
        factor = Cholesky(block)
        diagonal = matmul(self.inverse, (self.dual**2).T)
        diagonal = _symmetric(diagonal + at.slack_matrix.diagonal() / at.noises[:, None]).ravel()

        def product(step: Array) -> Array:
            eta, noise = step[:k], step[k:].reshape(q, q)
            first, second = self.pull(self.inverse * self.push(eta, noise, self.xi, self.dual))
            return np.append(first + at.slacks / at.eta * eta, second + self.barrier(noise))

        # The error ends in the dual's constraints, and the preconditioner's norm weighs it by `S`.
        latest, goal = np.zeros(k + q * q), at.centre * min(0.01, 300 * at.centre)

        def precondition(rhs: Array) -> Array:
            return np.append(factor.solve(rhs[:k]), rhs[k:] / diagonal)

        def solve(eta: Array, noise: Array) -> tuple[Array, Array]:
            nonlocal latest  # the corrector starts from the predictor
            rhs = np.append(eta, noise) - product(latest)
            latest = latest + truncated_solve(product, precondition, rhs, lambda _: goal)
            return latest[:k], latest[k:].reshape(q, q)

        return solve


class NuclearNewton:
    """The iterate. Its targets are rotated so that `S` is diagonal, with `noises` on it."""

    def __init__(self, rows: Array, target: Array, sizes: Array) -> None:
        self.rows, self.target, self.sizes, self.starts = rows, target, sizes, bounds_of(sizes)[:-1]
        q = len(target)
        self.rotation, self.dual = np.eye(q), np.zeros(target.shape)
        self.size = float(np.linalg.norm(target, axis=1).sum())
        self.noises, self.slack_matrix = np.full(q, 1.0), np.eye(q) / 2
        self.eta, self.slacks = np.full(sizes.size, 0.1), np.full(sizes.size, 0.5)
        self.is_active = np.ones(sizes.size, dtype=bool)

    def sums(self, per_column: Array, axis: int = -1) -> Array:
        """Add up over each group."""
        if self.starts.size == len(self.rows):
            return per_column
        return np.add.reduceat(per_column, self.starts, axis=axis)

    @property
    def centre(self) -> float:
        """The mean of the products that must vanish."""
        total = dot(self.eta, self.slacks) + dot(self.noises, self.slack_matrix.diagonal())
        return total / (self.eta.size + self.noises.size)

    def step(self) -> float:
        """Make a predictor-corrector step; return an estimate of the relative gap."""
        eta, slacks, noises, slack_matrix = self.eta, self.slacks, self.noises, self.slack_matrix
        q, n = self.target.shape
        scaled = np.zeros((max(len(self.rows), n), n))  # square at least, for a whole basis
        scaled[: len(self.rows)] = self.rows * np.sqrt(eta.repeat(self.sizes))[:, None]
        values, basis = spectrum_of(scaled, noises.min())
        target, dual = matmul(self.target, basis.T), matmul(self.dual, basis.T)
        if not dual.any():
            dual = target / (values + noises[:, None])
        system = _System(self, values, matmul(self.rows, basis.T), dual)
        miss = target - dual / system.inverse
        slack_miss = (1 - self.sums((system.xi**2).sum(axis=0))) / 2 - slacks
        matrix_miss = (np.eye(q) - gram_of_rows(dual)) / 2 - slack_matrix

        def direction(changes: Array, change_matrix: Array, misses: tuple[Array, ...]) -> _Step:
            """Solve for the products to change by `η changes` and by `S change_matrix`."""
            first, second = system.pull(system.inverse * misses[0])
            d_eta, d_noise = system.solve(
                changes - misses[1] + first, change_matrix - misses[2] + second
            )
            d_dual = system.inverse * (misses[0] - system.push(d_eta, d_noise, system.xi, dual))
            d_matrix = change_matrix - system.barrier(d_noise)
            return _Step(d_eta, d_noise, changes - slacks / eta * d_eta, d_matrix, d_dual)

        guess = direction(-slacks, -slack_matrix, (miss, slack_miss, matrix_miss))
        length = min(self._largest_step(guess), 1)
        # The products must not vanish before the dual point is feasible.
        objective, count = min(eta.sum() + noises.sum(), self.size), eta.size + q
        violation = max(
            -(slacks + slack_miss).min(initial=0), -(slack_matrix + matrix_miss).diagonal().min(), 0
        )
        centre = max(1 - length, 0.03) ** 2 * self.centre
        centre = min(max(centre, 1e-3 * violation * objective / count), self.centre)
        xi, weight = matmul(guess.dual, system.rows.T), length
        second_order = weight * matmul(guess.noise, guess.slack_matrix)
        step = direction(
            (centre - weight * guess.eta * guess.slacks) / eta - slacks,
            _symmetric((centre * np.eye(q) - second_order) / noises[:, None]) - slack_matrix,
            (
                miss - weight * system.push(guess.eta, guess.noise, xi, guess.dual),
                slack_miss - weight * self.sums((xi**2).sum(axis=0)) / 2,
                matrix_miss - weight * gram_of_rows(guess.dual) / 2,
            ),
        )
        if not np.isfinite(step.dual).all():
            return nan
        length = min((0.95 + 0.045 * length**4) * self._largest_step(step), 1)
        noises, turn = dsyevd(np.diag(noises) + length * step.noise)[:2]
        if not noises[0] > 0:
            return nan
        self.is_active = guess.eta / eta > guess.slacks / slacks
        self.eta, self.slacks = eta + length * step.eta, slacks + length * step.slacks
        self.noises, self.rotation = noises, matmul(self.rotation, turn)
        self.slack_matrix = _symmetric(
            matmul(turn.T, matmul(slack_matrix + length * step.slack_matrix, turn))
        )
        self.dual = matmul(turn.T, matmul(dual + length * step.dual, basis))
        self.target = matmul(turn.T, self.target)
        squares = self.sums((matmul(self.dual, self.rows.T) ** 2).sum(axis=0))
        violation = max(squares.max(initial=0) - 1, 0) / 2
        return self.centre * count / min(self.eta.sum() + noises.sum(), self.size) + violation

    def _largest_step(self, step: _Step) -> float:
        roots, factor = np.sqrt(self.noises), Cholesky(self.slack_matrix)
        relative = (
            step.noise / roots / roots[:, None],
            factor.half_solve(factor.half_solve(step.slack_matrix).T),
        )
        least = np.array([dsyevd(matrix, compute_v=0)[0][0] for matrix in relative])
        return min(
            largest_step(self.eta, step.eta),
            largest_step(self.slacks, step.slacks),
            largest_step(np.ones(2), least),
        )

    def solution(self) -> tuple[Array, Array]:
        """Return `X`, and `Θ` with its singular values cut to 1, which raises no score."""
        dual = matmul(self.rotation, self.dual)
        coef = matmul(dual, self.rows.T) * (self.eta * self.is_active).repeat(self.sizes)
        squares, vectors, _ = dsyevd(gram_of_rows(dual))
        return coef, matmul(gram_of_rows(vectors * np.maximum(squares, 1) ** -0.25), dual)
