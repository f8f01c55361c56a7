"""`solver="auto"`: solve on a few terms, then check all the others in one pass."""

from collections.abc import Iterator, Sequence

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import Certifier, Point
from skvarpro.core.problem import Problem
from skvarpro.solvers.inner import InnerSolver
from skvarpro.solvers.selection import P, ROUND_OVERHEAD, Selector

_MAX_BATCH = 12
_MAX_BATCH_ENTRIES = 2_000_000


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
        self.inner = InnerSolver(problem, terms, start, self.linear_solver)
        self.points: list[Point] = []
        correlation = problem.data.correlation
        if self.inner.coef.size:
            fit = self.inner.working_set.data.fit_whole(self.inner.coef[None])[0]
            correlation = fit.correlation
        self.scores = penalty.scores(correlation)
        self.selector = Selector(problem)

    def iterates(self, lams: Sequence[float]) -> Iterator[tuple[Point, int]]:
        """Yield better and better points for `lams[0]`, with their count, until none is left."""
        solved, self.points = self.points[:1], self.points[1:]
        count = 0
        if self.points:
            count += 1
            yield self.points[0], count
        elif solved:
            self.scores = solved[0].scores
        else:
            self._anticipate(lams[0])
        batch = self._batch(lams) if solved else lams[:1]
        stalled = False
        while not stalled:
            stalled = self._round([point.lam for point in self.points] or batch)
            count += 1
            yield self.points[0], count

    def best_certificate(self) -> Point:
        """Return the current point with the tightest certificate that can be had."""
        point = self.points[0]
        careful = self.certifier.careful(point.working_set, point.coef, point.lam)
        return min(careful, point, key=lambda point: point.gap - point.floor)

    def _anticipate(self, lam: float) -> None:
        """Form the whole Gram matrix at once if most terms look set to enter."""
        data, bound = self.problem.data, self.problem.penalty.threshold * lam
        if data.gram is None and not self.inner.coef.size and data.design.prefers_gram(0, 60):
            far = np.count_nonzero(self.scores > 3 * bound)
            if 2 * far > self.scores.size:
                data.form_gram()
                self.selector = Selector(self.problem)

    def _batch(self, lams: Sequence[float]) -> Sequence[float]:
        """Look ahead as far as a failed guess would waste less than it can save."""
        data = self.problem.data
        pass_cost = data.design.pass_cost if data.gram is None else 0.0
        size = min(
            int(P("batch",12)) // data.n_targets,
            _MAX_BATCH_ENTRIES // data.correlation.size,
            int(P("bmul",2) * (pass_cost + ROUND_OVERHEAD) / self.inner.cost),
        )
        return [lam for lam in lams[: max(size, 1)] if lam >= lams[0] * P("reach",.5)]

    def _round(self, lams: Sequence[float]) -> bool:
        """Make new points for `lams`; return whether the first cannot be improved further."""
        inner = self.inner
        scores, lam = self.scores, lams[-1]
        if self.points:
            scores = self.points[-1].scores
            for point in self.points[:-1]:
                scores = np.maximum(scores, point.scores * (lam / point.lam))
        single = len(lams) == 1
        keep, new, stop = self.selector.choose(inner.working_set, inner.coef, scores, lam, single)
        inner.change(keep, new)

        tol = self.tol
        if stop > lam:
            tol = max(tol, P('rough',.1))
        elif single and new.size and self.points and self.points[0].objective:
            # More terms may yet have to enter, so accuracy could be wasted.
            tol = max(tol, P('loose',0.03) * self.points[0].gap / self.points[0].objective)
        coefs = np.empty((len(lams), *inner.coef.shape))
        finished = []
        for index, goal in enumerate([stop] if single else lams):
            finished.append(inner.solve(goal, tol) and (inner.was_exact or tol == self.tol))
            coefs[index] = inner.coef
        self.points = self.certifier.quick(inner.working_set, coefs, list(lams))
        if stop > lam:
            return False
        self.selector.record(self.points[0])
        if not finished[0] or self._is_sound(self.points[0]):
            return False
        self.points = self.points[:1]
        return not self._rescue()

    def _is_sound(self, point: Point) -> bool:
        """Whether only terms outside the working set keep the gap open."""
        allowed = point.allowed_gap(self.tol)
        return point.gap <= allowed or point.inner_gap <= allowed

    def _rescue(self) -> bool:
        """Mend a finished solve that left its own gap open; return whether there is hope."""
        point, certifier = self.points[0], self.certifier
        working_set, lam = point.working_set, point.lam
        for certify in (certifier.careful, certifier.refined):
            self.points = [certify(working_set, point.coef, lam)]
            if self._is_sound(self.points[0]):
                return True
        self.inner.restart_at(point.coef)
        hopeful, dual = self.inner.escalate(lam)
        self.points = [certifier.careful(working_set, self.inner.coef.copy(), lam, dual)]
        point = self.points[0]
        return hopeful or point.inner_gap < point.gap / 2 or self.selector.sees_violators(point)
