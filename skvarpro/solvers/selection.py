"""Which terms leave the working set, which enter, and how far a round tries to go."""

from math import inf, sqrt
from typing import NamedTuple, Protocol

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.linalg import FLOP
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem

# What the interpreter spends on a round, in the nanoseconds of `skvarpro.core.linalg`.
ROUND_OVERHEAD = 150_000

# Shares of the score at which a term becomes active. The set changes only if an outsider
# passes that; then those above the first enter, or above the last while they are cheap.
_ENTER, _STAY, _CHEAP_ENTER = 0.9, 0.8, 0.5
# A round that stops short goes at least this far below the last stop, and the scores left out.
_STRIDE = 0.7
_THINNING = 16


class Restriction(Protocol):
    """Some terms, with the penalty on them alone."""

    terms: Array
    penalty: Penalty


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
        self.penalty, data = problem.penalty, problem.data
        design, n_terms, n_targets = data.design, problem.penalty.weights.size, data.n_targets
        length, stored, pass_cost = 0, 0.0, 0.0
        if data.gram is None:
            length, stored = design.n_samples, design.column_length
            pass_cost = design.pass_cost * max(1, n_targets / 8)
        self.round_cost = ROUND_OVERHEAD + pass_cost

        per_column = n_terms / design.n_features
        # So many terms cost less than the round that they may save, whatever their scores.
        self.spare = int(per_column * _affordable(length, 0.3 * ROUND_OVERHEAD) / sqrt(n_targets))
        self.holds_all = design.n_features * sqrt(n_targets) <= _affordable(length, ROUND_OVERHEAD)
        worthwhile = _affordable(stored, 0.3 * ROUND_OVERHEAD + 1.5 * pass_cost)
        self.least = max(5, int(per_column * max(30, min(worthwhile, 1.5 * design.n_samples))))
        self.least = max(self.least, int(per_column * design.n_free_columns))
        # Fewer terms than this cannot overfit much, or are cheap to expel.
        self.crowded = per_column * max(220, 0.2 * design.n_samples * sqrt(n_targets))

        self.level = 0.0  # the `lam` that the scores belong to, once there has been a round
        self._stop, self._n_added = inf, 0
        self._best, self._prunes = (0.0, inf), True

    def record(self, lam: float, objective: float) -> None:
        """Stop pruning while the objective stands still: rounding could make the set cycle."""
        self._prunes = lam != self._best[0] or objective < self._best[1] * (1 - 1e-9)
        if self._prunes:
            self._best = (lam, objective)

    def sees_violators(self, terms: Array, scores: Array, lam: float) -> bool:
        """Whether a term outside the working set should enter."""
        return _outsiders(terms, scores > self.penalty.threshold * lam).size > 0

    def choose(
        self, working_set: Restriction, coef: Array, scores: Array, lam: float, may_stop: bool
    ) -> Selection:
        """Plan a round toward `lam`, and short of it only if `may_stop`."""
        terms, threshold = working_set.terms, self.penalty.threshold
        if self.holds_all:
            return Selection(None, _outsiders(terms, self.penalty.weights < inf), lam)
        keep, count = None, self.least
        new, n_active = _outsiders(terms, scores > _ENTER * threshold * lam), 0
        if terms.size and not np.count_nonzero(scores[new] > threshold * lam):
            new = new[:0]
        elif terms.size + new.size < self.spare:
            new = _outsiders(terms, scores > _CHEAP_ENTER * threshold * lam)
            count, may_stop = self.spare - terms.size, False
        elif terms.size:
            active = working_set.penalty.norms(coef) > 0
            positions = active.nonzero()[0]
            n_active = positions.size
            # The set grows faster while most of its newcomers become active.
            taken = n_active - int(positions.searchsorted(terms.size - self._n_added))
            count = max(count, 2 * n_active if taken > 0.7 * self._n_added else n_active // 2)
            if self._prunes and terms.size > self.spare:
                keep = active
                near = ~active & (scores[terms] > _STAY * threshold * (self.level or lam))
                keep[_best(near.nonzero()[0], scores[terms], self.least + n_active)] = True
                if self.penalty.free_terms.size:
                    keep[working_set.penalty.free_terms] = True
            # If hardly any were taken, the worst violators are near-copies, as on a fine grid.
            if 20 * taken < self._n_added and new.size > 2 * count:
                new = _thinned(new, scores, threshold * lam, count)

        if new.size > count:
            new = _best(new, scores, count)
            if may_stop and threshold and n_active + count > self.crowded:
                self._stop = _STRIDE * min(self._stop, scores.item(new[0]) / threshold)
                lam = self._stop if self._stop > 1.1 * lam else lam
        new.sort()
        self._n_added, self.level = new.size, lam
        return Selection(keep, new, lam)


def _outsiders(terms: Array, wanted: Array) -> Array:
    wanted[terms] = False
    return wanted.nonzero()[0]


def _best(terms: Array, scores: Array, count: int) -> Array:
    """Return the `count` terms of highest score, the lowest of them first."""
    excess = terms.size - count
    return terms if excess <= 0 else terms[scores[terms].argpartition(excess)[excess:]]


def _thinned(terms: Array, scores: Array, bound: float, count: int) -> Array:
    """Return about `count` of the many worst violators, evenly spaced in rank."""
    violators = _best(terms[scores[terms] > bound], scores, _THINNING * count)
    stride = violators.size // count
    return terms if stride < 2 else violators[scores[violators].argsort()[::-stride]]


def _affordable(length: float, budget: float) -> float:
    """Return how many columns of this length can be copied and multiplied within `budget`."""
    linear, square = 2 * length + 50, FLOP * length + 4
    return (sqrt(linear**2 + 4 * square * budget) - linear) / (2 * square)
