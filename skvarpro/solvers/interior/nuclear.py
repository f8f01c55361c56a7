"""The nuclear norm of the residual, with a penalty on groups of rows."""

from math import sqrt

import numpy as np
from scipy.linalg import qr, svd

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.linalg import EPS, MAX_FACTOR_SIZE, matmul
from skvarpro.core.losses import NuclearLoss
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem, WorkingSet
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.interior.nuclear_newton import NuclearNewton
from skvarpro.solvers.interior.rounds import Candidate, InteriorPoint, InteriorRounds
from skvarpro.solvers.pointwise import PointwiseRegression


class _Reduced(InteriorPoint):
    """Newton's method on a small, well-scaled twin of the problem on a working set.

    Free columns are projected out, the targets are rotated to as many as their rank, and the
    samples to as many as the columns and the targets can span.
    """

    def __init__(self, rounds: "_NuclearRounds", working_set: WorkingSet, strength: float) -> None:
        self.data, self.free, penalty = working_set.data, rounds.free, working_set.penalty
        self.mixing, values, directions = rounds.targets
        self.units = values[0] / penalty.spread(strength * penalty.weights)
        rows = self.free.project(self.data.columns.to_rows()) * (self.units / values[0])[:, None]
        target, self.samples = directions * (values / values[0])[:, None], None
        if min(len(rows) + len(target), target.shape[1]) > MAX_FACTOR_SIZE:
            raise ValueError(
                f"alpha must leave at most {MAX_FACTOR_SIZE} columns in play when there are more"
                f" samples than that, got {len(rows)} columns."
            )
        if len(rows) + len(target) < target.shape[1]:
            self.samples, triangle = qr(np.vstack([rows, target]).T, mode="economic")
            rows, target = np.split(np.ascontiguousarray(triangle.T), [len(rows)])
        self.newton = NuclearNewton(rows, target, penalty.sizes)

    def step(self) -> float:
        return self.newton.step()

    def candidate(self, is_rough: bool) -> Candidate:
        coef, dual = (matmul(self.mixing, part) for part in self.newton.solution())
        coef *= self.units
        residual = self.data.residual(coef)
        dual = dual if self.samples is None else matmul(dual, self.samples.T)
        return Candidate(coef, residual - self.free.project(residual), dual)


class _NuclearRounds(InteriorRounds):
    least, accuracy = 100, 0.3

    @lazy
    def targets(self) -> tuple[Array, Array, Array]:
        """The singular value decomposition of the targets, at their numerical rank."""
        target = self.problem.data.target
        right, values, left = svd(self.free.project(target).T, full_matrices=False)
        rank = np.count_nonzero(values > 8 * EPS * self.problem.data.squared_norm**0.5)
        return left[:rank].T, values[:rank], np.ascontiguousarray(right.T[:rank])

    def _null_candidate(self, empty: WorkingSet) -> tuple[Candidate, bool]:
        target, (mixing, _, directions) = self.problem.data.target, self.targets
        free_fit = target - self.free.project(target)
        return Candidate(empty.zeros(), free_fit, matmul(mixing, directions)), True

    def _interior_point(self, working_set: WorkingSet, strength: float) -> InteriorPoint:
        return _Reduced(self, working_set, strength)


class NuclearRegression(PointwiseRegression):
    """Minimise `|Y - AX|_* / √n + alpha Ω(X)`."""

    loss: NuclearLoss = NuclearLoss()

    def __init__(self, data: LeastSquares, penalty: Penalty) -> None:
        super().__init__(data, penalty)
        self.unit = sqrt(data.design.n_samples)

    def alpha_max(self) -> float:
        return self._method(self.problem, Settings(), None).largest_strength() / self.unit

    def _method(self, problem: Problem, settings: Settings, start: Array | None) -> InteriorRounds:
        return _NuclearRounds(problem, self.loss, settings, start)
