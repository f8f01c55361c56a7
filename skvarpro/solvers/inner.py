"""Solving on the working set, by whichever method is cheaper."""

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.least_squares import NO_INDICES
from skvarpro.core.problem import Problem
from skvarpro.solvers.active_set import ActiveSet
from skvarpro.solvers.descent import Descent
from skvarpro.solvers.newton import Newton
from skvarpro.solvers.qr import refit_free_columns, solve_by_qr
from skvarpro.solvers.selection import P

# In the nanoseconds of `skvarpro.core.linalg`: an exact solve this cheap is always taken.
_CHEAP = 500_000
_SWEEP_OVERHEAD = 80_000


class InnerSolver:
    """Holds the working set and the coefficients on it.

    Descent is cheap on well-conditioned problems, and an exact method on the others. Descent
    runs only while its rate promises to finish for less than the exact method would cost.
    """

    def __init__(
        self, problem: Problem, terms: Array | None, coef: Array | None, linear_solver: str
    ) -> None:
        self.working_set = problem.restrict(NO_INDICES if terms is None else terms)
        self.coef = self.working_set.zeros() if coef is None else np.array(coef, order="C")
        self.linear_solver = linear_solver
        is_exact = problem.penalty.is_separable and linear_solver != "woodbury"
        self.exact = ActiveSet() if is_exact else Newton(linear_solver)
        self.descent = Descent()
        self.cost = 1.0
        self._prefers_exact = linear_solver != "auto"
        self.was_exact = True
        self._tightening = 1.0
        self._lams = (np.inf, np.inf)
        self._previous: Array | None = None
        self._admit(problem)

    def _admit(self, problem: Problem) -> None:
        """Expel the excluded terms of a warm start, and add the free ones for good."""
        terms, free = self.working_set.terms, problem.penalty.free_terms
        if terms.size or free.size:
            self.change(np.isfinite(problem.penalty.weights[terms]), np.setdiff1d(free, terms))

    def change(self, keep: Array | None, new: Array) -> None:
        """Keep the terms where `keep` is true, and append `new`."""
        if new.size == 0 and (keep is None or keep.all()):
            return
        old = self.coef
        self.working_set, kept = self.working_set.changed(keep, new)
        self.coef = self.working_set.zeros()
        if old.size:
            self.coef[..., : kept.size] = old.take(kept, axis=-1)
            self.exact.reindex(kept, old.shape[-1])
        if self._previous is not None:
            old, self._previous = self._previous, self.working_set.zeros()
            self._previous[..., : kept.size] = old[..., kept]

    def restart_at(self, coef: Array) -> None:
        """Go back to earlier coefficients on the same working set."""
        self.coef = coef.copy()
        self.exact.forget()

    def solve(self, lam: float, tol: float) -> bool:
        """Minimise on the working set; return whether the method has done all it can."""
        working_set, coef = self.working_set, self.coef
        if not coef.size:
            return True
        budget = np.inf if self.linear_solver == "cg" else self.exact.cost(working_set, coef)
        self.cost = budget
        self.was_exact = True
        if budget == np.inf or (budget > P("cheap",2_000_000) and not self._prefers_exact):
            sweep_cost = working_set.data.product_cost + _SWEEP_OVERHEAD
            target, sweeps = tol * self._tightening / 2, budget / sweep_cost
            if self.descent.expected_sweeps(target) < sweeps:
                self._predict(lam)
                finished, spent = self.descent.run(working_set, coef, lam, target, sweeps)
                if finished or budget == np.inf:
                    self.cost, self.was_exact = spent * sweep_cost, False
                    return finished
        if isinstance(self.exact, Newton):
            self._predict(lam)
        return self.exact.solve(working_set, coef, lam, tol)

    def _predict(self, lam: float) -> None:
        """On first meeting a new `lam`, extend the line through the last two solutions."""
        self.exact.forget()
        if lam == self._lams[1]:
            return
        (before, last), previous = self._lams, self._previous
        self._lams, self._previous = (last, lam), self.coef.copy()
        if previous is not None and lam < last < before and last - lam < 2 * (before - last) < np.inf:
            guess = self.coef + (self.coef - previous) * ((last - lam) / (before - last))
            penalty = self.working_set.penalty
            # A term that would pass through zero, or has reached it, is left as it is.
            agrees = penalty.norms(guess + self.coef) > penalty.norms(guess - self.coef) * P('pred',1)
            np.copyto(self.coef, guess, where=penalty.spread(agrees))
            if penalty.positive:
                np.maximum(self.coef, 0, out=self.coef)

    def escalate(self, lam: float) -> tuple[bool, Array | None]:
        """Try harder after a solve whose gap stayed open.

        Return whether the next solve will be better, and a dual point if one came of this.
        """
        working_set = self.working_set
        exhausted = self.was_exact or self._tightening <= 1e-6
        if exhausted and working_set.penalty.is_separable and working_set.data.columns.fits_densely:
            return False, solve_by_qr(working_set, self.coef, lam)
        refit_free_columns(working_set, self.coef)
        if not exhausted:
            self._prefers_exact = True
            self._tightening /= 100
            return True, None
        return False, None
