"""A working set around an interior-point method, for losses that are nonsmooth norms."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.estimate import Estimate
from skvarpro.core.free import FreeColumns
from skvarpro.core.interpolation import rounding_of
from skvarpro.core.least_squares import NO_INDICES
from skvarpro.core.linalg import dot, matmul
from skvarpro.core.losses import Norm
from skvarpro.core.problem import Problem, WorkingSet
from skvarpro.solvers.driver import Settings, converge

# The relative gap of a working set at which the other terms get a first look.
_ROUGH = 3e-3
# Shares of the strength: a term with a score above the first may enter, below the second leave.
_ENTER, _STAY = 0.8, 0.85
# Later rounds remove no terms, so that the set cannot cycle.
_PRUNING_ROUNDS = 10
_MAX_STEPS = 100


class Candidate(NamedTuple):
    """Coefficients on a working set, the part of the target left to free columns, and a dual."""

    coef: Array
    free_fit: Array
    dual: Array


class InteriorPoint(ABC):
    """An iterate on one working set."""

    @abstractmethod
    def step(self) -> float:
        """Make one step; return an estimate of the relative gap, or NaN if that failed."""

    @abstractmethod
    def candidate(self, is_rough: bool) -> Candidate:
        """Return the iterate, with the terms that tend to zero set to zero."""


class InteriorRounds(ABC):
    """Solves on a few terms roughly, until no other term objects, and then accurately.

    The multiplier of the bilevel function drifts where the loss is not smooth, so it is the
    interior method's dual iterate that certifies.
    """

    # Columns that are cheap enough to add in any round.
    least: int
    # The share of `tol` at which a solve is first expected to pass.
    accuracy: float

    def __init__(
        self, problem: Problem, loss: Norm, settings: Settings, start: Array | None
    ) -> None:
        self.problem, self.loss, self.settings = problem, loss, settings
        self.free = FreeColumns(problem, loss.needs_constant)
        weights = problem.penalty.weights
        self.usable = (weights > 0) & (weights < inf)
        self.terms = NO_INDICES if start is None else problem.penalty.split(start)[0]
        self.terms = self.terms[self.usable[self.terms]]
        self.scores: Array | None = None

    @abstractmethod
    def _null_candidate(self, empty: WorkingSet) -> tuple[Candidate, bool]:
        """Return the best model with no penalised term, and whether its dual has least scores."""

    @abstractmethod
    def _interior_point(self, working_set: WorkingSet, strength: float) -> InteriorPoint:
        """Return the first iterate."""

    @lazy
    def _null(self) -> tuple[Estimate, float, Array, bool]:
        empty = self.problem.restrict()
        candidate, is_tight = self._null_candidate(empty)
        return self._primal(empty, candidate, 0.0), *self._dual(empty, candidate.dual), is_tight

    def _primal(self, working_set: WorkingSet, candidate: Candidate, strength: float) -> Estimate:
        coef, data = candidate.coef, working_set.data
        loss = self.loss.value(data.residual(coef) - candidate.free_fit)
        free_values = self.free.regress(candidate.free_fit)
        objective = loss + strength * float(working_set.penalty.value(coef))
        estimate = Estimate.bounded(self.free.support(working_set, coef, free_values), objective, 0)
        return estimate._replace(
            floor=data.whole.target.size**0.5 * rounding_of(working_set, coef),
            shift=float(free_values[-1]) if self.loss.needs_constant else 0.0,
            loss=loss,
        )

    def _dual(self, working_set: WorkingSet, dual: Array) -> tuple[float, Array]:
        """Return `<y, u>` and the scores, for `dual` made feasible for the loss."""
        dual, design = self.free.project(dual), self.problem.data.design
        if design.center:  # nothing holds the iterate to this, since no column sees it
            dual = dual - matmul(dual, design.roots[:, None]) * design.roots / design.n_samples
        dual = dual / max(self.loss.dual_norm(dual), 1.0)
        scores = self.problem.penalty.scores(working_set.data.correlate_whole(dual))
        return dot(self.problem.data.target, dual), scores

    def iterates(self, strength: float) -> Iterator[Estimate]:
        """Yield an estimate for each pass over the design."""
        best, reach, scores, _ = self._null
        null, bound = best, reach * strength / max(scores.max(), strength)
        if (best := _with_bound(null, bound)).meets(1e-9):
            yield best
            return
        scores = scores if self.scores is None else self.scores
        for n_rounds in range(self.settings.max_iter):
            self._grow(
                scores, strength, prune=self.scores is not None and n_rounds < _PRUNING_ROUNDS
            )
            working_set = self.problem.restrict(self.terms)
            for candidate, gap in self._checkpoints(working_set, strength):
                reach, scores = self._dual(working_set, candidate.dual)
                bound = max(bound, reach * strength / max(scores.max(), strength))
                estimate = self._primal(working_set, candidate, strength)
                # At its own `alpha_max`, the empty model ties with others.
                margin = 1e-9 * null.objective if best.objective == null.objective else 0.0
                best = estimate if estimate.objective < best.objective - margin else best
                self.scores, outside = scores, np.delete(scores, self.terms)
                is_open = outside.max(initial=0) > max(strength, scores[self.terms].max(initial=0))
                best = _with_bound(best, bound)
                if gap < _ROUGH / 10 or not best.meets(self.settings.tol):
                    yield best
                if is_open:
                    break
            else:
                yield best
                return

    def _checkpoints(
        self, working_set: WorkingSet, strength: float
    ) -> Iterator[tuple[Candidate, float]]:
        """Yield the iterates that are worth a pass over the design, with their goal for the gap."""
        point, gaps = self._interior_point(working_set, strength), []
        fine = self.accuracy * min(max(self.settings.tol, 1e-10), 1e-4)
        goal = fine if self.terms.size == np.count_nonzero(self.usable) else _ROUGH
        for _ in range(_MAX_STEPS):
            gaps.append(point.step())
            if not gaps[-1] > 1e-15 or min(gaps[-8:]) > min(gaps[:-8], default=inf) < 1e-5:
                break
            if gaps[-1] <= goal:
                yield point.candidate(goal == _ROUGH), goal
                goal = min(fine, gaps[-1] / 3)
        yield point.candidate(False), 0.0

    def _grow(self, scores: Array, strength: float, prune: bool) -> None:
        """Add the terms of highest score, in numbers that grow with the set."""
        terms, per_column = self.terms, scores.size / self.problem.data.design.n_features
        count = max(int(self.least * per_column), 5)
        if np.count_nonzero(self.usable) <= 1.5 * count:
            self.terms = np.flatnonzero(self.usable)
            return
        wanted = scores > _ENTER * strength
        wanted[terms] = False
        if prune:
            terms = terms[scores[terms] > _STAY * strength]
        new = np.flatnonzero(wanted)
        new = new[np.argsort(-scores[new])[: max(count, 2 * terms.size)]]
        self.terms = np.sort(np.concatenate([terms, new]))

    def largest_strength(self) -> float:
        """Return the least strength at which the empty model is optimal.

        That is the greatest gain in loss for each unit of penalty. Where the loss has a kink at
        the empty model, each solve below it gives a better ratio (Dinkelbach's method).
        """
        null, _, scores, is_tight = self._null
        upper = float(scores.max())
        if null.objective <= null.floor:
            return 0.0
        if is_tight or not upper:
            return upper
        lower, trial = 0.0, upper * (1 - 1e-3)
        while trial > 1e-7 * upper:
            counted = ((point, n) for n, point in enumerate(self.iterates(trial)))
            point = converge(counted, Settings(tol=1e-9))[0]
            value = (point.objective - point.loss) / trial
            ratio = value and (null.objective - point.loss) / value
            if lower and ratio <= lower * (1 + 1e-9):
                break
            lower, trial = ratio, ratio or trial / 4
        return lower


def _with_bound(estimate: Estimate, bound: float) -> Estimate:
    return estimate._replace(gap=max(estimate.objective - max(bound, 0.0), 0.0))


def largest_step(values: Array, steps: Array) -> float:
    """Return how far positive `values` can move along `steps` before one reaches zero."""
    return 1 / max(-float((steps / values).min(initial=0.0)), 1e-100)
