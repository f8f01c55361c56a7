"""Which terms leave the working set, which enter, and how far a round tries to go."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import Point
from skvarpro.core.linalg import FLOP
from skvarpro.core.problem import Problem, WorkingSet

import os,functools
@functools.cache
def P(n,d): return float(os.environ.get(n,d))
# Shares of the score at which a term becomes active.
ROUND_OVERHEAD = 150_000


class Selection(NamedTuple):
    """A mask of the terms to keep (None for all), the terms to add, and the `lam` to solve for."""

    keep: Array | None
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
        data, n_terms = problem.data, problem.penalty.weights.size
        design, n_targets = data.design, data.n_targets
        per_column = (n_terms / design.n_features) ** P("gpow", 1)
        length, pass_cost = design.n_samples, design.pass_cost * max(1, n_targets / 8)
        if data.gram is not None:
            length, pass_cost = 0, 0.0
        # So many terms cost less than the round that they may save, whatever their scores.
        self.spare = int(per_column * _affordable(length, P("spare", 0.3) * ROUND_OVERHEAD) / n_targets**.5)
        budget = P("over", 0.3) * ROUND_OVERHEAD + P("pas", 1.5) * pass_cost
        length = design.column_length if length else 0
        self.least = max(5, int(per_column * max(P("least", 30), min(_affordable(length, budget), P("nmul",1.5) * design.n_samples))))
        self.holds_all = n_terms <= self.spare
        # Fewer terms than this cannot overfit much, or are cheap to expel.
        self.crowded = per_column * max(P("small", 100), P("crowd", 0.2) * design.n_samples * n_targets**.5)
        self.n_added = 0
        self.level = 0.0  # the `lam` of the last round, if there was one
        self.stop = np.inf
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
        if self.holds_all:
            return Selection(None, self._outsiders(terms, self.penalty.weights < np.inf, 0), lam)
        keep, count, n_active = None, self.least, 0
        if terms.size:
            active = working_set.penalty.norms(coef) > 0
            positions = active.nonzero()[0]
            n_active = positions.size
            taken = n_active - positions.searchsorted(terms.size - self.n_added)
            growth = P("fast", 2.0) if taken > P("hungry", 0.7) * self.n_added else P("slow", 0.5)
            count = max(count, int(growth * n_active))
            if self.prunes and terms.size > P("noprune",1) * self.spare:
                keep = active | (scores[terms] > P("stay",.8) * threshold * (self.level or lam))
                if self.penalty.free_terms.size:
                    keep[working_set.penalty.free_terms] = True

        new = self._outsiders(terms, scores, P("enter",.9) * threshold * lam)
        if new.size < self.spare - terms.size:
            new = self._outsiders(terms, scores, P("wide",.5) * threshold * lam)
            count, may_stop = self.spare - terms.size, False
        if new.size > count:
            new = new[scores[new].argpartition(new.size - count)[new.size - count :]]
            if may_stop and threshold and n_active + count > self.crowded:
                stop = min(P('dec',.7) * self.stop, P('beta',.7) * scores.item(new[0]) / threshold)
                self.stop = stop
                lam = stop if stop > P('near',1.1) * lam else lam
            new.sort()
        self.n_added, self.level = new.size, lam
        return Selection(keep, new, lam)

    @staticmethod
    def _outsiders(terms: Array, scores: Array, bound: float) -> Array:
        wanted = scores > bound
        wanted[terms] = False
        return wanted.nonzero()[0]


def _affordable(length: float, budget: float) -> float:
    """Return how many columns of this length can be copied and multiplied within `budget`."""
    linear, square = P('lin',2) * length + 50, FLOP * length + 4
    return (sqrt(linear**2 + 4 * square * budget) - linear) / (2 * square)
