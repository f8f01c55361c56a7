"""A design known only through its products: a SciPy `LinearOperator`."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.designs.base import Columns, Design
from skvarpro.core.designs.dense import DenseColumns
from skvarpro.core.linalg import BLOCK_ENTRIES, EPS

# The variance of the logarithm of a mean of eight squared Gaussians.
_PROBE_VARIANCE = 0.284


def _apply(operator: Any, vectors: Array, length: int) -> Array:
    """Apply `operator` to one vector at a time: many `matvec`s mishandle a column vector."""
    rows = vectors.reshape(-1, vectors.shape[-1])
    product = np.array([operator(row.copy()) for row in rows], dtype=np.float64)
    if not np.isfinite(product).all():
        raise ValueError("Input X is a LinearOperator whose products contain NaN or infinity.")
    return product.reshape(*vectors.shape[:-1], length)


class OperatorColumns(Columns):
    """Columns that are not stored: each product goes through the whole operator."""

    def __init__(self, design: Any, indices: Array) -> None:
        self.design, self.indices = design, indices
        self.size, self.n_samples, self.pass_cost = indices.size, design.n_samples, design.pass_cost

    def predict(self, coef: Array) -> Array:
        full = np.zeros((*coef.shape[:-1], self.design.n_features))
        np.add.at(full.T, self.indices, coef.T)
        return self.design.predict(full)

    def correlate(self, residual: Array) -> Array:
        return self.design.correlate(self.design.centered(residual)).take(self.indices, axis=-1)

    @property
    def squared_norms(self) -> Array:
        """An estimate, which is all that preconditioners and rounding floors need."""
        return self.design.estimated_squared_norms[self.indices]

    @property
    def exact_squared_norms(self) -> Array:
        return np.concatenate([DenseColumns(block).squared_norms for _, block in self._blocks()])

    def select(self, positions: Array) -> Self:
        return type(self)(self.design, self.indices[positions])

    def _blocks(self, start: int = 0) -> Iterator[tuple[slice, Array]]:
        height = max(1, BLOCK_ENTRIES // max(self.design.X.shape))
        for first in range(start, self.size, height):
            part = slice(first, first + height)
            yield part, self.design.stored(self.indices[part])

    def to_rows(self) -> Array:
        rows = np.empty((self.size, self.n_samples))
        for part, block in self._blocks():
            rows[part] = block
        return rows

    def for_many_products(self) -> Columns:
        return DenseColumns(self.to_rows()) if self.fits_densely else self

    def complete_gram(self, gram: Array, known: int) -> None:
        for part, block in self._blocks(known):
            gram[part] = self.correlate(block)
        gram[:known, known:] = gram[known:, :known].T

    def gram_cost(self, known: int) -> float:
        return 2 * self.pass_cost * (self.size - known)

    def outer(self, variances: Array) -> Array:
        return np.array(
            [
                self.predict(variances * self.correlate(np.eye(1, self.n_samples, i)[0]))
                for i in range(self.n_samples)
            ]
        )


class OperatorDesign(Design):
    """See `Design`."""

    @property
    def pass_cost(self) -> float:
        return 10.0 * sum(self.X.shape) + 20_000  # a guess: about that of a fast transform

    @property
    def n_free_columns(self) -> int:
        return self.n_samples // 16  # a product costs the same for any; more are ill-conditioned

    def _multiply(self, vectors: Array) -> Array:
        try:
            return _apply(self.X.rmatvec, self.on_all_rows(vectors), self.n_features)
        except NotImplementedError:
            raise ValueError("X must define rmatvec, got a LinearOperator without it.") from None

    def correlate(self, residual: Array) -> Array:
        return super().correlate(residual) * (self.estimated_squared_norms > 0)

    def predict(self, coef: Array) -> Array:
        """Return `A @ coef`."""
        unscaled = coef / self.scales if self.standardize else coef
        return self.prepare(_apply(self.X.matvec, unscaled, self.X.shape[0]))[0]

    def stored(self, indices: Array) -> Array:
        """Return these columns as the rows of an array, at the price of a product each."""
        basis = np.zeros((indices.size, self.n_features))
        basis[np.arange(indices.size), indices] = 1
        return self.predict(basis)

    @lazy
    def estimated_squared_norms(self) -> Array:
        """Squared column norms, from a few random products; exactly 0 for constant columns."""
        probes = np.random.default_rng(0).standard_normal((8, self.n_samples))
        norms = np.mean(self._multiply(self.centered(probes) * self.roots) ** 2, axis=0)
        if self.center:
            self.means = self._multiply(self.roots**2 / self.n_samples)
            norms[norms <= self.n_samples * (1000 * EPS * self.means) ** 2] = 0
        norms = norms / self.scales**2 if self.standardize else norms
        # Shrink away the spread that the probes alone explain: it would spoil step sizes.
        used = norms > 0
        if np.count_nonzero(used) > 100:
            logs = np.log(norms[used])
            share = max(1 - _PROBE_VARIANCE / max(logs.var(), EPS), 0)
            norms[used] = np.exp(logs.mean() + share * (logs - logs.mean()))
        return norms

    def take(self, indices: Array, after: Any = None, kept: Array | None = None) -> OperatorColumns:
        if kept is not None and kept.size:
            indices = np.concatenate([after.indices[kept], indices])
        return OperatorColumns(self, indices)

    def _squared_norms(self) -> Array:
        return self.take(np.arange(self.n_features)).exact_squared_norms

    def outer_cost(self, n_columns: int) -> float:
        return 2 * self.pass_cost * self.n_samples

    def check_finite(self) -> None:
        """Do nothing: every product is checked as it is made."""
