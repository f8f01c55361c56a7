"""Which terms leave the working set, and which enter."""

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import Point
from skvarpro.core.problem import Problem, WorkingSet

# Shares of the score at which a term becomes active.
_ENTER, _STAY = 0.97, 0.8


class Selector:
    """Adds the worst violators, in numbers that grow with the support."""

    def __init__(self, problem: Problem) -> None:
        self.penalty = problem.penalty
        self.least = max(30, int(problem.penalty.weights.size**0.5))
        self.n_added = 0
        self.best = (np.nan, np.inf)
        self.prunes = True

    def record(self, point: Point) -> None:
        """Stop pruning while the objective stands still: rounding could make the set cycle."""
        lam, objective = self.best
        self.prunes = point.lam != lam or point.objective < objective * (1 - 1e-9)
        if self.prunes:
            self.best = (point.lam, point.objective)

    def sees_violators(self, point: Point) -> bool:
        """Whether a term outside the working set should enter."""
        violates = point.scores > self.penalty.threshold * point.lam
        violates[point.working_set.terms] = False
        return bool(violates.any())

    def choose(
        self, working_set: WorkingSet, coef: Array, scores: Array, lam: float
    ) -> tuple[Array, Array, bool]:
        """Return a mask of the terms to keep, the new terms, and whether few were left out."""
        terms, bound = working_set.terms, self.penalty.threshold * lam
        active = working_set.penalty.norms(coef) > 0
        n_active = np.count_nonzero(active)
        keep = active | (scores[terms] > _STAY * bound if self.prunes else True)
        if self.penalty.free_terms.size:
            keep[working_set.penalty.free_terms] = True

        wanted = scores > _ENTER * bound
        wanted[terms] = False
        new = wanted.nonzero()[0]
        accepted = np.count_nonzero(active[terms.size - self.n_added :]) / max(self.n_added, 1)
        count = max(self.least, int(n_active * (2.0 if accepted > 0.8 else 0.5)))
        complete = new.size <= count + n_active
        if new.size > count:
            new = new[scores[new].argpartition(new.size - count)[new.size - count :]]
            new.sort()
        self.n_added = new.size
        return keep, new, complete
