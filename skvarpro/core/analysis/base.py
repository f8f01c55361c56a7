"""What the analysis problems share."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from scipy import sparse
from scipy.sparse.linalg import splu

from skvarpro._typing import Array


class Candidate(NamedTuple):
    """A solution, with a bound on how far its objective is above the minimum."""

    x: Any
    objective: float
    gap: float
    #: The gap that rounding alone can cause.
    floor: float

    def meets(self, tol: float) -> bool:
        return self.gap <= max(tol * self.objective, self.floor)


class InnerSolution(NamedTuple):
    """The minimiser of `F(Ax) + Σ c_g ‖z_g‖² / 2η_g`."""

    smooth: float  # F(Ax), if that is quadratic, and else 0
    squares: Array  # ‖z_g‖²
    certify: Callable[[], Candidate]


class SumOfNorms(Protocol):
    """A problem in the variational form `‖z‖ = min (η + ‖z‖² / η) / 2`."""

    @property
    def costs(self) -> Array:
        """The weights `c_g`."""

    @property
    def typical_norm(self) -> float:
        """A size that `‖z_g‖` may have."""

    def solve_inner(self, eta: Array) -> InnerSolution: ...


def factor_laplacian(matrix: Any) -> Callable[[Array], Array]:
    """Factor a sparse positive definite matrix; return a solver for vectors on the last axis."""
    options = {"SymmetricMode": True}
    factor = splu(sparse.csc_array(matrix), "MMD_AT_PLUS_A", 0, 1, 4, options)
    return lambda rhs: factor.solve(rhs.T).T
