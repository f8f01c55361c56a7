"""What the trace norm's solver needs of its data.

It writes `W = VU`, with a row of `W` for each task, and `U = diag(√sizes) modes` for orthonormal
`modes`. Given `U`, task `t` is a ridge regression, with `K_t = lam I + A_t UᵀU A_tᵀ`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.linalg import MAX_FACTOR_SIZE

# The largest condition number that counts as good.
WELL_CONDITIONED = 100


class TaskSystem(NamedTuple):
    """The ridge regressions at one `U`: the rows `ξ_t = A_tᵀK_t⁻¹y_t` of `Ξ`, and `V = ΞUᵀ`."""

    loadings: Array
    xi: Array
    squared_error: float
    # Multiplies each task's vector by its `M_t = A_tᵀK_t⁻¹A_t`.
    curve: Callable[[Array], Array]


class Curvature(Protocol):
    """A cheap model of the bilevel function around one `U`."""

    # Whether `changes` gives the best sizes, rather than a guess.
    is_exact: bool

    def changes(self, modes: Array, sizes: Array, speeds: Array) -> Array:
        """Return how these sizes should change, given the norm of `Ξ` along each mode."""

    def preconditioner(self, pulls: Array) -> Callable[[Array], Array]:
        """Return an approximate inverse of the Hessian in `U`, given `Ξ` along the modes."""


class Tasks(ABC):
    """The data term `½ Σ_t |y_t - A_t w_t|²`, centred, weighted and scaled."""

    n_samples: int
    # That of the user's coefficients.
    shape: tuple[int, int]
    # The rows `A_tᵀy_t`, the sum of `|y_t|²`, and the eigenvalues of the mean Gram matrix.
    correlation: Array
    squared_norm: float
    spectrum: Array
    # What was removed from each task's features and target, and what divides each feature.
    means: Array
    offset: Array
    scales: Array | float
    # Below this rank, a Newton step costs no more than a proximal one.
    cheap_rank = 0

    @lazy
    def convexity(self) -> float:
        """A lower bound on the Gram matrices' eigenvalues if they are well conditioned, else 0."""
        return 0.0

    @abstractmethod
    def system(self, modes: Array, sizes: Array, lam: float) -> TaskSystem:
        """Solve the inner problem; raise LinAlgError if rounding forbids it."""

    @abstractmethod
    def curvature(self, modes: Array, sizes: Array, lam: float) -> Curvature:
        """Return the model around this `U`."""

    @abstractmethod
    def regress(self) -> Array:
        """Return each task's least-squares coefficients on the scaled features."""

    def to_solver(self, coef: Array) -> Array:
        """Return coefficients on the scaled features as the solver's `W`."""
        return coef

    def from_solver(self, left: Array, right: Array) -> tuple[Array, Array]:
        """Undo that, for a `W` that is `left @ right`."""
        return left, right


def check_size(n_rows: int, n_features: int) -> None:
    """Refuse a design whose Gram matrix is too large to diagonalise from either side."""
    if min(n_rows, n_features) > MAX_FACTOR_SIZE:
        raise ValueError(
            f"X must have at most {MAX_FACTOR_SIZE} rows or at most {MAX_FACTOR_SIZE} columns for"
            f" the trace norm, got {n_rows} and {n_features}."
        )
