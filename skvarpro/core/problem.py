"""A penalised least-squares problem, and its restriction to a working set of terms."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.least_squares import NO_INDICES, LeastSquares, Subproblem
from skvarpro.core.penalties import Penalty


@dataclass(frozen=True)
class Problem:
    """Minimise `½|y - Ax|² + lam Ω(x)`, for any `lam > 0`."""

    data: LeastSquares
    penalty: Penalty

    @lazy
    def sweep_memory(self) -> Any:
        """What the penalty has learnt of the design, shared by all working sets."""
        return self.penalty.sweep_memory()

    def restrict(self, terms: Array = NO_INDICES) -> "WorkingSet":
        """Return the problem in which only these terms may be non-zero."""
        data = Subproblem(self.data, NO_INDICES)
        if terms.size:
            data = data.changed(NO_INDICES, self.penalty.columns(terms))
        return WorkingSet(self, terms, data)

    def unpenalized(self) -> Self:
        """Return the problem that `lam = 0` stands for: all terms free, but the excluded."""
        weights = np.where(np.isinf(self.penalty.weights), np.inf, 0.0)
        return type(self)(self.data, self.penalty.reweighted(weights))

    def null(self) -> Self:
        """Return the problem that `lam = ∞` stands for: all terms excluded, but the free."""
        weights = np.where(self.penalty.weights == 0, 0.0, np.inf)
        return type(self)(self.data, self.penalty.reweighted(weights))

    def refuse_free_bounds(self) -> None:
        """Raise for a method that projects the free columns out, and so cannot bound them."""
        if self.penalty.positive and self.penalty.free_terms.size:
            raise ValueError(
                "positive=True needs alpha > 0 and every column penalised in this model, got"
                f" {self.penalty.columns(self.penalty.free_terms).size} unpenalised columns."
            )


class WorkingSet:
    """Some terms of a problem. Coefficients on it have one entry for each of their slots."""

    def __init__(self, problem: Problem, terms: Array, data: Subproblem) -> None:
        self.problem, self.terms, self.data = problem, terms, data
        self.penalty = problem.penalty.restrict(terms)

    def changed(self, keep: Array | None, new: Array) -> tuple[Self, Array]:
        """Keep the terms where `keep` is true and append `new`; return the kept slots too."""
        if keep is None:
            terms, kept = self.terms, np.arange(self.data.size)
        else:
            terms, kept = self.terms[keep], self.penalty.spread(keep).nonzero()[0]
        data = self.data.changed(kept, self.problem.penalty.columns(new))
        return type(self)(self.problem, np.concatenate((terms, new)), data), kept

    @property
    def free_slots(self) -> Array:
        """The slots that are not penalised."""
        return self.penalty.columns(self.penalty.free_terms)

    @lazy
    def sweep_arguments(self) -> tuple[Any, ...] | None:
        """The penalty's arguments of the sweep kernels, or None if it cannot be swept."""
        return self.penalty.sweep_arguments(self.data, self.terms, self.problem.sweep_memory)

    def zeros(self) -> Array:
        """Return zero coefficients."""
        return np.zeros((*self.problem.data.offset.shape, self.data.size))

    def support(self, coefs: Array) -> tuple[Array, Array, Array]:
        """Return the distinct columns that any of `coefs` uses, their values, and their terms."""
        norms = self.penalty.norms(coefs)
        active = (norms[0] if len(norms) == 1 else norms.max(axis=0)).nonzero()[0]
        slots = self.penalty.columns(active)
        columns, values = self.data.indices[slots], coefs.take(slots, axis=-1)
        if self.problem.penalty.overlaps:
            columns = np.unique(columns)
            values = self.data.scatter(coefs).take(columns, axis=-1)
        return columns, values, self.terms[active]

    def objective(self, coef: Array, lam: float, squared_error: float) -> float:
        """Return the objective of `coef`, given its squared error."""
        return squared_error / 2 + lam * float(self.penalty.value(coef))
