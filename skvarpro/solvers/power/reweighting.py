"""The concave penalty `Σ c_g |x_g|^q` with `q < 1`, by a sequence of weighted Lassos.

Zero is always a local minimum, and a term that reaches it never leaves. So the penalty is first
smoothed to `(|x_g| + ε)^q`, with an `ε` that falls from the size of the largest coefficients
(Candès, Wakin and Boyd, 2008). The first of these problems is the Lasso itself.
"""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.certificate import Certifier, Point
from skvarpro.core.estimate import Estimate
from skvarpro.core.linalg import FLOP, dot
from skvarpro.core.problem import Problem, WorkingSet
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.least_squares import fit_free_terms, solve_path

# `ε` falls by this factor from one problem to the next.
_SHRINK = 2.0
# Newton's method finishes on a support whose factor costs less than this many nanoseconds.
_NEWTON_COST = 1e8


class _Step(NamedTuple):
    """An estimate, with the norm of every term and the coefficient of every column."""

    estimate: Estimate
    sizes: Array
    coef: Array


class Reweighting:
    """Finds a local minimum. Its gap is that of the weighted Lasso that is tangent there."""

    def __init__(self, problem: Problem, q: float, settings: Settings, start: Array | None) -> None:
        self.problem, self.q, self.weights = problem, q, problem.penalty.weights
        # L-BFGS has chosen its own basin. Any other start must not affect which one is found.
        self.start = start if settings.solver == "lbfgs" else None
        self.settings = settings._replace(solver="auto")
        self.is_penalized = (self.weights > 0) & (self.weights < inf)

    @lazy
    def _single_terms(self) -> tuple[Point, Array, Array]:
        """The empty model, each term's mean squared column norm, and its size if fitted alone."""
        penalty, null = self.problem.penalty, fit_free_terms(self.problem)
        correlation = null.working_set.data.fit_whole(null.coef[None])[1][0]
        norms = self.problem.data.squared_norms[penalty.columns(np.arange(self.weights.size))]
        curvatures = penalty.sums(norms) / penalty.sizes
        curvatures = np.where(self.is_penalized & (curvatures > 0), curvatures, inf)
        return null, curvatures, penalty.dual_norms(correlation) / curvatures

    def _least_sizes(self, lam: float) -> Array:
        """Return the sizes below which a term is better set to zero, all else being fixed."""
        strengths = np.where(self.is_penalized, lam * self.weights, 0)
        return (2 * (1 - self.q) * strengths / self._single_terms[1]) ** (1 / (2 - self.q))

    @lazy
    def largest_lam(self) -> float:
        """The `lam` from which no single term improves on the empty model."""
        sizes, least, q = self._single_terms[2], self._least_sizes(1.0), self.q
        ratios = sizes[least > 0] * 2 * (1 - q) / (2 - q) / least[least > 0]
        return float(ratios.max(initial=0.0) ** (2 - q))

    def _tangent(self, sizes: Array) -> Problem:
        """Return the Lasso whose penalty touches ours where the terms have these sizes."""
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            slopes = self.weights * self.q * sizes ** (self.q - 1)
        weights = np.where(self.is_penalized, slopes, self.weights)
        return Problem(self.problem.data, self.problem.penalty.reweighted(weights))

    def _solve(self, sizes: Array, lam: float, start: Array | None, tol: float) -> Point:
        settings = self.settings._replace(tol=tol)
        return next(solve_path(self._tangent(sizes), np.array([lam]), settings, start))[0]

    def _sizes(self, working_set: WorkingSet, coef: Array) -> Array:
        sizes = np.zeros(self.weights.size)
        sizes[working_set.terms] = working_set.penalty.norms(coef)
        return sizes

    def iterates(self, strength: float) -> Iterator[Estimate]:
        """Yield an estimate for each weighted Lasso; only the last ones may have a finite gap."""
        null = self._single_terms[0]
        empty = self._certify(null.working_set, null.coef, strength)
        if strength >= self.largest_lam * (1 - 1e-12):
            yield empty.estimate
            return
        if self.start is None:
            for step in self._smoothed(strength):
                yield step.estimate._replace(gap=inf)
            sizes, coef = step.sizes, step.coef
        else:
            terms, values = self.problem.penalty.split(self.start)
            sizes, coef = self._sizes(self.problem.restrict(terms), values), self.start

        # Descend to a stationary point, and again from nearby while that lowers the objective.
        best, least, is_first = empty.estimate, self._least_sizes(strength), True
        least[least == 0] = np.nan  # these terms take no part
        while True:
            for step in self._descend(sizes, coef, strength):
                if step.estimate.meets(self.settings.tol):
                    break
                yield step.estimate if is_first else step.estimate._replace(gap=inf)
            if step.estimate.objective < best.objective:
                best, shares = step.estimate, np.where(step.sizes > 0, step.sizes / least, inf)
                if not np.any(shares < 1):
                    break
                sizes, coef = np.where(shares == np.nanmin(shares), 0, step.sizes), step.coef
            elif is_first:  # no better than the empty model, which the best single term beats
                shares = self._single_terms[2] / least
                sizes, coef = np.where(shares == np.nanmax(shares), shares * least, 0), empty.coef
            else:
                break
            is_first = False
        yield best

    def _smoothed(self, lam: float) -> Iterator[_Step]:
        """Yield a weighted Lasso's solution for each `ε`."""
        alone, least = self._single_terms[2], self._least_sizes(lam)
        sizes, coef, smoothing = 0 * alone, None, alone.max()
        for _ in range(60):
            point = self._solve(sizes + np.maximum(smoothing, least), lam, coef, 1e-4)
            yield (step := self._certify(point.working_set, point.coef, lam))
            sizes, coef, active = step.sizes, step.coef, self.is_penalized & (step.sizes > 0)
            # Below this, `ε` could only make it harder for new terms to enter.
            floors = np.maximum(sizes / 30, least)[active if active.any() else [alone.argmax()]]
            if smoothing <= floors.min():
                return
            smoothing /= _SHRINK

    def _descend(self, sizes: Array, coef: Array, lam: float) -> Iterator[_Step]:
        """Yield the minimiser of one tangent after another, while the objective falls."""
        objective, idle = inf, 0
        while idle < 3:
            point = self._solve(sizes, lam, coef, self.settings.tol / 8)
            plain, polished = (
                self._certify(point.working_set, values, lam)
                for values in (point.coef, self._newton(point.working_set, point.coef, lam))
            )
            is_better = polished.estimate.objective <= plain.estimate.objective * (1 + 1e-12)
            step = polished if is_better and polished.estimate.gap <= plain.estimate.gap else plain
            yield step
            estimate, sizes, coef = step
            idle, objective = idle + (estimate.objective >= objective), estimate.objective

    def _newton(self, working_set: WorkingSet, coef: Array, lam: float) -> Array:
        """Return where Newton's method leads on the support, while it is convex there."""
        penalty, data, q = working_set.penalty, working_set.data, self.q
        slots, coef = np.flatnonzero(coef), coef.copy()
        if not slots.size or FLOP * slots.size**3 + data.gram_cost > _NEWTON_COST:
            return coef
        owners = penalty.spread(np.arange(working_set.terms.size))[slots]
        gram, is_block = data.gram[np.ix_(slots, slots)], owners == owners[:, None]
        strengths = lam * q * self.weights[working_set.terms][owners]
        for _ in range(8):
            values, norms = coef[slots], penalty.norms(coef)[owners]
            stiffness, units = strengths * norms ** (q - 2), values / norms
            hessian = gram + (q - 2) * is_block * np.outer(stiffness * units, units)
            hessian.flat[:: slots.size + 1] += stiffness
            _, step, failed = dposv(hessian, data.fit(coef).correlation[slots] - stiffness * values)
            share = np.abs(step / (np.abs(values) if penalty.positive else norms)).max()
            if failed or not share < 0.5:
                break
            coef[slots] += step
            if share < 1e-7:
                break
        return coef

    def _certify(self, working_set: WorkingSet, coef: Array, lam: float) -> _Step:
        sizes = self._sizes(working_set, coef)
        tangent = self._tangent(sizes)
        is_kept = tangent.penalty.weights[working_set.terms] < inf
        working_set, slots = WorkingSet(tangent, working_set.terms, working_set.data).changed(
            is_kept, working_set.terms[:0]
        )
        coef, certifier = coef[slots], Certifier(tangent)
        point = certifier.careful(working_set, coef, lam)
        # If the loss or the penalty is negligible, the residual is too noisy a dual point.
        share = point.terms.square / 2 / (point.objective or 1)
        if not point.meets(self.settings.tol) and min(share, 1 - share) < 1e-6:
            point = min(point, certifier.refined(working_set, coef, lam), key=lambda p: p.gap)
        # The tangent's penalty is `q` times ours.
        active = self.is_penalized & (sizes > 0)
        rest = (1 - self.q) * lam * dot(self.weights[active], sizes[active] ** self.q)
        estimate = Estimate.bounded(working_set.support(coef[None]), point.objective + rest, 0)
        estimate = estimate._replace(gap=point.gap, floor=point.floor)
        return _Step(estimate, sizes, working_set.data.scatter(coef))
