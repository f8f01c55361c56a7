"""Solving on the working set, by whichever method is cheaper."""

from math import inf

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.least_squares import NO_INDICES
from skvarpro.core.problem import Problem
from skvarpro.solvers.active_set import ActiveSet
from skvarpro.solvers.descent import Descent
from skvarpro.solvers.extrapolation import Extrapolation
from skvarpro.solvers.newton import Newton
from skvarpro.solvers.qr import refit_free_columns, solve_by_qr

# In the nanoseconds of `skvarpro.core.linalg`: an exact solve this cheap is always taken.
CHEAP = 2_000_000
# On so few slots, a single fit goes on to this accuracy whatever `tol` is.
_TINY, _POLISH = 64, 1e-10


class InnerSolver:
    """Holds the working set and the coefficients on it.

    Descent is cheap on well-conditioned problems, and an exact method on the others. Descent
    runs only while its rate promises to finish for less than the exact method would cost.
    """

    def __init__(
        self,
        problem: Problem,
        terms: Array | None,
        coef: Array | None,
        linear_solver: str,
        tol: float,
    ) -> None:
        self.working_set = problem.restrict(NO_INDICES if terms is None else terms)
        self.coef = self.working_set.zeros() if coef is None else np.array(coef, order="C")
        self.linear_solver, self.tol = linear_solver, tol
        in_one_step = problem.penalty.is_separable and linear_solver != "woodbury"
        self.exact = ActiveSet(linear_solver) if in_one_step else Newton(linear_solver)
        self.descent, self.extrapolation = Descent(), Extrapolation()
        self.cost = 1.0  # of the last solve, for one `lam`
        self.was_exact = True
        self.reached = 1.0  # the relative gap, if it is known
        self._tightening = 1.0

        terms, free = self.working_set.terms, problem.penalty.free_terms
        if terms.size or free.size:  # expel excluded terms, and add the free ones for good
            new = np.setdiff1d(free, terms) if free.size else free
            self.change(np.isfinite(problem.penalty.weights[terms]), new)

    def change(self, keep: Array | None, new: Array) -> None:
        """Keep the terms where `keep` is true, and append `new`."""
        if not new.size and (keep is None or keep.all()):
            return
        self.working_set, kept = self.working_set.changed(keep, new)
        self.coef = self._moved(self.coef, kept)
        self.exact.reindex(kept)
        if self.extrapolation.previous is not None:
            self.extrapolation.previous = self._moved(self.extrapolation.previous, kept)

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
        working_set, coef = self.working_set, self.coef
        data, penalty = working_set.data, working_set.penalty
        is_least_squares = penalty.free_terms.size == penalty.weights.size and not penalty.positive
        if is_least_squares and data.size >= data.whole.design.n_samples:
            refit_free_columns(working_set, coef)  # of the many solutions, the shortest
            return coef[None].copy(), True
        if data.size <= _TINY and lams.size == 1 and tol < 1e-4:
            tol = min(tol, _POLISH)

        setup, self.cost = inf, inf
        if self.linear_solver != "cg":
            setup, self.cost = self.exact.costs(working_set, coef)
        budget = setup / lams.size + self.cost
        if budget == inf or self._may_descend(budget):
            coefs = self._descend(lams, 0.9 * tol * self._tightening, budget)
            self.was_exact = False
            if len(coefs) or budget == inf:
                return (coefs, True) if len(coefs) else (coef[None].copy(), False)

        self.was_exact = True
        if isinstance(self.exact, Newton):
            self.extrapolation.advance(penalty, coef, lams.item(0))
        # This close, finishing costs less than starting again in the next round.
        tol = min(tol, self.tol) if tol < 0.01 else tol
        return self.exact.solve(working_set, coef, lams, tol), True

    def _may_descend(self, budget: float) -> bool:
        if self.linear_solver != "auto" or self._tightening < 1:
            return False
        # Compiled sweeps beat even a small Newton step, except that they leave free columns
        # short of orthogonal to the residual, which costs a pass to mend.
        has_free = self.working_set.penalty.free_terms.size > 0
        return budget > CHEAP or (isinstance(self.exact, Newton) and not has_free)

    def _descend(self, lams: Array, tol: float, budget: float) -> Array:
        """Return the solutions for those leading `lams` that descent finds within `budget` each."""
        working_set, data = self.working_set, self.working_set.data
        expected = self.descent.expected_sweeps(tol, self.reached)
        data.form_gram_for(expected * lams.size)
        sweep_cost = data.sweep_cost
        if expected * sweep_cost > budget:
            return np.empty(0)
        self.exact.forget()
        self.extrapolation.advance(working_set.penalty, self.coef, lams.item(0))
        coefs, sweeps = self.descent.run(working_set, self.coef, lams, tol, budget / sweep_cost)
        self.extrapolation.catch_up(lams, coefs)
        if len(coefs):
            self.cost = sweeps * sweep_cost
        return coefs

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
