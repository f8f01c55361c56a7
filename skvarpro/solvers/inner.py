"""Solving on the working set, by whichever method is cheaper."""

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.least_squares import NO_INDICES
from skvarpro.core.problem import Problem
from skvarpro.solvers.active_set import ActiveSet
from skvarpro.solvers.descent import Descent
from skvarpro.solvers.qr import solve_by_qr

# In the nanoseconds of `skvarpro.core.linalg`: an exact solve this cheap is always taken.
_CHEAP = 500_000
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
        self.exact = ActiveSet()
        self.descent = Descent(linear_solver)
        self.cost = 1.0
        self._prefers_exact = linear_solver == "cholesky"
        self.was_exact = True
        self._tightening = 1.0
        self._admit(problem)

    def _admit(self, problem: Problem) -> None:
        """Expel the excluded terms of a warm start, and add the free ones for good."""
        terms, free = self.working_set.terms, problem.penalty.free_terms
        if terms.size or free.size:
            self.change(np.isfinite(problem.penalty.weights[terms]), np.setdiff1d(free, terms))

    def change(self, keep: Array, new: Array) -> None:
        """Keep the terms where `keep` is true, and append `new`."""
        if new.size == 0 and keep.all():
            return
        old = self.coef
        self.working_set, kept = self.working_set.changed(keep, new)
        self.coef = self.working_set.zeros()
        self.coef[..., : kept.size] = old[..., kept]
        self.exact.reindex(kept, old.shape[-1])

    def solve(self, lam: float, tol: float) -> bool:
        """Minimise on the working set; return whether the method has done all it can."""
        working_set, coef = self.working_set, self.coef
        if not coef.size:
            return True
        self.cost = budget = self.exact.cost(working_set, coef)
        if self.linear_solver in ("woodbury", "cg"):
            budget = np.inf
        self.was_exact = True
        if budget == np.inf or (budget > _CHEAP and not self._prefers_exact):
            sweep_cost = working_set.data.product_cost + _SWEEP_OVERHEAD
            target, sweeps = tol * self._tightening / 2, budget / sweep_cost
            if self.descent.expected_sweeps(target) < sweeps:
                self.exact.forget()
                finished, spent = self.descent.run(working_set, coef, lam, target, sweeps)
                if finished or budget == np.inf:
                    self.cost, self.was_exact = spent * sweep_cost, False
                    return finished
        return self.exact.solve(working_set, coef, lam, tol)

    def escalate(self, lam: float) -> tuple[bool, Array | None]:
        """Try harder after a solve whose gap stayed open.

        Return whether the next solve will be better, and a dual point if one came of this.
        """
        if not self.was_exact and self._tightening > 1e-6:
            self._prefers_exact = True
            self._tightening /= 100
            return True, None
        if not self.working_set.data.columns.fits_densely:
            return False, None
        self.exact.forget()
        return False, solve_by_qr(self.working_set, self.coef, lam)
