"""A point of any model, with its certificate."""

from typing import NamedTuple, Self

from skvarpro._typing import Array

# The relative error of an objective and its bound, each a sum of many terms.
_ROUNDING = 1e-13


class Estimate(NamedTuple):
    """The `values` of coefficients on `columns`, which belong to the penalty's `terms`."""

    columns: Array
    values: Array
    terms: Array
    objective: float
    # An upper bound on the objective's distance from the optimum.
    gap: float
    # No gap below this can be told from rounding.
    floor: float = 0.0
    # What the intercept adds to that of least squares.
    shift: Array | float = 0.0
    loss: float = 0.0

    @classmethod
    def bounded(cls, support: tuple[Array, Array, Array], objective: float, bound: float) -> Self:
        """Describe the `support` of a batch of one, given a lower bound on the objective."""
        columns, values, terms = support
        gap = max(objective - max(bound, 0.0), 0.0)
        return cls(columns, values[0], terms, objective, gap)

    def meets(self, tol: float) -> bool:
        """Whether the gap is within `tol` times the objective, or within rounding."""
        return self.gap <= max(tol, _ROUNDING) * self.objective or self.gap <= self.floor
