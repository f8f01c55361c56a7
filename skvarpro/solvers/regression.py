"""All that fits, paths and cross-validation know of a model: its problem, for any `alpha`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

from skvarpro._typing import Array
from skvarpro.core.least_squares import NO_INDICES, LeastSquares
from skvarpro.core.linalg import matmul
from skvarpro.solvers.driver import Outcome, Settings

# A larger `alpha` could overflow, and changes nothing for data whose squares are finite.
HUGE_ALPHA = 1e295


class Solutions(NamedTuple):
    """The solutions for `alphas[points]`, in the user's units, along the first axis.

    Coefficients have the `values` on `columns`, and are zero elsewhere.
    """

    points: slice
    columns: Array
    values: Array
    intercepts: Array
    outcomes: list[Outcome]
    # The terms of the penalty that any of them uses.
    active_terms: Array = NO_INDICES
    # The last of them as its method certified it, for what else an estimator reports.
    last: Any = None


class Regression(ABC):
    """A model's problem on some data. A single fit is a path of one point."""

    # That of the coefficients, whose last axis is the features.
    shape: tuple[int, ...]

    @abstractmethod
    def alpha_max(self) -> float:
        """Return the smallest `alpha` at which the penalty is zero."""

    @abstractmethod
    def solve(
        self, alphas: Array, settings: Settings, start: Array | None = None
    ) -> Iterator[Solutions]:
        """Solve for the decreasing `alphas`, from the coefficients `start`, through `converge`."""


class DesignRegression(Regression):
    """A problem on one design, which is centred, weighted and scaled behind the user's back."""

    def __init__(self, data: LeastSquares) -> None:
        self.data, self.shape = data, data.correlation.shape

    def _on_design(self, coef: Array | None) -> Array | None:
        """Return the user's coefficients as those of the design."""
        design = self.data.design
        return coef * design.scales if design.standardize and coef is not None else coef

    def _solutions(
        self,
        first: int,
        outcomes: list[Outcome],
        columns: Array,
        values: Array,
        active_terms: Array = NO_INDICES,
    ) -> Solutions:
        """Return the points from `first` on, given on columns that the design has taken."""
        design = self.data.design
        if design.standardize:
            values = values / design.scales[columns]
        intercepts = self.data.offset - matmul(values, design.means[columns, None])[..., 0]
        points = slice(first, first + len(outcomes))
        return Solutions(points, columns, values, intercepts, outcomes, active_terms)
