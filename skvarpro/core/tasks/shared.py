"""Tasks on one design, which the solver sees transposed.

On the design's axes, the coefficients of all tasks along axis `j` have the Gram matrix `g_j I`. So
each axis acts as a task, modes mix the targets, and every ridge regression is diagonal.
"""

from collections.abc import Callable
from math import inf

import numpy as np

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.designs import Design
from skvarpro.core.least_squares import LeastSquares, Subproblem
from skvarpro.core.linalg import dot, matmul
from skvarpro.core.tasks.axes import diagonalize
from skvarpro.core.tasks.base import WELL_CONDITIONED, Curvature, Tasks, TaskSystem, check_size


class SharedTasks(Tasks):
    """See the module."""

    def __init__(self, design: Design, y: Array) -> None:
        check_size(design.n_samples, design.n_features)
        whole = LeastSquares(design, y, n_passes=1000)
        self.data = Subproblem(whole, np.arange(design.n_features))
        self.axes = diagonalize(self.data)
        self.spectrum, self.values = self.axes.values, self.axes.values[:, None]
        self.correlation = self.to_solver(self.data.correlation)
        self.cheap_rank = max(min(self.correlation.shape) // 5, 10)
        self.n_samples, self.shape = design.n_samples, (len(y), design.n_features)
        self.squared_norm, self.means, self.offset = whole.squared_norm, design.means, whole.offset
        self.scales = design.scales if design.standardize else 1.0

    @lazy
    def convexity(self) -> float:
        least = float(self.spectrum.min(initial=inf))
        return least if 0 < self.spectrum.max(initial=0) < WELL_CONDITIONED * least else 0.0

    def system(self, modes: Array, sizes: Array, lam: float) -> TaskSystem:
        along, inverses = matmul(self.correlation, modes.T), 1 / (self.values * sizes + lam)
        loadings, shares = along * inverses * np.sqrt(sizes), self.values * sizes * inverses
        xi = (self.correlation - matmul(along * shares, modes)) / lam
        explained = dot(loadings, along * np.sqrt(sizes) + lam * loadings)

        def curve(vectors: Array) -> Array:
            return (vectors - matmul(matmul(vectors, modes.T) * shares, modes)) * (
                self.values / lam
            )

        return TaskSystem(loadings, xi, max(self.squared_norm - explained, 0.0), curve)

    def curvature(self, modes: Array, sizes: Array, lam: float) -> Curvature:
        return _DiagonalCurvature(self, modes, sizes, lam)

    def regress(self) -> Array:
        return self.data.columns.regress(self.data.whole.target)

    def to_solver(self, coef: Array) -> Array:
        return np.ascontiguousarray(self.axes.reduce(coef).T)

    def from_solver(self, left: Array, right: Array) -> tuple[Array, Array]:
        return right.T, self.axes.expand(np.ascontiguousarray(left.T))


class _DiagonalCurvature:
    is_exact = True

    def __init__(self, tasks: SharedTasks, modes: Array, sizes: Array, lam: float) -> None:
        self.correlation, self.rates = tasks.correlation / lam, tasks.values / lam
        self.modes, self.sizes = modes, sizes

    def changes(self, modes: Array, sizes: Array, speeds: Array) -> Array:
        """Solve each mode's secular equation, as for a trust region."""
        squares, best = matmul(self.correlation, modes.T) ** 2, sizes
        for _ in range(30):
            inverses = 1 / (self.rates * best + 1)
            terms = squares * inverses * inverses
            total, slope = terms.sum(axis=0), matmul(self.rates[:, 0], terms * inverses)
            step = np.maximum(total * (np.sqrt(total) - 1) / (slope + 1e-300), -best)
            best = np.where(total > 0, best + step, 0)
            if not np.count_nonzero(np.abs(step) > 0.03 * best):
                break
        return best - sizes

    def preconditioner(self, pulls: Array) -> Callable[[Array], Array]:
        """Invert the Hessian's diagonal, in the basis of the modes and their complement."""
        modes, sizes, squares = self.modes, self.sizes[:, None], (pulls * pulls).T
        pairs = matmul(squares, self.rates / (self.rates * self.sizes + 1))
        outside = 1 / (1 + sizes * matmul(squares, self.rates))
        inside = 1 / ((sizes + self.sizes) * (pairs + pairs.T) + 1e-100) - outside
        return lambda rows: rows * outside + matmul(matmul(rows, modes.T) * inside, modes)
