"""Least squares with the penalty `Σ c_g |x_g|^q`."""

from math import inf

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.losses import SquaredLoss
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.pointwise import Method, PointwiseRegression
from skvarpro.solvers.power.dual_newton import DualNewton
from skvarpro.solvers.power.reweighting import Reweighting


class PowerRegression(PointwiseRegression):
    """Minimise `|y - Ax|² / (2n) + alpha Σ c_g |x_g|^q`, for `0 < q < 2` other than 1."""

    loss = SquaredLoss()

    def __init__(self, data: LeastSquares, penalty: Penalty, q: float) -> None:
        super().__init__(data, penalty)
        self.unit, self.exponent = data.design.n_samples, q

    def alpha_max(self) -> float:
        if self.exponent > 1:
            return inf
        return Reweighting(self.problem, self.exponent, Settings(), None).largest_lam / self.unit

    def _method(self, problem: Problem, settings: Settings, start: Array | None) -> Method:
        weights = problem.penalty.weights
        if self.exponent < 1:
            return Reweighting(problem, self.exponent, settings, start)
        if not np.any((weights > 0) & (weights < inf)):  # least squares, whatever the exponent
            return Reweighting(problem, 0.5, settings, start)
        problem.refuse_free_bounds()
        return DualNewton(problem, self.exponent, settings, start)
