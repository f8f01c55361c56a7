"""Following a path: several points on one working set and one model, certified in one pass."""

from math import log, prod
from typing import NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.estimate import Estimate
from skvarpro.core.logistic.loss import Evaluation
from skvarpro.solvers.logistic.newton import ProximalNewton

# A batch ends at this share of the last `lam`, or with this many scores.
_REACH, _MAX_SCORES = 0.62, 2**22
# Terms enter if their scores, times this, would make them active by its end. Where the support is
# near the number of samples, the residual shrinks along with `lam`, and all scores with it.
_TALL_MARGIN, _WIDE_MARGIN = 1.15, 1.0


class _Solved(NamedTuple):
    lam: float
    coef: Array
    intercepts: Array
    at: Evaluation
    dual: Array


class PathNewton(ProximalNewton):
    """The last solutions foretell the error of the model, so a point mostly takes one step."""

    _history: tuple[tuple[float, Evaluation], ...] = ()

    def _remember(self, lam: float) -> None:
        self._history = (*(pair for pair in self._history if pair[0] > lam), (lam, self.at))[-3:]

    def _foretell(self, lam: float, count: int) -> tuple[Array, Array]:
        """Extend the scores and residuals of the last `count` solutions, as polynomials."""
        history = self._history[-count:]
        nodes = [log(old / lam) for old, _ in history]
        weights = [prod(b / (b - a) for b in nodes if b != a) for a in nodes]
        scores, residuals = weights[0] * history[0][1].scores, weights[0] * history[0][1].residuals
        for weight, (_, at) in zip(weights[1:], history[1:], strict=True):
            scores += weight * at.scores
            residuals += weight * at.residuals
        return scores, residuals

    def run_ahead(self, last: float, lams: list[float]) -> list[Estimate]:
        """Return the leading points of `lams`, which follow `last`, that one attempt solves."""
        if self.lam != last:  # the last batch stopped at a point that needs more rounds
            return []
        self._remember(last)
        lams = [lam for lam in lams[: _MAX_SCORES // self.dual.size] if last > lam > _REACH * last]
        if len(set(lams)) < max(len(lams), 2):
            return []
        is_tall = self.dual.size > 10 * self.coef.size
        if is_tall:  # a term that is missed costs a second model, so the set may double
            self.selector.least = max(self.selector.least, self.terms.size)
        scores = self.scores * (_TALL_MARGIN if is_tall else _WIDE_MARGIN)
        self._change(*self.selector.choose(self, self.coef, scores, lams[-1], False)[:2])
        if not self.coef.size:
            return []
        (before, _), middle = self._history[-2:][0], lams[len(lams) // 2]
        is_smooth = 1.005 < before / last < 1.3
        center = self.loss(self._foretell(middle, 2)[0]) if is_smooth else self.at
        self.model, solved = self._model(center, len(lams)), []
        for lam in lams:
            self.decrease = 0.0
            self._descend(lam, self.tol, False, self._foretell(lam, 3) if is_smooth else None)
            self._remember(lam)
            solved.append(_Solved(lam, self.coef, self.intercepts, self.at, self.dual))

        estimates = []
        scores = self.problem.penalty.scores(self.correlate(np.array([s.dual for s in solved])))
        for (lam, self.coef, self.intercepts, self.at, self.dual), self.scores in zip(
            solved, scores, strict=True
        ):
            if not (estimate := self._certify(lam)).meets(self.tol):
                self.model, self._history = (
                    None,
                    tuple((s.lam, s.at) for s in solved if s.lam > lam),
                )
                break
            estimates.append(estimate)
        return estimates
