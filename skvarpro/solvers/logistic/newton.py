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
from skvarpro.core.logistic.loss import LogLoss
from skvarpro.core.logistic.slots import Slots
from skvarpro.core.problem import Problem
from skvarpro.solvers.descent import Descent
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.logistic.model import Model, make_model
from skvarpro.solvers.selection import Selector

# A model serves until the scores have moved this far.
_DRIFT = 0.2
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
        best_objective, best_gap, idle, tol = inf, inf, 0, max(self.settings.tol, EPS)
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
            estimate = self._certify(strength)
            yield estimate
            objective, gap = estimate.objective, estimate.gap
            progressed = objective < best_objective * (1 - 1e-12) or gap < 0.9 * best_gap
            idle = 0 if progressed or lam > strength else idle + 1
            best_objective, best_gap = min(objective, best_objective), min(gap, best_gap)
            selector.record(strength, objective)
            if not selector.sees_violators(self.terms, self.scores, strength):
                tol = max(tol / 10, EPS)

    def _descend(self, lam: float, tol: float, is_rough: bool) -> None:
        """Step until the gap on the working set should be within `tol`."""
        for count in range(_STEPS_PER_ROUND):
            # After a long step the next is not the last, and accuracy would be wasted on it.
            accuracy = 0.1 * self.decrease**1.5 if self.decrease > 1e-3 else 0.0
            accuracy = max(accuracy, 0.7 * tol, 1e-3 * is_rough)
            model = self.model
            if model is None or (drift := model.drift(self.at.scores)) > _DRIFT / (1 + count / 3):
                model = self.model = make_model(
                    self.loss, self.at, self.slots, self.penalty, self.settings, self.descent
                )
                drift = 0.0
            self._step(model, lam, accuracy)
            expected = self.decrease * (self.decrease + drift**2 / 3)
            if expected <= tol and (model.is_exact or accuracy <= tol):
                return
            if (is_rough and self.decrease < _ROUGH) or self.at.value <= self.floor:
                return

    def _step(self, model: Model, lam: float, accuracy: float) -> None:
        """Search toward the model's minimiser."""
        at, penalty = self.at, lam * float(self.penalty.value(self.coef))
        objective = at.value + penalty
        coef = model.minimize(at, self.coef, lam, accuracy * objective)
        step, new_penalty = coef - self.coef, lam * float(self.penalty.value(coef))
        change = self.slots.predict(step)
        shift, self.dual = model.complete(at, change)
        change += shift[:, None] * self.loss.roots
        slope, length = new_penalty - penalty - dot(at.residuals, change), 1.0
        self.decrease = abs(slope) / (objective + 1e-300)
        while length > 1e-15:
            trial = self.loss(at.scores + change)
            if trial.value + new_penalty <= objective * (1 + 1e-14) + 1e-3 * length * min(slope, 0):
                self.coef, self.at, self.intercepts = coef, trial, self.intercepts + length * shift
                return
            length, change, self.model = length / 3, change / 3, None
            coef = self.coef + length * step
            new_penalty = lam * float(self.penalty.value(coef))

    def correlate(self, residuals: Array) -> Array:
        """Return the correlations of centred residuals with all coefficients' columns."""
        design, slots = self.loss.design, self.slots
        residuals = residuals[0] if slots.n_rows == 1 else residuals
        correlation = design.correlate(residuals)
        if design.has_large_means and slots.features.size:
            correlation[..., slots.features] = slots.columns.correlate(residuals)
        return correlation.T.ravel()

    def _certify(self, lam: float) -> Estimate:
        penalty, loss = self.problem.penalty, self.loss
        objective = self.at.value + lam * float(self.penalty.value(self.coef))
        if self.coef.size:
            self.scores = penalty.scores(self.correlate(self.dual))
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
