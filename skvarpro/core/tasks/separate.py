"""Tasks that each have their own rows of `X`."""

from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from skvarpro._kernels.tasks import compress_tasks, factor_tasks, solve_tasks
from skvarpro._lazy import lazy
from skvarpro._typing import Array, MatrixLike
from skvarpro.core.designs import Design
from skvarpro.core.designs.dense import DenseColumns
from skvarpro.core.linalg import BLOCK_ENTRIES, bounds_of, dot, matmul
from skvarpro.core.spectrum import spectrum_of
from skvarpro.core.tasks.axes import axes_of
from skvarpro.core.tasks.base import WELL_CONDITIONED, Curvature, Tasks, TaskSystem, check_size
from skvarpro.core.tasks.mean_curvature import MeanCurvature


class TaskRows(NamedTuple):
    """The task of each row of `X`, and the columns of `X` that are features."""

    tasks: Array
    n_tasks: int
    columns: Array

    def predict(self, X: MatrixLike, coef: Array) -> Array:
        """Multiply each row of `X` by its task's coefficients."""
        padded = np.zeros((self.n_tasks, X.shape[1]))
        padded[:, self.columns] = coef
        if issparse(X):
            X = X.tocoo()
            return np.bincount(X.row, X.data * padded[self.tasks[X.row], X.col], X.shape[0])
        height = 1 + BLOCK_ENTRIES // X.shape[1]
        parts = (slice(start, start + height) for start in range(0, len(X), height))
        return np.concatenate([np.einsum("ij,ij->i", X[p], padded[self.tasks[p]]) for p in parts])


class SeparateTasks(Tasks):
    """Holds `rows` of `[A y]`: each task's own, or a factor of their Gram matrix if smaller."""

    rows: Array

    def __init__(self, design: Design, y: Array, task_rows: TaskRows) -> None:
        tasks, n_tasks, columns = task_rows
        check_size(design.n_samples, columns.size)
        self.n_samples, self.n_rows = design.n_samples, design.n_samples / n_tasks
        self.shape = n_tasks, columns.size
        means, sizes = self._compress(design, y, task_rows)
        self.bounds, self.means, self.offset = bounds_of(sizes), means[:, :-1], means[:, -1]
        self.rows = self.rows[: self.bounds[-1]]
        with np.errstate(all="ignore"):
            is_finite = np.isfinite(dot(self.rows, self.rows) + means.sum())
        if not is_finite or design.drops_rows:
            design.check_finite()
        if not is_finite:
            raise ValueError("X and y must have squares within the range of float64: rescale them.")
        if design.center:  # a task with no rows predicts the mean of all
            self.offset[np.bincount(tasks[design.rows], minlength=n_tasks) == 0] = design.prepare(
                y
            )[1]
        self.scales = design.scales[columns] if design.standardize else 1.0
        if design.standardize:
            self.rows[:, :-1] /= self.scales
        self._target = np.zeros((n_tasks, columns.size + 1))
        self._target[:, -1] = 1
        self._counts = sizes
        _, self.correlation, self.squared_norm, _ = self.system(
            np.empty((0, columns.size)), np.empty(0), 1.0
        )
        values, basis = spectrum_of(self.rows, inf, columns.size)
        self.spectrum = values / n_tasks
        self.axes = axes_of(self.spectrum, basis)

    def _compress(self, design: Design, y: Array, task_rows: TaskRows) -> tuple[Array, Array]:
        """Set `rows`; return each task's means, and its number of rows."""
        tasks, n_tasks, columns = task_rows
        X, width, weights = design.X, columns.size + 1, np.zeros(len(y))
        weights[design.rows] = design.roots**2
        order = design.rows[np.argsort(tasks[design.rows], kind="stable")]
        counts = np.bincount(tasks[order], minlength=n_tasks)
        bounds, side = bounds_of(counts), width if counts.max() > width else 1
        self.rows = np.zeros((np.minimum(counts, width).sum(), width))
        means, sizes = np.zeros((n_tasks, width)), np.zeros(n_tasks, dtype=np.intp)
        scratch = np.empty((counts.max(), width)), np.empty((side, side)), np.empty((3, width))
        integers = np.empty(width, dtype=np.int32), np.empty(2, dtype=np.int32)
        # Sparse rows are made dense for a few tasks at a time.
        step = 1 + BLOCK_ENTRIES // scratch[0].size if issparse(X) else n_tasks
        X = X.tocsr() if issparse(X) else X
        for first in range(0, n_tasks, step):
            part, ends = slice(first, first + step), bounds[first : first + step + 1]
            samples = X, y, weights, order, ends
            if issparse(X):
                rows = order[ends[0] : ends[-1]]
                samples = (
                    X[rows].toarray(),
                    y[rows],
                    weights[rows],
                    np.arange(rows.size),
                    ends - ends[0],
                )
            outputs = means[part], self.rows[sizes[:first].sum() :], sizes[part]
            compress_tasks(*samples, columns, design.center, *outputs, *scratch, *integers)
        return means, sizes

    @lazy
    def convexity(self) -> float:
        width = self.shape[1]
        if self._counts.min() <= width:
            return 0.0
        # Guess from the spread that sampling gives (Marchenko and Pastur); Cholesky proves it.
        guess = self.spectrum.min() * (1 - (width / self.n_rows) ** 0.5) ** 2 / 2
        if not self.spectrum.max() < WELL_CONDITIONED * guess:
            return 0.0
        features, starts = np.ascontiguousarray(self.rows[:, :-1]), 0 * self.bounds
        scratch = np.empty(width**2), np.empty(1, dtype=np.int32)
        return 0.0 if factor_tasks(features, self.bounds, -guess, starts, *scratch) else guess

    def system(self, modes: Array, sizes: Array, lam: float) -> TaskSystem:
        (rank, width), n_tasks = modes.shape, self._counts.size
        padded = np.zeros((width + 1, rank))
        padded[:-1] = modes.T * np.sqrt(sizes)
        images, starts = matmul(self.rows, padded), bounds_of(np.minimum(self._counts, rank) ** 2)
        arguments = images, self.bounds, lam, starts, np.empty(starts[-1])
        if factor_tasks(*arguments, np.empty(1, dtype=np.int32)):
            raise np.linalg.LinAlgError

        def solve(directions: Array) -> tuple[Array, Array, Array]:
            results = np.empty(len(images)), np.zeros((n_tasks, rank)), np.zeros((n_tasks, width))
            solve_tasks(self.rows, *arguments, directions, *results)
            return results

        dual, loadings, xi = solve(self._target)
        dual *= lam
        return TaskSystem(loadings, xi, dot(dual, dual), lambda vectors: solve(vectors)[2])

    def curvature(self, modes: Array, sizes: Array, lam: float) -> Curvature:
        return MeanCurvature(self.axes, self.n_rows, modes, sizes, lam)

    def regress(self) -> Array:
        coef = np.zeros(self.correlation.shape)
        for task, (first, last) in enumerate(pairwise(self.bounds)):
            if last > first:
                rows = self.rows[first:last].T.copy()
                coef[task] = DenseColumns(rows[:-1]).regress(rows[-1])
        return coef
