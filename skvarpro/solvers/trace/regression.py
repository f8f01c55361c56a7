"""Least squares on several tasks, with the trace norm of their coefficients."""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.linalg import dot, matmul
from skvarpro.core.spectrum import singular_vectors
from skvarpro.core.tasks import Tasks, TaskSystem
from skvarpro.solvers.driver import Settings, converge
from skvarpro.solvers.lbfgs import descend_until_flat, lbfgs_budget
from skvarpro.solvers.regression import HUGE_ALPHA, Regression, Solutions
from skvarpro.solvers.trace.newton import FactorNewton, Factors
from skvarpro.solvers.trace.thresholding import threshold

# With so few coefficients, a single fit goes on to this accuracy whatever `tol` is.
_TINY, _POLISH = 64, 1e-11


def minimize_factor(tasks: Tasks, lam: float, settings: Settings) -> tuple[Array | None, int]:
    """Return the coefficients that L-BFGS finds on a full-width factor, and its count."""
    _, pulls, modes = singular_vectors(tasks.correlation)
    if not lbfgs_budget(settings.max_iter) or pulls.max(initial=0) <= lam:
        return None, 0
    unit = pulls[0] / tasks.spectrum.max()  # about the size of the largest mode

    def solve(flat: Array) -> tuple[Array, TaskSystem]:
        _, roots, directions = singular_vectors(flat.reshape(modes.shape))
        system = tasks.system(directions, unit * roots**2, lam)
        return matmul(system.loadings * roots, directions) * sqrt(unit), system

    def scaled(flat: Array) -> tuple[float, Array]:
        (loadings, xi, error, _), factor = solve(flat)[1], flat.reshape(modes.shape)
        value = dot(flat, flat) + (dot(loadings, loadings) + error / lam) / unit
        return value / 2, (factor - matmul(matmul(factor, xi.T), xi)).ravel()

    end, count = descend_until_flat(scaled, modes.ravel(), settings)
    return solve(end)[0], count


class TraceNormRegression(Regression):
    """Minimise `Σ_t |y_t - A_t w_t|² / (2n) + alpha |W|_*`."""

    def __init__(self, tasks: Tasks) -> None:
        self.tasks, self.shape = tasks, tasks.shape

    def alpha_max(self) -> float:
        return singular_vectors(self.tasks.correlation)[1].max(initial=0.0) / self.tasks.n_samples

    def solve(
        self, alphas: Array, settings: Settings, start: Array | None = None
    ) -> Iterator[Solutions]:
        tasks, n_samples = self.tasks, self.tasks.n_samples
        newton = FactorNewton(
            tasks, None if start is None else tasks.to_solver(start * tasks.scales)
        )
        for index, alpha in enumerate(alphas.tolist()):
            lam, used = min(alpha, HUGE_ALPHA) * n_samples, 0
            if lam and settings.solver == "lbfgs":
                start, used = minimize_factor(tasks, lam, settings)
                newton = FactorNewton(tasks, start)
            points = self._iterates(newton, lam, alphas.size == 1) if lam else self._least_squares()
            counted = ((point, n) for n, point in enumerate(points, start=used + 1))
            point, outcome = converge(counted, settings, n_samples)
            left, right = tasks.from_solver(*point[:2]) if lam else point[:2]
            point = point._replace(loadings=left, modes=right / tasks.scales)
            coef = matmul(point.loadings, point.modes)
            intercepts = tasks.offset - (coef * tasks.means).sum(axis=1)
            columns, part = np.arange(self.shape[1]), slice(index, index + 1)
            yield Solutions(part, columns, coef[None], intercepts[None], [outcome], last=point)

    def _iterates(self, newton: FactorNewton, lam: float, is_single: bool) -> Iterator[Factors]:
        tasks, is_tiny = self.tasks, self.shape[0] * self.shape[1] <= _TINY
        if not is_tiny and min(tasks.correlation.shape) > tasks.cheap_rank and tasks.convexity:
            for point in threshold(tasks, newton.coefficients(), lam):
                newton.restart(point, lam)
                yield point
                if len(point.modes) < tasks.cheap_rank:
                    break
        for point in newton.iterates(lam):
            if (
                is_tiny
                and is_single
                and _POLISH * point.objective < point.gap < 1e-4 * point.objective
            ):
                point = point._replace(is_settled=point.floor > 0)
            yield point

    def _least_squares(self) -> Iterator[Factors]:
        """Yield the direct solution, on the features. With no gap, its objective goes unread."""
        left, values, modes = singular_vectors(self.tasks.regress())
        kept = values > 1e-14 * values.max(initial=0)
        yield Factors(left[:, kept] * values[kept], modes[kept], self.tasks.squared_norm / 2, 0.0)
