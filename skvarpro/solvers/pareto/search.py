"""Finding the `lam` at which penalised least squares solves another model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import Point
from skvarpro.core.estimate import Estimate
from skvarpro.core.interpolation import interpolate
from skvarpro.core.linalg import EPS, dot
from skvarpro.core.problem import Problem, WorkingSet
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.least_squares import fit_free_terms, lam_max
from skvarpro.solvers.working_set import WorkingSetSolver

# `lam` falls by at most this factor between two passes over the design.
STRIDE = 30
_MAX_SECANT_STEPS = 12
# Values of `lam` that may pass without lowering the gap.
_PATIENCE = 12


class Dual(NamedTuple):
    """What bounds need of a dual point `u`: `<y, u>`, `|u|`, and the largest score of `Aᵀu`."""

    reach: float
    length: float
    score: float


def path_origin(problem: Problem) -> tuple[float, float]:
    """Return the `lam` at which the first penalised term enters, and the residual's norm there."""
    error = problem.data.squared_norm
    if problem.penalty.free_terms.size:
        point = fit_free_terms(problem)
        error = _squared_residual(point.working_set, point.coef)
    if error <= (1e3 * EPS) ** 2 * problem.data.squared_norm:
        return 0.0, sqrt(error)
    return lam_max(problem), sqrt(error)


