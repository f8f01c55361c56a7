"""Tasks on one design, with missing targets."""

from collections.abc import Callable
from math import inf

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.designs import Design
from skvarpro.core.least_squares import LeastSquares, Subproblem
from skvarpro.core.linalg import dot, matmul
from skvarpro.core.tasks.axes import diagonalize
from skvarpro.core.tasks.base import Curvature, Tasks, TaskSystem, check_size
from skvarpro.core.tasks.mean_curvature import MeanCurvature


class MaskedTasks(Tasks):
    """Each task sees the rows where its target is not NaN. No Gram matrix is held for any."""

    def __init__(self, design: Design, y: Array) -> None:
        is_seen = ~np.isnan(y)
        first = np.where(is_seen.any(axis=1), y[np.arange(len(y)), is_seen.argmax(axis=1)], 0)
        self.y = np.where(is_seen, y - first[:, None] * design.center, 0)
        check_size(design.n_samples, design.n_features)
        self.data = Subproblem(LeastSquares(design, self.y), np.arange(design.n_features))
        self.n_samples, self.shape = design.n_samples, (len(y), design.n_features)
        self.scales = design.scales if design.standardize else 1.0
        self.is_seen, self.columns = is_seen, self.data.columns
        self.mask = is_seen[:, design.rows].astype(np.float64)
        # Each task's intercept, as a unit vector.
        lengths = np.sqrt(matmul(self.mask, design.roots[:, None] ** 2))
        inverses = design.center / np.where(lengths > 0, lengths, inf)
        self.units = self.mask * design.roots * inverses
        target = self.y[:, design.rows] * design.roots
        self.offset = first * (inverses[:, 0] > 0) + (self.units * target * inverses).sum(axis=1)
        target = self._seen(target)
        self.correlation, self.squared_norm = self.columns.correlate(target), dot(target, target)
        self.means = design.means + self.columns.correlate(self.units * inverses) * self.scales
        axes = diagonalize(self.data)
        self.axes = axes._replace(values=axes.values * self.mask.mean())
        self.spectrum, self.n_rows = self.axes.values, self.mask.sum() / len(y)

    def _seen(self, vectors: Array) -> Array:
        """Keep each task's own rows, and centre them."""
        return (
            self.mask * vectors - np.einsum("ij,ij->i", self.units, vectors)[:, None] * self.units
        )

    def _times(self, vectors: Array) -> Array:
        return self.columns.correlate(self._seen(self.columns.predict(vectors)))

    def _inverse(self, factor: Array, lam: float) -> Callable[[Array], Array]:
        """Return the solve with each task's `lam I + U A_tᵀA_t Uᵀ`."""
        if not len(factor):
            return lambda rhs: rhs
        images = self.columns.predict(factor)
        matrices = np.stack([matmul(self.mask, (images * row).T) for row in images], axis=1)
        sums = matmul(self.units, images.T)
        matrices += lam * np.eye(len(factor)) - sums[:, :, None] * sums[:, None]
        halves = np.linalg.inv(np.linalg.cholesky(matrices))
        return lambda rhs: np.einsum("tij,ti->tj", halves, np.einsum("tij,tj->ti", halves, rhs))

    def system(self, modes: Array, sizes: Array, lam: float) -> TaskSystem:
        factor = modes * np.sqrt(sizes)[:, None]
        solve = self._inverse(factor, lam)

        def fit(correlation: Array) -> tuple[Array, Array]:
            loadings = solve(matmul(correlation, factor.T))
            return loadings, (correlation - self._times(matmul(loadings, factor))) / lam

        loadings, xi = fit(self.correlation)
        explained = dot(loadings, matmul(self.correlation, factor.T)) + lam * dot(
            loadings, loadings
        )
        error = max(self.squared_norm - explained, 0.0)
        return TaskSystem(loadings, xi, error, lambda vectors: fit(self._times(vectors))[1])

    def curvature(self, modes: Array, sizes: Array, lam: float) -> Curvature:
        return MeanCurvature(self.axes, self.n_rows, modes, sizes, lam)

    def regress(self) -> Array:
        design, coef = self.data.whole.design, np.zeros(self.correlation.shape)
        for task in np.flatnonzero(self.mask.any(axis=1)):
            weights = self.is_seen[task] * (1.0 if design.weights is None else design.weights)
            own = type(design)(design.X, weights, design.center, False)
            coef[task] = own.take(self.data.indices).regress(own.prepare(self.y[task])[0])
        return coef * self.scales
