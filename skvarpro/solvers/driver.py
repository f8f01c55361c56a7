"""The one loop that owns stopping: algorithms only yield better and better certified points."""

from collections.abc import Callable, Iterable
from math import inf
from typing import Any, NamedTuple, Protocol, Self, TypeVar

from skvarpro._checks import check_count, check_number, check_option
from skvarpro.core.systems import LINEAR_SOLVERS

SOLVERS = ("auto", "lbfgs")


class Settings(NamedTuple):
    """How to solve, and when to stop."""

    tol: float = 1e-6
    max_iter: int = 1000
    solver: str = "auto"
    linear_solver: str = "auto"

    @classmethod
    def checked(
        cls, tol: Any, max_iter: Any, solver: Any = "auto", linear_solver: Any = "auto"
    ) -> Self:
        """Validate a user's values."""
        return cls(
            check_number(tol, "tol"),
            check_count(max_iter, "max_iter"),
            check_option(solver, "solver", SOLVERS),
            check_option(linear_solver, "linear_solver", LINEAR_SOLVERS),
        )


class Outcome(NamedTuple):
    """How good a solution is."""

    objective: float
    gap: float
    n_iter: int
    converged: bool

    @property
    def relative_gap(self) -> float:
        """The gap over the objective."""
        return self.gap / self.objective if self.objective else inf


class Certified(Protocol):
    """A point with a bound on how far its objective is above the minimum."""

    @property
    def objective(self) -> float: ...

    @property
    def gap(self) -> float: ...

    def meets(self, tol: float) -> bool:
        """Whether the gap is within `tol` times the objective, or within rounding."""


_Point = TypeVar("_Point", bound=Certified)


def converge(
    iterates: Iterable[tuple[_Point, int]],
    settings: Settings,
    unit: float = 1.0,
    last_resort: Callable[[], _Point] | None = None,
) -> tuple[_Point, Outcome]:
    """Take points, each with its iteration count, until one is good enough or none is left.

    The outcome is measured in `unit`. If it is a failure, `last_resort` gives the point.
    """
    for point, n_iter in iterates:
        if point.meets(settings.tol):
            return point, Outcome(point.objective / unit, point.gap / unit, n_iter, True)
        if n_iter >= settings.max_iter:
            break
    point = point if last_resort is None else last_resort()
    return point, Outcome(
        point.objective / unit, point.gap / unit, n_iter, point.meets(settings.tol)
    )
