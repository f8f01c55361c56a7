"""Penalised logistic regression: Newton steps on a working set, each a least-squares problem.

The residual of that problem is the dual point. It meets the optimality conditions of the working
set exactly, so the gap falls with the fourth power of the step, not with its square.
"""

from collections.abc import Iterator
from math import inf, sqrt

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.designs.given import GivenDesign
from skvarpro.core.estimate import Estimate
from skvarpro.core.least_squares import NO_INDICES, LeastSquares
from skvarpro.core.linalg import EPS, dot
from skvarpro.core.logistic.curvature import Curvature
from skvarpro.core.logistic.loss import Evaluation, LogLoss
from skvarpro.core.logistic.slots import Slots
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem
from skvarpro.solvers.descent import Descent
from skvarpro.solvers.driver import Settings, converge
from skvarpro.solvers.inner import InnerSolver
from skvarpro.solvers.lbfgs import lbfgs_budget, minimize_bilevel
from skvarpro.solvers.pointwise import PointwiseRegression
from skvarpro.solvers.qr import refit_free_columns
from skvarpro.solvers.regression import Solutions
from skvarpro.solvers.selection import Selector

# A model keeps its Gram matrix and factor until the scores have moved this far.
_DRIFT = 0.15
# The relative decrease after which a round stops, if more terms are likely to enter.
_ROUGH = 0.05
_STEPS_PER_ROUND = 30
# Rounds that may pass without lowering the objective or the gap.
_PATIENCE = 5
# On so few slots, a first fit goes on to rounding whatever `tol` is.
_TINY = 64


class _Model:
    """The loss to second order around some scores, as least squares on the working set."""

    def __init__(self, loss: LogLoss, at: Evaluation, slots: Slots, penalty: Penalty) -> None:
        self.scores, self.curvature, self.penalty = at.scores, Curvature(loss, at), penalty
        self.columns = self.curvature.weigh(slots)
        self.inner: InnerSolver | None = None

    def drift(self, scores: Array) -> float:
        """Return how far the scores have moved, in the root mean square that the Hessian weighs."""
        curvature = self.curvature
        moved = curvature.root(scores - self.scores)
        return sqrt(dot(moved, moved) / curvature.totals.sum())

    def aim(self, at: Evaluation, coef: Array, settings: Settings, descent: Descent) -> InnerSolver:
        """Give the model the gradient at `coef`, and return its solver."""
        curvature = self.curvature
        self.whitened = at.residuals / curvature.factors
        target = curvature.project(curvature.root(at.scores) + self.whitened)[0].ravel()
        if self.inner is None:
            problem = Problem(LeastSquares(GivenDesign(self.columns), target), self.penalty)
            terms = np.arange(self.penalty.weights.size)
            self.inner = InnerSolver(problem, terms, coef, settings.linear_solver, 1.0)
            self.inner.descent = descent
            self.inner.working_set.data.correlation = problem.data.correlation
        else:
            self.inner.working_set.data.retarget(target)
        return self.inner

    def complete(self, change: Array) -> tuple[Array, Array]:
        """Return the intercepts' step and the residual, given the scores' other change."""
        rest, intercepts = self.curvature.project(self.whitened - self.curvature.root(change))
        return intercepts, self.curvature.root_transposed(rest)