class ParetoSearch(ABC):
    """Solves least squares at one `lam` after another, on a working set that carries over.

    On a fixed support of the Lasso, the squared residual is linear in `lam²`. So a secant finds
    `lam` exactly, on the working set alone. If it is zero, the solution is an exact fit.
    """

    def __init__(self, problem: Problem, settings: Settings, start: Array | None) -> None:
        self.problem, self.settings = problem, settings
        self.solver = WorkingSetSolver(
            problem, start, settings.tol / 2, settings.max_iter, settings.linear_solver
        )
        # The current `lam`, and the squared residual of the latest point.
        self.lam = self.error = 0.0
        self.nears_zero = False

    @abstractmethod
    def iterates(self, strength: float) -> Iterator[Estimate]:
        """Set the first `lam`, and search."""

    @abstractmethod
    def _safe_lam(self, lam: float, error: float) -> float:
        """Return a value between `lam` and the one sought, given the squared residual at `lam`."""

    @abstractmethod
    def _excess(self, lam: float, error: float) -> float:
        """Return a function that is linear in `lam²` and `error`, and zero at the solution."""

    @abstractmethod
    def _certify(self, point: Point, dual: Dual) -> Estimate:
        """Judge the latest solution of least squares by our objective."""

    @abstractmethod
    def _certify_end(self, point: Point, coef: Array, residual: Array) -> Iterator[Estimate]:
        """Judge likewise the least-squares solution `coef` on its support, by each end dual."""

    def _search(self) -> Iterator[Estimate]:
        """Yield an estimate for each pass over the design."""
        solver, least, idle = self.solver, inf, 0
        best: Estimate | None = None
        while idle < _PATIENCE:
            for point, _ in solver.iterates(np.array([self.lam])):
                point, self.error, imprecision = self._measure(point)
                mismatch = abs(self._safe_lam(point.lam, self.error) / point.lam - 1)
                is_solved = point.meets(solver.tol)
                estimate = self._certify(point, _dual_of(point))
                if self.nears_zero and is_solved:
                    end = interpolate(point.working_set, point.coef, self.settings.linear_solver)
                    for other in self._certify_end(point, *end):
                        if other.gap - other.floor < estimate.gap:
                            estimate, mismatch = other, other.gap / (other.objective or 1)
                        if estimate.meets(self.settings.tol):
                            break
                best = estimate if best is None or estimate.gap <= best.gap else best
                yield estimate
                if is_solved or (imprecision < mismatch and not self.nears_zero):
                    break
            idle, least = (0, estimate.gap) if estimate.gap < 0.9 * least else (idle + 1, least)
            if is_solved and imprecision > mismatch / 3 and solver.tol > 1e-14:
                solver.tol = solver.inner.tol = min(solver.tol, point.relative_gap) / 30
            else:
                self._move()
        yield best or estimate

    def _measure(self, point: Point) -> tuple[Point, float, float]:
        """Return the point, its squared residual, and its gap as a share of the penalty."""
        working_set, lam = point.working_set, point.lam
        data = working_set.data
        # Through a Gram matrix, a small residual is a difference of large squares.
        if (
            data.whole.gram is not None
            and point.terms.square < 1e-6 * data.magnitudes(point.coef[None])[0] ** 2
        ):
            careful = self.solver.certifier.careful(working_set, point.coef, lam)
            point = careful if not point.floor or careful.gap < point.gap else point
        value = lam * float(working_set.penalty.value(point.coef))
        error = 2 * (point.objective - value)
        if error < 1e-6 * point.objective:
            error = _squared_residual(working_set, point.coef)
        imprecision = 1 - lam / max(float(point.scores.max()), lam)
        return point, error, imprecision + (abs(point.terms.constant) / value if value else 0)

    def _move(self) -> None:
        """Go from `lam` to the value sought, as far as the working set can tell."""
        inner, lam, error, least = self.solver.inner, self.lam, self.error, self.lam / STRIDE
        low, high, previous = 0.0, inf, None
        for _ in range(_MAX_SECANT_STEPS):
            excess, target = self._excess(lam, error), self._safe_lam(lam, error)
            if abs(target - lam) <= 1e-3 * self.solver.tol * lam:
                break
            low, high = (low, target) if target < lam else (target, high)
            if previous is not None and (excess - previous[1]) * (lam - previous[0]) > 0:
                step = excess * (lam**2 - previous[0] ** 2) / (excess - previous[1])
                target = min(max(sqrt(max(lam**2 - step, 0)), low), high)
            elif previous is not None:
                target = sqrt(max(low, least) * min(high, STRIDE * lam))
            if target <= least or low > high:
                lam = max(target, least)
                break
            previous, lam = (lam, excess), min(target, STRIDE * lam)
            coef = inner.solve(np.array([lam]), self.solver.tol)[0][0]
            error = _squared_residual(inner.working_set, coef)
            if not inner.was_exact and abs(lam / previous[0] - 1) < self.solver.tol:
                break
        self.lam, self.nears_zero = lam, lam == least

    def _end_duals(self, point: Point, end: Array, target: Array) -> Iterator[Dual]:
        """Yield dual points for the `end` of the piece of the path that `point` is on.

        The first is its residual. That is noisy if it is small, and groups turn on the way, so the
        second has the correlations that the end needs.
        """
        data, penalty, coef = point.working_set.data, point.working_set.penalty, point.coef
        free, dual = point.working_set.free_slots, data.residual(coef)
        pinned = free[coef[free] > 0] if penalty.positive else free
        bounded = np.setdiff1d(free[data.squared_norms[free] > 0], pinned)
        optimal = point.lam * penalty.gradient(
            np.where(penalty.spread(penalty.norms(end) > 0), end, coef)
        )
        for slots in (pinned, np.union1d(pinned, np.flatnonzero(np.atleast_2d(coef).any(axis=0)))):
            if slots.size:
                dual = data.columns.select(slots).adjust(dual, optimal[..., slots])
            if 0 < pinned.size < slots.size:  # so many conditions may hold only roughly
                dual = data.columns.select(pinned).adjust(dual, np.zeros(1))
            correlation, length = data.correlate_whole(dual), sqrt(dot(dual, dual))
            score = float(self.problem.penalty.scores(correlation).max())
            pulls = correlation[..., data.indices[bounded]]
            if np.any(pulls > 1e-12 * length * np.sqrt(data.squared_norms[bounded])):
                score = inf  # a free column that is held at its bound pulls
            yield Dual(dot(target, dual), length, score)


def _squared_residual(working_set: WorkingSet, coef: Array) -> float:
    data = working_set.data
    if data.whole.gram is not None:
        error = data.fit(coef).squared_error
        if error > 1e-6 * data.magnitudes(coef[None])[0] ** 2:
            return error
    residual = data.residual(coef)
    return dot(residual, residual)


def _dual_of(point: Point) -> Dual:
    """Read a dual point off a certificate, whose dual value is `<y, u> - |u|² / 2`."""
    objective, constant, _, square = point.terms
    return Dual(objective - constant + square / 2, sqrt(square), float(point.scores.max()))
