"""The problem of a classifier, for any `alpha`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.estimate import Estimate
from skvarpro.core.logistic.loss import LogLoss
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem
from skvarpro.solvers.driver import Settings, converge
from skvarpro.solvers.logistic.newton import ProximalNewton
from skvarpro.solvers.logistic.path import PathNewton
from skvarpro.solvers.pointwise import PointwiseRegression
from skvarpro.solvers.regression import Solutions

# A sample of the rows gives a good start if it has this many, and this many for each feature.
_LEAST_SAMPLE, _ROWS_PER_FEATURE = 1500, 20
_LEAST_STRIDE = 4


class LogisticRegression(PointwiseRegression):
    """Minimise the mean log-loss plus `alpha Ω(x)`, with coefficients numbered as in `Slots`."""

    def __init__(self, loss: LogLoss, penalty: Penalty) -> None:
        super().__init__(loss.as_regression(), penalty.repeated(loss.n_rows))
        self.log_loss, self.penalty, self.unit = loss, penalty, loss.design.n_samples

    def _method(self, problem: Problem, settings: Settings, start: Array | None) -> PathNewton:
        method = PathNewton(self.log_loss, problem, settings)
        if start is not None:
            method.start_at(start, self._intercepts)
        return method

    def _run_ahead(self, method: Any, last: float, strengths: list[float]) -> list[Estimate]:
        return method.run_ahead(last, strengths)

    def _solve_sample(self, alphas: Array) -> Solutions | None:
        """On very tall data, take the early steps on a sample of the rows."""
        design = self.data.design
        stride = design.n_samples // max(_LEAST_SAMPLE, _ROWS_PER_FEATURE * design.n_features)
        if stride < _LEAST_STRIDE or not (sample := self.log_loss.sample(stride)):
            return None
        rough = Settings(tol=1e-2, max_iter=5)
        problem = LogisticRegression(sample, self.penalty)
        # Below this, the penalty would let in the noise of the sampling.
        least = np.abs(problem.data.correlation).max() / problem.unit**1.5
        return next(problem.solve(np.maximum(alphas, 1.5 * least), rough))

    def solve(
        self, alphas: Array, settings: Settings, start: Array | None = None
    ) -> Iterator[Solutions]:
        self._intercepts = None  # that go with `start`, if they are known
        if start is None and alphas.size == 1 and (sketch := self._solve_sample(alphas)):
            start, self._intercepts = np.zeros(self.shape), np.atleast_1d(sketch.intercepts[0])
            start[..., sketch.columns] = sketch.values[0]
        for solutions in super().solve(alphas, settings, start):
            if self.log_loss.n_rows > 1:  # a common shift changes no probability
                solutions.intercepts[...] -= solutions.intercepts.mean(axis=1, keepdims=True)
            yield solutions

    def alpha_max(self) -> float:
        penalty, correlation = self.problem.penalty, self.data.correlation.T.ravel()
        if penalty.free_terms.size:
            settings = Settings(tol=1e-12)
            method = ProximalNewton(self.log_loss, self.problem.null(), settings)
            converge(((point, 1) for point in method.iterates(1.0)), settings)
            correlation = method.correlate(method.dual)
        return penalty.lam_max(correlation) / self.unit