class ProximalNewton:
    """Rounds of growing the working set, stepping on it and certifying."""

    def __init__(
        self, loss: LogLoss, problem: Problem, settings: Settings, start: Array | None
    ) -> None:
        problem.refuse_free_bounds()
        self.loss, self.problem, self.settings = loss, problem, settings
        self.selector, self.descent = Selector(problem), Descent()
        self.terms, self.slots = NO_INDICES, Slots.empty(loss.design, loss.n_rows)
        self.coef, self.intercepts = np.empty(0), loss.null_intercepts()
        self.penalty, self.model = problem.penalty.restrict(self.terms), None
        self.at = loss(self.intercepts[:, None] * loss.roots)
        self.dual, self.is_first = self.at.residuals, True
        self.scores = problem.penalty.scores(problem.data.correlation.T.ravel())
        self._change(None, problem.penalty.free_terms)
        if start is not None:
            self._try(start.T.ravel())

    def _try(self, start: Array) -> None:
        """Move to these coefficients, if they fit better than none."""
        penalty = self.problem.penalty
        start = np.maximum(start, 0) if penalty.positive else start
        terms, values = penalty.split(start)
        weights = penalty.weights[terms]
        is_new = (weights > 0) & (weights < inf)
        self._change(None, terms[is_new])
        coef = start[self.slots.numbers]
        if is_new.any():  # overlapping groups share a column's value
            values = values[penalty.restrict(terms).spread(is_new)]
            coef[coef.size - values.size :] = values
        if (
            coef.size
            and (at := self.loss(self.at.scores + self.slots.predict(coef))).value < self.at.value
        ):
            self.coef, self.at = coef, at
            residuals = self._centered(at.residuals)
            self.scores = penalty.scores(self._correlate(residuals))

    def _centered(self, residuals: Array) -> Array:
        design = self.loss.design
        return design.prepare(design.on_all_rows(residuals / design.roots))[0]

    def _change(self, keep: Array | None, new: Array) -> None:
        if not new.size:
            return
        terms, kept = self.terms, np.arange(self.coef.size)
        if keep is not None:
            terms, kept = terms[keep], self.penalty.spread(keep).nonzero()[0]
        self.terms = np.concatenate((terms, new))
        self.slots = self.slots.changed(kept, self.problem.penalty.columns(new))
        self.penalty, self.model = self.problem.penalty.restrict(self.terms), None
        self.coef = np.concatenate((self.coef[kept], np.zeros(self.slots.numbers.size - kept.size)))

    def _objective(self, lam: float) -> float:
        return self.at.value + lam * float(self.penalty.value(self.coef))

    def iterates(self, strength: float) -> Iterator[Estimate]:
        """Yield a certified point after each round, while they improve."""
        best_objective, best_gap, idle, tol = inf, inf, 0, max(self.settings.tol, EPS)
        is_first, self.is_first, self.decrease = self.is_first, False, 1.0 if self.is_first else 0.0
        while idle < _PATIENCE:
            keep, new, lam = self.selector.choose(self, self.coef, self.scores, strength, is_first)
            self._change(keep, new)
            if self.coef.size:
                is_tiny = is_first and self.coef.size <= _TINY and tol < 1e-4
                may_grow = (
                    is_first and 20 * new.size > self.terms.size and not self.selector.holds_all
                )
                self._descend(lam, EPS if is_tiny and not may_grow else tol, may_grow)
            estimate = self._certify(strength)
            yield estimate
            progressed = estimate.objective < best_objective * (1 - 1e-12)
            idle = 0 if progressed or estimate.gap < 0.9 * best_gap or lam > strength else idle + 1
            best_objective, best_gap = (
                min(estimate.objective, best_objective),
                min(estimate.gap, best_gap),
            )
            self.selector.record(strength, estimate.objective)
            if not self.selector.sees_violators(self.terms, self.scores, strength):
                tol /= 10

    def _descend(self, lam: float, tol: float, is_rough: bool) -> None:
        """Step until the gap on the working set should be within `tol`."""
        for count in range(_STEPS_PER_ROUND):
            # After a long step the next is not the last, and accuracy would be wasted on it.
            accuracy = max(0.7 * tol, 0.1 * self.decrease**1.5 if self.decrease > 1e-3 else 0)
            accuracy = max(accuracy, 1e-3) if is_rough else accuracy
            drift = inf if self.model is None else self.model.drift(self.at.scores)
            if drift > _DRIFT / (1 + count):
                self.model, drift = _Model(self.loss, self.at, self.slots, self.penalty), 0.0
            was_exact = self._step(lam, accuracy)
            if is_rough and self.decrease < _ROUGH:
                return
            expected = self.decrease * (3 * self.decrease + drift**2)
            if expected <= tol and (was_exact or accuracy <= tol):
                return
            if self.at.value <= self._floor:
                return

    @property
    def _floor(self) -> float:
        """Classes that unpenalised columns separate have no minimum, so the loss stops here."""
        return EPS * self.loss.design.n_samples

    def _step(self, lam: float, accuracy: float) -> bool:
        """Search toward the model's minimiser; return whether that was found exactly."""
        model, at, objective = self.model, self.at, self._objective(lam)
        assert model is not None
        inner, penalty = model.aim(at, self.coef, self.settings, self.descent), objective - at.value
        tol = accuracy * objective / (dot(model.whitened, model.whitened) / 2 + penalty + 1e-300)
        if self.settings.solver == "lbfgs" and model.columns.squared_norms.any():
            budget, linear_solver = (
                lbfgs_budget(self.settings.max_iter),
                self.settings.linear_solver,
            )
            coef, active, _ = minimize_bilevel(
                inner.working_set, inner.coef, lam, tol, budget, linear_solver
            )
            inner.restart_at(coef * self.penalty.spread(active))
        inner.solve(np.array([lam]), tol)
        if self.penalty.free_terms.size:  # the dual point must be orthogonal to them
            refit_free_columns(inner.working_set, inner.coef)
            if self.loss.n_rows > 1:  # a shift of all classes changes nothing, and would drift
                free = inner.working_set.free_slots.reshape(-1, self.loss.n_rows)
                inner.coef[free] -= inner.coef[free].mean(axis=1, keepdims=True)
        step = inner.coef - self.coef
        change = self.slots.predict(step)
        shift, self.dual = model.complete(change)
        change += shift[:, None] * self.loss.roots
        slope = lam * float(self.penalty.value(inner.coef)) - penalty - dot(at.residuals, change)
        self.decrease = abs(slope) / (objective + 1e-300)

        coef, length = inner.coef.copy(), 1.0
        while length > 1e-15:
            trial = self.loss(at.scores + length * change)
            value = trial.value + lam * float(self.penalty.value(coef))
            if value <= objective * (1 + 1e-14) + 1e-3 * length * min(slope, 0):
                self.coef, self.at, self.intercepts = coef, trial, self.intercepts + length * shift
                break
            length /= 3
            coef = self.coef + length * step
        if length < 1:
            self.model = None
        return inner.was_exact

    def _correlate(self, residuals: Array) -> Array:
        """Return the correlations with all coefficients' columns."""
        design, slots = self.loss.design, self.slots
        residuals = residuals[0] if slots.n_rows == 1 else residuals
        correlation = design.correlate(residuals)
        if design.has_large_means and slots.features.size:
            correlation[..., slots.features] = slots.columns.correlate(residuals)
        return correlation.T.ravel()

    def _certify(self, lam: float) -> Estimate:
        penalty, loss, objective = self.problem.penalty, self.loss, self._objective(lam)
        if self.coef.size:
            self.scores = penalty.scores(self._correlate(self.dual))
        largest, limit = self.scores.item(self.scores.argmax()), penalty.threshold * lam
        bound = loss.dual(self.dual, limit / largest if largest > limit else 1.0)
        if penalty.threshold < 1 and largest > limit:  # with a ridge, it needs no scaling
            conjugate = penalty.conjugate(self.scores[None], np.array([lam])).item()
            bound = max(bound, loss.dual(self.dual, 1.0) - conjugate)

        active = self.penalty.norms(self.coef).nonzero()[0]
        features, values = self.slots.features, self.slots.spread(self.coef)
        if loss.n_rows == 1 and penalty.overlaps:
            features, positions = np.unique(features, return_inverse=True)
            values = np.bincount(positions, self.coef)[None]
        gap, shift = (
            max(objective - max(bound, 0.0), 0.0),
            self.intercepts - self.problem.data.offset,
        )
        if loss.n_rows == 1:
            values, shift = values[0], shift[0]
        return Estimate(features, values, self.terms[active], objective, gap, self._floor, shift)


