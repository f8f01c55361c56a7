"""Which terms leave the working set, which enter, and how far a round tries to go."""

from typing import NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import Point
from skvarpro.core.problem import Problem, WorkingSet

import os,functools
@functools.cache
def P(n,d): return float(os.environ.get(n,d))
# Shares of the score at which a term becomes active.
_ENTER, _STAY = P('enter',0.9), P('stay',0.8)


class Selection(NamedTuple):
    """A mask of the terms to keep, the terms to add, and the `lam` to solve for."""

    keep: Array
    new: Array
    lam: float


class Selector:
    """Adds the worst violators, in numbers that grow with the support.

    While many more violate than enter, a round stops at a larger `lam`, at which few of those
    left out would be active. Going all the way would overfit the terms at hand, and most of
    them would have to leave again.
    """

    def __init__(self, problem: Problem) -> None:
        self.penalty = problem.penalty
        self.least = max(int(P('least',30)), int(P('root',1)*problem.penalty.weights.size**0.5))
        self.n_added = 0
        self.level = np.inf  # the `lam` of the last round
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
        self, working_set: WorkingSet, coef: Array, scores: Array, lam: float, may_stop: bool
    ) -> Selection:
        """Plan a round toward `lam`, and short of it only if `may_stop`."""
        terms, threshold = working_set.terms, self.penalty.threshold
        wanted = scores > _ENTER * threshold * lam
        keep, count, n_active = np.ones(terms.size, dtype=bool), self.least, 0
        if terms.size:
            wanted[terms] = False
            active = working_set.penalty.norms(coef) > 0
            n_active = np.count_nonzero(active)
            hungry = np.count_nonzero(active[terms.size - self.n_added :]) > P('hungry',0.7) * self.n_added
            count = max(count, int(n_active * (P("fast",2.0) if hungry else P("slow",0.5))))
            if self.prunes:
                level = self.level if self.level < np.inf else lam
                keep = active | (scores[terms] > _STAY * threshold * level)
                keep[working_set.penalty.free_terms] = True

        new = wanted.nonzero()[0]
        if new.size > count:
            new = new[scores[new].argpartition(new.size - count)[new.size - count :]]
            if may_stop and threshold and n_active + count > P('small',0):
                stop = min(P('dec',.7) * self.level, P('beta',.7) * scores[new[0]] / threshold)
                lam = stop if stop > 1.1 * lam else lam
            new.sort()
        self.n_added, self.level = new.size, lam
        return Selection(keep, new, lam)
