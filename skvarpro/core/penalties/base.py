"""What solvers need to know of a penalty."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from skvarpro._lazy import lazy
from skvarpro._typing import Array


class Penalty(ABC):
    """A sum of terms, each acting on its own slots of the coefficients.

    A slot stands for a column of the design; slots are numbered term by term. In variational
    form, with one `η_g ≥ 0` for each term,

        Ω(x) = min_η Σ_g strengths_g (|x_g|² / η_g + η_g) / 2 + Σ_j ridge_j x_j² / 2 + kinks(x).

    A weight of zero makes a term *free*; an infinite weight excludes it.
    """

    weights: Array
    positive: bool
    # Whether some column has several slots, whose values add up.
    overlaps = False
    # A term stays at zero while its score is at most `threshold * lam`.
    threshold: float = 1.0

    @abstractmethod
    def restrict(self, terms: Array) -> Self:
        """Return the penalty of these terms, on their slots alone."""

    @abstractmethod
    def reweighted(self, weights: Array) -> Self:
        """Return the same penalty with other weights."""

    @abstractmethod
    def columns(self, terms: Array) -> Array:
        """Return the column of each slot of these terms."""

    @abstractmethod
    def split(self, coef: Array) -> tuple[Array, Array]:
        """Return terms that cover the non-zero `coef`, and the values of their slots."""

    @abstractmethod
    def spread(self, per_term: Array) -> Array:
        """Repeat a value of each term on its slots."""

    @abstractmethod
    def norms(self, coef: Array) -> Array:
        """Return the Euclidean norm of each term's slots, which is the best `η`."""

    @abstractmethod
    def value(self, coef: Array) -> float:
        """Return `Ω(coef)`."""

    @abstractmethod
    def scores(self, correlation: Array) -> Array:
        """Return each term's dual norm over its weight; zero for free and excluded terms."""

    @abstractmethod
    def gradient(self, coef: Array) -> Array:
        """Return the gradient of `Ω`, which is meaningful on the non-zero slots."""

    @abstractmethod
    def sweep(
        self, arguments: tuple[Any, ...], coef: Array, visit: Array, steps: Any, lam: float
    ) -> None:
        """Update the terms in `visit` in turn; see `skvarpro._kernels.sweeps`."""

    @abstractmethod
    def curvatures(self, data: Any) -> Array:
        """Return a bound on the curvature of a `Subproblem` along each term, for `sweep`."""

    @property
    @abstractmethod
    def strengths(self) -> Array:
        """The weight of each term's norm."""

    @property
    def ridge(self) -> Array | None:
        """The weight of each slot's square, if there is one."""
        return None

    @property
    @abstractmethod
    def kinks(self) -> Array | None:
        """The slopes right and left of zero, per slot, that the norms leave over, if any."""

    def dual_scalings(self, scores: Array, lam: float) -> list[tuple[float, float]]:
        """Return factors for a dual point, each with the conjugate of `lam * Ω` there."""
        largest, bound = float(scores.max(initial=0.0)), self.threshold * lam
        return [(bound / largest if largest > bound else 1.0, 0.0)]

    @lazy
    def free_terms(self) -> Array:
        """The terms that are not penalised."""
        return np.flatnonzero(self.weights == 0)

    @lazy
    def inverse_weights(self) -> Array:
        """One over each weight; zero for free and excluded terms."""
        return 1 / np.where(self.weights > 0, self.weights, np.inf)
