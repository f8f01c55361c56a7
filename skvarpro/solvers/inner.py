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
_CHEAP = 2_000_000
_SWEEP_OVERHEAD = 30_000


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
        self.cost = 1.0  # of the last solve, for one `lam`
        self.was_exact = True
        self._tightening = 1.0
        self._lams = (np.inf, np.inf)
        self._previous: Array | None = None

        terms, free = self.working_set.terms, problem.penalty.free_terms
        if terms.size or free.size:  # expel excluded terms, and add the free ones for good
            self.change(np.isfinite(problem.penalty.weights[terms]), np.setdiff1d(free, terms))

    def change(self, keep: Array | None, new: Array) -> None:
        """Keep the terms where `keep` is true, and append `new`."""
        if not new.size and (keep is None or keep.all()):
            return
        self.working_set, kept = self.working_set.changed(keep, new)
        self.coef = self._moved(self.coef, kept)
        self.exact.reindex(kept)
        if self._previous is not None:
            self._previous = self._moved(self._previous, kept)

    def _moved(self, old: Array, kept: Array) -> Array:
        coef = self.working_set.zeros()
        if kept.size:
            coef[..., : kept.size] = old.take(kept, axis=-1)
        return coef

    def restart_at(self, coef: Array) -> None:
        """Go back to earlier coefficients on the same working set."""
        self.coef = coef.copy()
        self.exact.forget()

    def solve(self, lams: Array, tol: float) -> tuple[Array, bool]:
        """Return the minimiser for each of `lams`, and whether no more can be done on the first."""
        if not self.coef.size:
            return np.empty((lams.size, *self.coef.shape)), True
        coefs, finished = self._advance(lams, tol)
        if len(coefs) == lams.size:
            return coefs, finished
        parts, done = [coefs], len(coefs)
        while done < lams.size:
            parts.append(self._advance(lams[done:], tol)[0])
            done += len(parts[-1])
        return np.concatenate(parts), finished

    def _advance(self, lams: Array, tol: float) -> tuple[Array, bool]:
        """Solve for the first of `lams`, or for more of them."""
        working_set, coef, lam = self.working_set, self.coef, lams.item(0)
        setup, self.cost = np.inf, np.inf
        if self.linear_solver != "cg":
            setup, self.cost = self.exact.costs(working_set, coef)
        budget = setup / lams.size + self.cost
        may_descend = self.linear_solver == "auto" and self._tightening == 1
        if budget == np.inf or (budget > P("cheap", _CHEAP) and may_descend):
            sweep_cost = working_set.data.product_cost + _SWEEP_OVERHEAD
            target, sweeps = tol * self._tightening / 2, budget / sweep_cost
            if self.descent.expected_sweeps(target) < sweeps:
                self._predict(lam)
                finished, spent = self.descent.run(working_set, coef, lam, target, sweeps)
                if finished or budget == np.inf:
                    self.cost, self.was_exact = spent * sweep_cost, False
                    return coef[None].copy(), finished
        if isinstance(self.exact, Newton):
            self._predict(lam)
        self.was_exact = True
        coefs, finished = self.exact.solve(working_set, coef, lams, tol)
        if 1 < len(coefs) == lams.size and isinstance(self.exact, Newton):
            self._lams, self._previous = (lams.item(-2), lams.item(-1)), coefs[-2]
        return coefs, finished

    def _predict(self, lam: float) -> None:
        """On first meeting a new `lam`, extend the line through the last two solutions."""
        self.exact.forget()
        (before, last), previous = self._lams, self._previous
        if lam == last:
            return
        self._lams, self._previous = (last, lam), self.coef.copy()
        if previous is not None and 0 < last - lam < 2 * (before - last) < np.inf:
            penalty = self.working_set.penalty
            step = (self.coef - previous) * ((last - lam) / (before - last))
            # A term that would pass through zero, or has reached it, is left as it is.
            step *= penalty.spread(penalty.norms(2 * self.coef + step) > penalty.norms(step))
            self.coef += np.maximum(step, -self.coef) if penalty.positive else step

    def escalate(self, lam: float) -> tuple[bool, Array | None]:
        """Try harder after a solve whose gap stayed open.

        Return whether the next solve will be better, and a dual point if one came of this.
        """
        working_set = self.working_set
        if not self.was_exact and self._tightening > 1e-6:
            self._tightening /= 100
            refit_free_columns(working_set, self.coef)
            return True, None
        if working_set.penalty.is_separable and working_set.data.columns.fits_densely:
            return False, solve_by_qr(working_set, self.coef, lam)
        refit_free_columns(working_set, self.coef)
        return False, None