class LogisticRegression(PointwiseRegression):
    """Minimise the mean log-loss plus `alpha Ω(x)`, with coefficients numbered as in `Slots`."""

    def __init__(self, loss: LogLoss, penalty: Penalty) -> None:
        super().__init__(loss.as_regression(), penalty.repeated(loss.n_rows))
        self.log_loss, self.unit = loss, loss.design.n_samples

    def _method(self, problem: Problem, settings: Settings, start: Array | None) -> ProximalNewton:
        return ProximalNewton(self.log_loss, problem, settings, start)

    def solve(
        self, alphas: Array, settings: Settings, start: Array | None = None
    ) -> Iterator[Solutions]:
        for solutions in super().solve(alphas, settings, start):
            intercepts = solutions.intercepts
            if self.log_loss.n_rows > 1:  # a common shift changes no probability
                intercepts -= intercepts.mean()
            yield solutions

    def alpha_max(self) -> float:
        penalty, correlation = self.problem.penalty, self.data.correlation.T.ravel()
        if penalty.free_terms.size:
            settings = Settings(tol=1e-12)
            method = self._method(self.problem.null(), settings, None)
            converge(((point, 1) for point in method.iterates(1.0)), settings)
            correlation = method._correlate(method.dual)
        largest = float(penalty.scores(correlation).max())
        return largest / penalty.threshold / self.unit if penalty.threshold else inf
