"""Models whose paths are solved one `alpha` at a time."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.estimate import Estimate
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.losses import Loss
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem
from skvarpro.solvers.driver import Outcome, Settings, converge
from skvarpro.solvers.regression import HUGE_ALPHA, DesignRegression, Solutions
from skvarpro.solvers.two_variable import minimize_two_variable


class Method(Protocol):
    """An algorithm that keeps what it has learnt from one strength to the next."""

    def iterates(self, strength: float) -> Iterator[Estimate]:
        """Yield at least one estimate, and go on while they can be improved."""


class PointwiseRegression(DesignRegression):
    """Minimise `loss(y - Ax) / unit + alpha Ω(x)`. Methods see `strength = alpha * unit`."""

    # Its variational form, if it needs one: `solver="lbfgs"` then runs on two variables.
    loss: Loss | None = None
    unit: float
    # The power to which the penalty raises the norm of each term.
    exponent = 1.0

    def __init__(self, data: LeastSquares, penalty: Penalty) -> None:
        super().__init__(data)
        self.problem = Problem(data, penalty)

    @abstractmethod
    def _method(self, problem: Problem, settings: Settings, start: Array | None) -> Method:
        """Return the algorithm for `problem`, which is ours with perhaps other weights."""

    def _run_ahead(self, method: Any, last: float, strengths: list[float]) -> list[Estimate]:
        """Return leading points that the method can certify together, on the same columns."""
        return []

    def solve(
        self, alphas: Array, settings: Settings, start: Array | None = None
    ) -> Iterator[Solutions]:
        problem, start, method, index = self.problem, self._on_design(start), None, 0
        strengths = [min(alpha, HUGE_ALPHA) * self.unit for alpha in alphas.tolist()]
        while index < alphas.size:
            strength, used = strengths[index] or 1.0, 0
            if not strengths[index] and problem is self.problem:
                problem, start, method = problem.unpenalized(), None, None
            if settings.solver == "lbfgs" and self.loss is not None:
                method = None
                start, used = minimize_two_variable(
                    problem, self.loss, strength, self.exponent, settings
                )
            points: list[Estimate] = (
                self._run_ahead(method, strengths[index - 1], strengths[index:]) if method else []
            )
            results = [converge([(point, 1)], settings, self.unit) for point in points]
            if not results:
                method = method or self._method(problem, settings, start)
                counted = enumerate(method.iterates(strength), start=used + 1)
                results = [converge(((point, n) for n, point in counted), settings, self.unit)]
            yield self._gather(index, results)
            index += len(results)

    def _gather(self, first: int, results: list[tuple[Estimate, Outcome]]) -> Solutions:
        points, outcomes = zip(*results, strict=True)
        values, last = np.array([point.values for point in points]), points[-1]
        solutions = self._solutions(first, list(outcomes), last.columns, values, last.terms)
        intercepts = solutions.intercepts.T + np.array([point.shift for point in points]).T
        return solutions._replace(intercepts=intercepts.T, last=last)
