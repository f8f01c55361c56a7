"""Least squares with a penalty: the Lasso and its relatives."""

from collections.abc import Iterator

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import Point
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem
from skvarpro.solvers.driver import Outcome, Settings, converge
from skvarpro.solvers.lbfgs import LbfgsSolver
from skvarpro.solvers.regression import HUGE_ALPHA, DesignRegression, Solutions
from skvarpro.solvers.working_set import WorkingSetSolver

# Coefficients that are collected before they are handed over.
_MAX_HELD = 100_000


def make_solver(problem: Problem, settings: Settings, start: Array | None) -> WorkingSetSolver:
    """Return the algorithm that the settings name."""
    solver = LbfgsSolver if settings.solver == "lbfgs" else WorkingSetSolver
    return solver(problem, start, settings.tol, settings.max_iter, settings.linear_solver)


def solve_path(
    problem: Problem, lams: Array, settings: Settings, start: Array | None = None
) -> Iterator[tuple[Point, Outcome]]:
    """Solve at each of the decreasing `lams`. Outcomes are divided by the number of samples."""
    if lams.item(-1) == 0:
        if lams[0]:
            yield from solve_path(problem, lams[lams > 0], settings, start)
        # With all terms free, `lam` is only the unit in which descent measures its steps.
        unit = float(np.abs(problem.data.correlation).max()) or 1.0
        problem, lams = problem.unpenalized(), np.full(np.count_nonzero(lams == 0), unit)
    algorithm, n_samples = make_solver(problem, settings, start), problem.data.design.n_samples
    for index in range(lams.size):
        iterates = algorithm.iterates(lams[index:])
        yield converge(iterates, settings, n_samples, algorithm.best_certificate)


def fit_free_terms(problem: Problem) -> Point:
    """Return the solution for an infinite `lam`."""
    return next(solve_path(problem.null(), np.ones(1), Settings(tol=1e-12)))[0]


def lam_max(problem: Problem) -> float:
    """Return the smallest `lam` at which only free terms are non-zero."""
    correlation = problem.data.correlation
    if problem.penalty.free_terms.size:
        point = fit_free_terms(problem)
        correlation = point.working_set.data.fit_whole(point.coef[None])[1][0]
    return problem.penalty.lam_max(correlation)


class PenalizedLeastSquares(DesignRegression):
    """Minimise `|y - Ax|² / (2n) + alpha Ω(x)`."""

    def __init__(self, data: LeastSquares, penalty: Penalty) -> None:
        super().__init__(data)
        self.problem = Problem(data, penalty)

    def alpha_max(self) -> float:
        return lam_max(self.problem) / self.data.design.n_samples

    def solve(
        self, alphas: Array, settings: Settings, start: Array | None = None
    ) -> Iterator[Solutions]:
        alphas = np.minimum(alphas, HUGE_ALPHA) if alphas.item(0) > HUGE_ALPHA else alphas
        lams = alphas * float(self.data.design.n_samples)
        path = solve_path(self.problem, lams, settings, self._on_design(start))
        point, outcome = next(path)
        first, working_set, coefs, outcomes = 0, point.working_set, [point.coef], [outcome]
        for point, outcome in path:
            if point.working_set is not working_set or len(coefs) * point.coef.size > _MAX_HELD:
                yield self._solutions(first, outcomes, *working_set.support(np.array(coefs)))
                first, working_set, coefs, outcomes = first + len(coefs), point.working_set, [], []
            coefs.append(point.coef)
            outcomes.append(outcome)
        yield self._solutions(first, outcomes, *working_set.support(np.array(coefs)))
