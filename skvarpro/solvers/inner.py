"""Solving on the working set, by whichever method is cheaper."""

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.least_squares import NO_INDICES
from skvarpro.core.problem import Problem
from skvarpro.solvers.active_set import ActiveSet
from skvarpro.solvers.descent import Descent
from skvarpro.solvers.newton import Newton
from skvarpro.solvers.qr import refit_free_columns, solve_by_qr

# In the nanoseconds of `skvarpro.core.linalg`: an exact solve this cheap is always taken.
_CHEAP = 2_000_000
# On so few slots, a single fit goes on to this accuracy whatever `tol` is.
_TINY, _POLISH = 64, 1e-10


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
        data, is_newton = working_set.data, isinstance(self.exact, Newton)
        if working_set.penalty.free_terms.size == working_set.terms.size and (
            data.size >= data.whole.design.n_samples and not working_set.penalty.positive
        ):  # of the many least-squares solutions, take the shortest
            refit_free_columns(working_set, coef)
            return coef[None].copy(), True
        setup, self.cost = np.inf, np.inf
        if self.linear_solver != "cg":
            setup, self.cost = self.exact.costs(working_set, coef)
        budget = setup / lams.size + self.cost
        if data.size <= _TINY and lams.size == 1 and tol < 1e-4:
            tol = min(tol, _POLISH)
        # Descent leaves free columns short of orthogonal to the residual, which costs a pass.
        is_cheap = budget < _CHEAP and (not is_newton or working_set.penalty.free_terms.size)
        if budget == np.inf or not (
            is_cheap or self.linear_solver != "auto" or self._tightening < 1
        ):
            target = tol * self._tightening / 2
            expected = self.descent.expected_sweeps(target)
            data.form_gram_for(expected * lams.size)
            if budget == np.inf or expected * data.sweep_cost < budget:
                self._predict(lam)
                coefs, sweeps = self.descent.run(
                    working_set, coef, lams, target, budget / data.sweep_cost
                )
                if len(coefs) or budget == np.inf:
                    self.cost, self.was_exact = sweeps * data.sweep_cost, False
                    self._remember(lams, coefs)
                    return (coefs, True) if len(coefs) else (coef[None].copy(), False)
        if is_newton:
            self._predict(lam)
        self.was_exact = True
        return self.exact.solve(working_set, coef, lams, tol)

    def _remember(self, lams: Array, coefs: Array) -> None:
        """Record for `_predict` how far a descent through several `lams` has come."""
        reached = min(len(coefs), lams.size - 1)
        if reached:
            self._lams = lams.item(reached - 1), lams.item(reached)
            self._previous = coefs[reached - 1]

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
