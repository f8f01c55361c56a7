"""The weighted elastic net, of which the Lasso is the case `l1_ratio=1`."""

from typing import Any, Self

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.least_squares import Subproblem
from skvarpro.core.penalties.base import Penalty


class ElasticNetPenalty(Penalty):
    """`Σ_j weights_j (l1_ratio |x_j| + (1 - l1_ratio) x_j² / 2)`: one term for each column."""

    is_separable = True

    def __init__(self, weights: Array, l1_ratio: float = 1.0, positive: bool = False) -> None:
        self.weights, self.threshold, self.positive = weights, l1_ratio, positive

    def restrict(self, terms: Array) -> Self:
        return type(self)(self.weights[terms], self.threshold, self.positive)

    def reweighted(self, weights: Array) -> Self:
        return type(self)(weights, self.threshold, self.positive)

    def repeated(self, count: int) -> Self:
        return self.reweighted(self.weights.repeat(count))

    @property
    def sizes(self) -> Array:
        return np.ones(self.weights.size, dtype=np.intp)

    def columns(self, terms: Array) -> Array:
        return terms

    def split(self, coef: Array) -> tuple[Array, Array]:
        terms = np.flatnonzero(coef)
        return terms, coef[terms]

    def spread(self, per_term: Array) -> Array:
        return per_term

    def norms(self, coef: Array) -> Array:
        return np.abs(coef)

    def value(self, coef: Array) -> Any:
        sizes = np.abs(coef)
        return self._total(sizes, sizes)

    def dual_norms(self, correlation: Array) -> Array:
        return np.maximum(correlation, 0) if self.positive else np.abs(correlation)

    @property
    def strengths(self) -> Array:
        return self.threshold * self.weights

    @property
    def kinks(self) -> Array | None:
        return self.slopes - self.strengths if self.positive else None

    def _arguments(self, spectrum: Array) -> tuple[Any, ...]:
        shares = 0.0, self.threshold, 1 - self.threshold
        return spectrum, None, self.weights, shares, self.positive

    def sweep_arguments(self, data: Subproblem, terms: Array, memory: Any) -> tuple[Any, ...]:
        return self._arguments(np.array(data.squared_norms))

    def proximal_arguments(self, curvature: float, n_targets: int) -> tuple[Any, ...]:
        return self._arguments(np.full(self.weights.size, curvature))
