"""Newton steps on a working set.

The residual of a step's least-squares problem is the dual point. It meets the optimality conditions
of the working set exactly, so the gap falls with the fourth power of the step, not with its square.
"""

from collections.abc import Iterator
from math import inf

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.estimate import Estimate
from skvarpro.core.least_squares import NO_INDICES
from skvarpro.core.linalg import EPS, dot
from skvarpro.core.logistic.curvature import Curvature
from skvarpro.core.logistic.loss import Evaluation, LogLoss
from skvarpro.core.logistic.slots import Slots
from skvarpro.core.problem import Problem
from skvarpro.solvers.descent import Descent
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.logistic.model import Model, make_model
from skvarpro.solvers.selection import Selector

# A model is kept if the relative gap that it left was below this, and is falling fast.
_STALE = 2e-4
# The share of the tolerance that an iterative solve of a model may use.
_INNER_SHARE = 0.6
# The relative decrease after which a round stops, if more terms are likely to enter.
_ROUGH = 0.05
# Each change of the working set costs a new model, so terms enter this much ahead of their time.
_FORESIGHT = 1.3
_STEPS_PER_ROUND = 30
# Rounds that may pass without lowering the objective or the gap.
_PATIENCE = 5


class ProximalNewton:
    """Rounds of growing the working set, stepping on it and certifying."""

    def __init__(self, loss: LogLoss, problem: Problem, settings: Settings) -> None:
        problem.refuse_free_bounds()
        self.loss, self.problem, self.settings = loss, problem, settings
        self.selector, self.descent = Selector(problem), Descent()
        self.tol, self.lam = max(settings.tol, EPS), inf  # `lam` is that of the last certificate
        self.terms, self.slots = NO_INDICES, Slots.empty(loss.design, loss.n_rows)
        self.coef, self.intercepts = np.empty(0), loss.null_intercepts()
        self.penalty = problem.penalty.restrict(self.terms)
        self.model: Model | None = None
        self.at = loss(self.intercepts[:, None] * loss.roots)
        self.dual, self.is_cold = self.at.residuals, True
        self.scores = problem.penalty.scores(problem.data.correlation.T.ravel())
        self._change(None, problem.penalty.free_terms)
        # Classes that unpenalised columns separate have no minimum, so the loss stops here.
        self.floor = EPS * loss.design.n_samples

    def start_at(self, start: Array, intercepts: Array | None = None) -> None:
        """Move to these coefficients, unless they fit worse than none.

        The `intercepts` are those for uncentred columns.
        """
        penalty, design = self.problem.penalty, self.loss.design
        start = (np.maximum(start, 0) if penalty.positive else start).T.ravel()
        terms, values = penalty.split(start)
        is_new = (penalty.weights[terms] > 0) & (penalty.weights[terms] < inf)
        free = start[self.slots.numbers]
        self._change(None, terms[is_new])
        coef = np.concatenate((free, values[penalty.restrict(terms).spread(is_new)]))
        if not coef.size:
            return
        if intercepts is None:
            intercepts = self.intercepts
        else:
            features = self.slots.features
            means = design.means[features] / (design.scales[features] if design.standardize else 1)
            intercepts = intercepts + self.slots.spread(coef) @ means
        at = self.loss(self.slots.predict(coef) + intercepts[:, None] * design.roots)
        if at.value < self.at.value:
            self.coef, self.intercepts, self.at, self.is_cold = coef, intercepts, at, False
            self.scores = penalty.scores(self.correlate(design.centered(at.residuals)))

    def _change(self, keep: Array | None, new: Array) -> None:
        if not new.size:  # pruning alone is not worth a new model
            return
        terms, kept = self.terms, np.arange(self.coef.size)
        if keep is not None:
            terms, kept = terms[keep], self.penalty.spread(keep).nonzero()[0]
        self.terms = np.concatenate((terms, new))
        self.slots = self.slots.changed(kept, self.problem.penalty.columns(new))
        self.penalty, self.model = self.problem.penalty.restrict(self.terms), None
        self.coef = np.concatenate((self.coef[kept], np.zeros(self.slots.numbers.size - kept.size)))

    def iterates(self, strength: float) -> Iterator[Estimate]:
        """Yield a certified point after each round, while they improve."""
        selector, is_cold, self.is_cold = self.selector, self.is_cold, False
        best_objective, best_gap, idle, tol = inf, inf, 0, self.tol
        self.decrease = float(is_cold) if self.model or is_cold else _ROUGH
        while idle < _PATIENCE:
            scores = self.scores
            if not is_cold and selector.sees_violators(self.terms, scores, strength):
                scores = _FORESIGHT * scores
            keep, new, lam = selector.choose(self, self.coef, scores, strength, is_cold)
            self._change(keep, new)
            if self.coef.size:
                may_grow = is_cold and 20 * new.size > self.terms.size and not selector.holds_all
                self._descend(lam, tol, may_grow)
                self.scores = self.problem.penalty.scores(self.correlate(self.dual))
            estimate = self._certify(strength)
            yield estimate
            objective, gap = estimate.objective, estimate.gap
            progressed = objective < best_objective * (1 - 1e-12) or gap < 0.9 * best_gap
            idle = 0 if progressed or lam > strength else idle + 1
            best_objective, best_gap = min(objective, best_objective), min(gap, best_gap)
            selector.record(strength, objective)
            if not selector.sees_violators(self.terms, self.scores, strength):
                tol = max(tol / 10, EPS)

    def _model(self, at: Evaluation, n_uses: int = 1) -> Model:
        curvature = Curvature(self.loss, at)
        return make_model(curvature, self.slots, self.penalty, self.settings, self.descent, n_uses)

    def _descend(
        self, lam: float, tol: float, is_rough: bool, guess: tuple[Array, Array] | None = None
    ) -> None:
        """Step until the gap on the working set should be within `tol`.

        The first step may take its gradient from a `guess` of scores and their residuals.
        """
        excess = inf
        for _ in range(_STEPS_PER_ROUND):
            # After a long step the next is not the last, and accuracy would be wasted on it.
            accuracy = 0.1 * self.decrease**1.5 if self.decrease > 1e-3 else 0.0
            accuracy = max(accuracy, _INNER_SHARE * tol, 1e-3 * is_rough)
            model = self.model = self.model or self._model(self.at)
            residuals = self.at.residuals
            if guess is not None:
                residuals = guess[1] + model.curvature.times(guess[0] - self.at.scores)
            objective = self._step(model, residuals, lam, accuracy)
            # The dual point's distance from the gradient is the gap, and what a step would gain.
            distance = (self.dual - self.at.residuals) / model.curvature.factors
            previous, excess = excess, dot(distance, distance) / (2 * objective + 1e-300)
            share = 0.8 if model.is_exact else 1 - _INNER_SHARE
            if excess <= share * tol and (model.is_exact or accuracy <= tol):
                return
            if excess > max(min(_STALE, previous / 8), 100 * EPS**2):
                self.model = None
            if (is_rough and self.decrease < _ROUGH) or self.at.value <= self.floor:
                return
            self.decrease, guess = min(self.decrease, max(excess, accuracy) ** 0.5), None

    def _step(self, model: Model, residuals: Array, lam: float, accuracy: float) -> float:
        """Search toward the model's minimiser, and return the objective before the step."""
        at, penalty = self.at, lam * float(self.penalty.value(self.coef))
        objective, whitened = at.value + penalty, residuals / model.curvature.factors
        coef = model.minimize(at.scores, whitened, self.coef, lam, accuracy * objective)
        step, new_penalty = coef - self.coef, lam * float(self.penalty.value(coef))
        change = self.slots.predict(step)
        rest, shift = model.curvature.project(whitened - model.curvature.root(change))
        self.dual = model.curvature.root_transposed(rest)
        change += shift[:, None] * self.loss.roots
        slope, length = new_penalty - penalty - dot(at.residuals, change), 1.0
        self.decrease = abs(slope) / (objective + 1e-300)
        while length > 1e-15:
            trial = self.loss(at.scores + change)
            if trial.value + new_penalty <= objective * (1 + 1e-14) + 1e-3 * length * min(slope, 0):
                self.coef, self.at, self.intercepts = coef, trial, self.intercepts + length * shift
                break
            length, change, self.model = length / 3, change / 3, None
            coef = self.coef + length * step
            new_penalty = lam * float(self.penalty.value(coef))
        return objective

    def correlate(self, residuals: Array) -> Array:
        """Return the correlations of centred residuals with all coefficients' columns."""
        design, slots = self.loss.design, self.slots
        correlation = design.correlate(residuals)
        if design.has_large_means and slots.features.size:
            correlation[..., slots.features] = slots.columns.correlate(residuals)
        return correlation.swapaxes(-1, -2).reshape(*residuals.shape[:-2], -1)

    def _certify(self, lam: float) -> Estimate:
        penalty, loss, self.lam = self.problem.penalty, self.loss, lam
        objective = self.at.value + lam * float(self.penalty.value(self.coef))
        largest, limit = self.scores.item(self.scores.argmax()), penalty.threshold * lam
        bound = loss.dual(self.dual, limit / largest if largest > limit else 1.0)
        if penalty.threshold < 1 and largest > limit:  # with a ridge, it needs no scaling
            conjugate = penalty.conjugate(self.scores[None], np.array([lam])).item()
            bound = max(bound, loss.dual(self.dual, 1.0) - conjugate)
        gap = max(objective - max(bound, 0.0), 0.0)

        features, values = self.slots.features, self.slots.spread(self.coef)
        terms = self.terms[self.penalty.norms(self.coef) > 0]
        shift = self.intercepts - self.problem.data.offset
        if loss.n_rows == 1:
            values, shift = values[0], shift[0]
            if penalty.overlaps:
                features, positions = np.unique(features, return_inverse=True)
                values = np.bincount(positions, values)
        return Estimate(features, values, terms, objective, gap, self.floor, shift)
