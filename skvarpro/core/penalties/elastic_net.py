"""The weighted elastic net, of which the Lasso is the case `l1_ratio=1`."""

from typing import Any, Self

import numpy as np

from skvarpro._kernels.sweeps import sweep_coordinates
from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.linalg import dot
from skvarpro.core.penalties.base import Penalty


class ElasticNetPenalty(Penalty):
    """`Σ_j weights_j (l1_ratio |x_j| + (1 - l1_ratio) x_j² / 2)`: one term for each column."""

    def __init__(self, weights: Array, l1_ratio: float = 1.0, positive: bool = False) -> None:
        self.weights, self.positive = weights, positive
        self.l1_ratio = self.threshold = l1_ratio

    def restrict(self, terms: Array) -> Self:
        return self.reweighted(self.weights[terms])

    def reweighted(self, weights: Array) -> Self:
        return type(self)(weights, self.l1_ratio, self.positive)

    def columns(self, terms: Array) -> Array:
        return terms

    def split(self, coef: Array) -> tuple[Array, Array]:
        terms = np.flatnonzero(coef)
        return terms, coef[terms]

    def spread(self, per_term: Array) -> Array:
        return per_term

    def norms(self, coef: Array) -> Array:
        return np.abs(coef)

    def value(self, coef: Array) -> float:
        value = self.l1_ratio * dot(self.weights, np.abs(coef))
        return value if self.ridge is None else value + dot(self.ridge * coef, coef) / 2

    @lazy
    def _is_unweighted(self) -> bool:
        return bool((self.weights == 1).all())

    def scores(self, correlation: Array) -> Array:
        pull = np.maximum(correlation, 0) if self.positive else np.abs(correlation)
        return pull if self._is_unweighted else pull * self.inverse_weights

    def gradient(self, coef: Array) -> Array:
        return self.weights * (self.l1_ratio * np.sign(coef) + (1 - self.l1_ratio) * coef)

    def dual_scalings(self, scores: Array, lam: float) -> list[tuple[float, float]]:
        scalings = super().dual_scalings(scores, lam)
        if self.l1_ratio < 1:  # the conjugate is finite, so the point needs no scaling
            over = np.flatnonzero(scores > self.l1_ratio * lam)
            excess = scores[over] - self.l1_ratio * lam
            conjugate = dot(self.weights[over] * excess, excess) / (2 * lam * (1 - self.l1_ratio))
            scalings.append((1.0, conjugate))
        return scalings

    @lazy
    def slopes(self) -> Array:
        """The slopes right and left of zero; an infinite slope is a bound."""
        slopes = np.empty((2, self.weights.size))
        slopes[:] = self.l1_ratio * self.weights
        if self.positive:
            slopes[1] = np.inf
        return slopes

    @property
    def strengths(self) -> Array:
        return self.slopes[0]

    @property
    def ridge(self) -> Array | None:
        return (1 - self.l1_ratio) * self.weights if self.l1_ratio < 1 else None

    @property
    def kinks(self) -> Array | None:
        return self.slopes - self.strengths if self.positive else None

    def curvatures(self, data: Any) -> Array:
        return np.array(data.squared_norms)

    def sweep(
        self, arguments: tuple[Any, ...], coef: Array, visit: Array, steps: Any, lam: float
    ) -> None:
        ridge = lam * (1 - self.l1_ratio) * self.weights
        sweep_coordinates(*arguments, coef, visit, steps, ridge, lam * self.slopes)
