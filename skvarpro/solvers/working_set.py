"""`solver="auto"`: solve on a few terms, then check all the others in one pass."""

from collections.abc import Iterator
from math import inf

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import Certifier, Point
from skvarpro.core.problem import Problem
from skvarpro.solvers.inner import InnerSolver
from skvarpro.solvers.selection import Selector

# A product with more vectors than this is no cheaper for each.
_MAX_BATCH = 16
_MAX_BATCH_ENTRIES = 2_000_000
_ROUGH_TOL = 0.1
# Rounds that may pass without lowering the objective or the gap.
_PATIENCE = 12


class WorkingSetSolver:
    """Rounds of growing the working set, solving on it and certifying.

    Along a path, a round solves for several `lam` on one working set and certifies them
    together, since a product with many vectors costs little more than one with a single one.
    """

    def __init__(
        self, problem: Problem, start: Array | None, tol: float, max_iter: int, linear_solver: str
    ) -> None:
        self.problem, self.tol, self.max_iter = problem, tol, max_iter
        self.linear_solver = linear_solver
        self.certifier = Certifier(problem)
        self._restart(start)

    def _restart(self, start: Array | None, terms: Array | None = None) -> None:
        """Begin at `start`, given on all columns or on the slots of `terms`."""
        problem, penalty = self.problem, self.problem.penalty
        if terms is None and start is not None:
            terms, start = penalty.split(np.maximum(start, 0) if penalty.positive else start)
        self.inner = InnerSolver(problem, terms, start, self.linear_solver, self.tol)
        # The points of the current batch that are yet to be accepted, and the last two that were.
        self.points: list[Point] = []
        self.accepted: list[Point] = []

    def iterates(self, lams: Array) -> Iterator[tuple[Point, int]]:
        """Yield better and better points for `lams[0]`, with their count, until none is left."""
        if self.points:
            self.accepted = [*self.accepted[-1:], self.points.pop(0)]
        count, stalled = 1, False
        if not self.accepted:
            scores = self._first_scores(lams)
            stalled = self._round(
                lams[: self._batch_size(lams) if self.selector.holds_all else 1], scores
            )
        elif not self.points:
            stalled = self._round(*self._look_ahead(lams))
        elif self.inner.was_exact and not self._is_sound(point := self.points[0]):
            self.points[0] = self.certifier.careful(point.working_set, point.coef, point.lam)
        yield self.points[0], count

        best_objective, best_gap, idle = inf, inf, 0
        while not stalled:
            objective, gap = self.points[0].objective, self.points[0].gap
            progressed = objective < best_objective * (1 - 1e-12) or gap < 0.9 * best_gap
            best_objective, best_gap = min(objective, best_objective), min(gap, best_gap)
            idle = 0 if progressed or self.selector.level > self.points[-1].lam else idle + 1
            if idle == _PATIENCE:
                return
            stalled, count = self._retry(lams), count + 1
            yield self.points[0], count

    def best_certificate(self) -> Point:
        """Return the current point with the tightest certificate that can be had."""
        point = self.points[0]
        careful = self.certifier.careful(point.working_set, point.coef, point.lam)
        return min(careful, point, key=lambda point: point.gap - point.floor)

    def _first_scores(self, lams: Array) -> Array:
        data, penalty, inner = self.problem.data, self.problem.penalty, self.inner
        if inner.coef.size:
            scores = penalty.scores(inner.working_set.data.fit_whole(inner.coef[None])[1][0])
        else:
            scores = penalty.scores(data.correlation)
            # If most terms look set to enter, rounds before the whole Gram matrix are wasted.
            if data.gram is None and data.design.prefers_gram(0, 60):
                far = np.count_nonzero(scores > 6 * penalty.threshold * lams[0])
                if 2 * far > scores.size:
                    data.form_gram()
        self.selector = Selector(self.problem)
        return scores

    def _batch_size(self, lams: Array) -> int:
        """Go as far as a wrong guess of the working set would waste less than it can save."""
        data = self.problem.data
        entries = data.correlation.size + (data.target.size if data.gram is None else 0)
        size = _MAX_BATCH_ENTRIES // entries
        if not self.selector.holds_all:
            size = min(
                size if data.gram is not None else min(size, _MAX_BATCH // data.n_targets),
                int(4 * self.selector.round_cost / self.inner.cost),
                int(np.count_nonzero(lams >= lams[0] / 2)),
            )
        return max(size, 1)

    def _look_ahead(self, lams: Array) -> tuple[Array, Array]:
        """Return the next batch, and the scores expected at its end."""
        first, last, lams = self.accepted[0], self.accepted[-1], lams[: self._batch_size(lams)]
        end = lams.item(-1)
        self.selector.level = end
        if not 0 < last.lam - end < 20 * (first.lam - last.lam):
            return lams, last.scores
        trend = (last.scores - first.scores) * ((last.lam - end) / (first.lam - last.lam))
        return lams, 1.02 * np.maximum(last.scores + trend, last.scores * (end / last.lam))

    def _retry(self, lams: Array) -> bool:
        """Make another round for the current point, and for those later ones that need it."""
        first, *later = self.points
        if later and first.working_set is self.inner.working_set and not self._is_sound(first):
            self.inner.restart_at(first.coef)  # the set may be right: only this solve fell short
            stalled = self._round(lams[:1], first.scores)
            self.points += later
            return stalled
        last = self.points[-1]
        scores = last.scores
        for point in self.points[:-1]:
            scores = np.maximum(scores, point.scores * (last.lam / point.lam))
        return self._round(lams[: len(self.points)], scores)

    def _round(self, lams: Array, scores: Array) -> bool:
        """Make new points for `lams`; return whether the first cannot be improved further."""
        inner, lam, single = self.inner, lams.item(-1), lams.size == 1
        keep, new, stop = self.selector.choose(inner.working_set, inner.coef, scores, lam, single)
        inner.change(keep, new)

        tol, inner.reached = self.tol, self.points[0].relative_gap if self.points else 1.0
        if stop > lam:
            tol = max(tol, _ROUGH_TOL)
        elif self.points and not self.accepted and inner.cost > self.selector.round_cost:
            many_entered = 50 * new.size > inner.working_set.terms.size
            if many_entered:  # more may follow, so accuracy could be wasted
                tol = max(tol, 0.03 * inner.reached)
        coefs, finished = inner.solve(np.array([stop]) if stop > lam else lams, tol)
        self.points = self.certifier.quick(inner.working_set, coefs, lams)
        point = self.points[0]
        if stop > lam or point.meets(self.tol):
            return False
        self.selector.record(point.lam, point.objective)
        if not finished or self._is_sound(point):
            return False
        if tol > self.tol and not (inner.was_exact and self.problem.penalty.is_separable):
            return False
        return not self._rescue()

    def _is_sound(self, point: Point) -> bool:
        """Whether only terms outside the working set keep the gap open."""
        allowed = max(self.tol * point.objective, point.floor)
        return point.gap <= allowed or point.inner_gap <= allowed

    def _rescue(self) -> bool:
        """Mend a finished solve that left its own gap open; return whether there is hope."""
        point, certifier = self.points[0], self.certifier
        working_set, lam = point.working_set, point.lam
        for certify in (certifier.careful, certifier.refined):
            self.points[0] = certify(working_set, point.coef, lam)
            if self._is_sound(self.points[0]):
                return True
        self.inner.restart_at(point.coef)
        hopeful, dual = self.inner.escalate(lam)
        self.points = [certifier.careful(working_set, self.inner.coef.copy(), lam, dual)]
        return hopeful or self.selector.sees_violators(
            working_set.terms, self.points[0].scores, lam
        )
