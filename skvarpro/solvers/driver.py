"""The one loop that owns stopping. A single fit is a path of one point."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import Point
from skvarpro.core.problem import Problem
from skvarpro.solvers.lbfgs import LbfgsSolver
from skvarpro.solvers.working_set import WorkingSetSolver

SOLVERS = {"auto": WorkingSetSolver, "lbfgs": LbfgsSolver}
# Coefficients that are collected before they are handed over.
_MAX_HELD = 100_000
# A larger `lam` could overflow, and changes nothing for data whose squares are finite.
_HUGE = 1e300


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


class Solutions(NamedTuple):
    """Consecutive points of a path: a row of `values` on `columns`, and an outcome, for each."""

    columns: Array
    values: Array
    active_terms: Array
    outcomes: list[Outcome]


def _converge(
    algorithm: WorkingSetSolver, lams: Array, settings: Settings
) -> tuple[Point, Outcome]:
    for point, n_iter in algorithm.iterates(lams):
        if point.meets(settings.tol):
            return point, Outcome(point.objective, point.gap, n_iter, True)
        if n_iter >= settings.max_iter:
            break
    point = algorithm.best_certificate()
    return point, Outcome(point.objective, point.gap, n_iter, point.meets(settings.tol))


def solve_path(
    problem: Problem, lams: Array, settings: Settings, start: Array | None = None
) -> Iterator[Solutions]:
    """Solve at each of the decreasing `lams`, starting from the coefficients `start`."""
    if lams.item(0) > _HUGE:
        lams = np.minimum(lams, _HUGE)
    if lams.item(-1) == 0:
        if lams[0]:
            yield from solve_path(problem, lams[lams > 0], settings, start)
        # With all terms free, `lam` is only the unit in which descent measures its steps.
        unit = float(np.abs(problem.data.correlation).max()) or 1.0
        problem, lams = problem.unpenalized(), np.full(np.count_nonzero(lams == 0), unit)
    algorithm = SOLVERS[settings.solver](
        problem, start, settings.tol, settings.max_iter, settings.linear_solver
    )
    coefs: list[Array] = []
    outcomes: list[Outcome] = []
    for index in range(lams.size):
        point, outcome = _converge(algorithm, lams[index:], settings)
        if index == 0:
            working_set = point.working_set
        if point.working_set is not working_set or len(coefs) * point.coef.size > _MAX_HELD:
            yield Solutions(*working_set.support(np.array(coefs)), outcomes)
            working_set, coefs, outcomes = point.working_set, [], []
        coefs.append(point.coef)
        outcomes.append(outcome)
    yield Solutions(*working_set.support(np.array(coefs)), outcomes)


def lam_max(problem: Problem) -> float:
    """Return the smallest `lam` at which only free terms are non-zero."""
    correlation = problem.data.correlation
    if problem.penalty.free_terms.size:
        settings = Settings(tol=1e-12)
        algorithm = WorkingSetSolver(problem.null(), None, settings.tol, settings.max_iter, "auto")
        point = _converge(algorithm, np.ones(1), settings)[0]
        correlation = point.working_set.data.fit_whole(point.coef[None])[1][0]
    largest = float(problem.penalty.scores(correlation).max())
    return largest / problem.penalty.threshold if problem.penalty.threshold else np.inf
