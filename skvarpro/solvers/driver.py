"""The one loop that owns stopping. A single fit is a path of one point."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import Point
from skvarpro.core.problem import Problem
from skvarpro.solvers.lbfgs import LbfgsSolver
from skvarpro.solvers.working_set import WorkingSetSolver

SOLVERS = {"auto": WorkingSetSolver, "lbfgs": LbfgsSolver}


class Settings(NamedTuple):
    """How to solve, and when to stop."""

    tol: float = 1e-6
    max_iter: int = 1000
    solver: str = "auto"
    linear_solver: str = "auto"


class Outcome(NamedTuple):
    """How good a solution is."""

    objective: float
    gap: float
    n_iter: int
    converged: bool


class Solution(NamedTuple):
    """The `values` of the distinct `columns` of the active terms."""

    columns: Array
    values: Array
    active_terms: Array
    outcome: Outcome


def _converge(
    algorithm: WorkingSetSolver, lams: Sequence[float], settings: Settings
) -> tuple[Point, int, bool]:
    for point, n_iter in algorithm.iterates(lams):
        if point.gap <= point.allowed_gap(settings.tol):
            return point, n_iter, True
        if n_iter >= settings.max_iter:
            break
    point = algorithm.best_certificate()
    return point, n_iter, point.gap <= point.allowed_gap(settings.tol)


def solve_path(
    problem: Problem, lams: Sequence[float], settings: Settings, start: Array | None = None
) -> Iterator[Solution]:
    """Solve at each of the decreasing `lams`, starting from the coefficients `start`."""
    positive = [lam for lam in lams if lam > 0]
    stages = [(problem, positive)] if positive else []
    if len(positive) < len(lams):
        stages.append((problem.unpenalized(), [1.0] * (len(lams) - len(positive))))
    for stage, values in stages:
        algorithm = SOLVERS[settings.solver](
            stage, start, settings.tol, settings.max_iter, settings.linear_solver
        )
        for index in range(len(values)):
            point, n_iter, converged = _converge(algorithm, values[index:], settings)
            outcome = Outcome(point.objective, point.gap, n_iter, converged)
            yield Solution(*point.working_set.support(point.coef), outcome)


def lam_max(problem: Problem) -> float:
    """Return the smallest `lam` at which only free terms are non-zero."""
    correlation = problem.data.correlation
    if problem.penalty.free_terms.size:
        settings = Settings(tol=1e-12)
        algorithm = WorkingSetSolver(problem.null(), None, settings.tol, settings.max_iter, "auto")
        point = _converge(algorithm, [1.0], settings)[0]
        correlation = point.working_set.data.fit_whole(point.coef[None])[0].correlation
    largest = float(problem.penalty.scores(correlation).max())
    return largest / problem.penalty.threshold if problem.penalty.threshold else np.inf
