"""What solvers need to know of a penalty."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.least_squares import Subproblem
from skvarpro.core.linalg import matmul


class Penalty(ABC):
    """A weighted sum of terms, each acting on its own slots of the coefficients.

        Ω(x) = Σ_g weights_g (threshold N(x_g) + (1 - threshold) |x_g|² / 2)

    for a norm `N`. A slot stands for a column of the design, and slots are numbered term by term.
    A weight of zero makes a term *free*; an infinite weight excludes it. In variational form,

        Ω(x) = min_{η ≥ 0} Σ_g strengths_g (|x_g|² / η_g + η_g) / 2 + ridge(x) + kinks(x).
    """

    weights: Array
    # A term stays at zero while its score is at most `threshold * lam`.
    threshold: float
    positive: bool
    # Whether each term has one coefficient.
    is_separable = False
    # Whether some column has several slots, whose values add up.
    overlaps = False

    @abstractmethod
    def restrict(self, terms: Array) -> Self:
        """Return the penalty of these terms, on their slots alone."""

    @abstractmethod
    def reweighted(self, weights: Array) -> Self:
        """Return the same penalty with other weights."""

    @abstractmethod
    def repeated(self, count: int) -> Self:
        """Return the penalty for a design in which each column stands `count` times in a row."""

    @property
    @abstractmethod
    def sizes(self) -> Array:
        """The number of slots of each term."""

    @abstractmethod
    def columns(self, terms: Array) -> Array:
        """Return the column of each slot of these terms."""

    @abstractmethod
    def split(self, coef: Array) -> tuple[Array, Array]:
        """Return terms that cover the non-zero `coef`, and the values of their slots."""

    @abstractmethod
    def spread(self, per_term: Array) -> Array:
        """Repeat a value of each term on its slots."""

    def sums(self, per_slot: Array) -> Array:
        """Add up over each term's slots."""
        return per_slot

    @abstractmethod
    def norms(self, coef: Array) -> Array:
        """Return the Euclidean norm of each term's slots, which is the best `η`."""

    @abstractmethod
    def value(self, coef: Array) -> Any:
        """Return `Ω(coef)`. Here, as in `norms` and `scores`, leading axes may hold a batch."""

    @abstractmethod
    def dual_norms(self, correlation: Array) -> Array:
        """Return the dual of `N` for each term."""

    @property
    @abstractmethod
    def strengths(self) -> Array:
        """The weight of each term's Euclidean norm."""

    @property
    @abstractmethod
    def kinks(self) -> Array | None:
        """The slopes right and left of zero, per slot, that those norms leave over, if any."""

    def sweep_memory(self) -> Any:
        """Return where the restrictions of this penalty keep what they learn of one design."""
        return None

    @abstractmethod
    def sweep_arguments(
        self, data: Subproblem, terms: Array, memory: Any
    ) -> tuple[Any, ...] | None:
        """Return our arguments of the kernel `sweep`, or None if they are too much to hold.

        This penalty is the restriction to `terms` of the one that made `memory`.
        """

    @abstractmethod
    def proximal_arguments(self, curvature: float, n_targets: int) -> tuple[Any, ...]:
        """Return our arguments of the kernel `sweep`, for a proximal step of this curvature."""

    @property
    def ridge(self) -> Array | None:
        """The weight of each slot's half square, if there is one."""
        return self.spread((1 - self.threshold) * self.weights) if self.threshold < 1 else None

    @lazy
    def slopes(self) -> Array:
        """The slopes right and left of zero along each slot alone; an infinite one is a bound."""
        slopes = self.spread(self.threshold * self.weights)
        return np.array((slopes, slopes + np.inf if self.positive else slopes))

    @lazy
    def free_terms(self) -> Array:
        """The terms that are not penalised."""
        return (self.weights == 0).nonzero()[0]

    @lazy
    def _inverse_weights(self) -> Array | None:
        if not np.count_nonzero(self.weights != 1):
            return None
        return 1 / np.where(self.weights > 0, self.weights, np.inf)

    def scores(self, correlation: Array) -> Array:
        """Return each term's dual norm over its weight; zero for free and excluded terms."""
        norms = self.dual_norms(correlation)
        return norms if self._inverse_weights is None else norms * self._inverse_weights

    def lam_max(self, correlation: Array) -> float:
        """Return the least `lam` at which these correlations leave every penalised term at zero."""
        return float(self.scores(correlation).max()) / self.threshold if self.threshold else np.inf

    def gradient(self, coef: Array) -> Array:
        """Return the gradient of `Ω`, which is meaningful on the non-zero slots."""
        norms = self.norms(coef)
        gradient = coef * self.spread(self.strengths / np.where(norms > 0, norms, 1))
        if self.kinks is not None:
            gradient += self.kinks[0] * np.sign(coef)
        return gradient if self.ridge is None else gradient + self.ridge * coef

    def conjugate(self, scores: Array, lams: Array) -> Array:
        """Return the conjugate of `lam Ω` for each row of scores; with a ridge it is finite."""
        excess = np.maximum(scores - self.threshold * lams[:, None], 0)
        weights = np.where(self.weights < np.inf, self.weights, 0)
        return matmul(excess * excess, weights[:, None])[:, 0] / (2 * (1 - self.threshold) * lams)

    def _total(self, sizes: Array, norms: Array) -> Any:
        """Return `Ω` from each term's `N` and Euclidean norm."""
        if self.threshold < 1:
            sizes = self.threshold * sizes + (1 - self.threshold) / 2 * norms**2
        return matmul(sizes, self.weights[:, None])[..., 0]
