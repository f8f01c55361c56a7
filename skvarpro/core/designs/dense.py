"""A design held as a float32 or float64 array in either layout, which is never copied."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.utils import assert_all_finite

from skvarpro._kernels.dense import (
    add_column_moments,
    add_gram,
    add_narrow_gram,
    gather,
    mirror,
    subtract_outer,
)
from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.designs.base import Columns, Design
from skvarpro.core.designs.moments import Moments
from skvarpro.core.linalg import (
    BLOCK_ENTRIES,
    DENSE_ENTRY,
    FLOP,
    add_upper_gram,
    gram_of_rows,
    matmul,
)

# With fewer entries, the interpreter's time outweighs what a Gram matrix could save.
_SMALL = 30_000
# BLAS is slow on matrices with fewer columns.
_NARROW = 20
# With more columns, sweeps on a copy of half of them tend to cost less than the Gram matrix.
_MODEST = 300


class DenseColumns(Columns):
    """Columns stored as the rows of a C-ordered array."""

    def __init__(self, vectors: Array) -> None:
        self.vectors, self.storage = vectors, (None, vectors, None)
        self.size, self.n_samples = vectors.shape
        self.pass_cost = DENSE_ENTRY * vectors.size

    def predict(self, coef: Array) -> Array:
        return matmul(coef, self.vectors)

    def correlate(self, residual: Array) -> Array:
        return matmul(residual, self.vectors.T)

    @lazy
    def squared_norms(self) -> Array:
        return np.einsum("ij,ij->i", self.vectors, self.vectors)

    def select(self, positions: Array) -> Self:
        return type(self)(self.vectors[positions])

    def scaled(self, factors: Array, rows: Array | None = None, unit: Array | None = None) -> Self:
        vectors = self.vectors * (factors if rows is None else factors[rows])
        if unit is not None:
            subtract_outer(vectors, matmul(unit, vectors.T), unit)
        return type(self)(vectors)

    def to_rows(self) -> Array:
        return self.vectors

    def complete_gram(self, gram: Array, known: int) -> None:
        add_gram(self.vectors, known, gram)

    def gram_cost(self, known: int) -> float:
        return FLOP * self.n_samples * (self.size**2 - known**2)

    def outer(self, variances: Array) -> Array:
        return gram_of_rows((self.vectors * np.sqrt(variances)[:, None]).T)


class DenseDesign(Design):
    """See `Design`."""

    @property
    def pass_cost(self) -> float:
        return DENSE_ENTRY * self.X.size

    def _multiply(self, vectors: Array) -> Array:
        return matmul(self.on_all_rows(vectors), self.X)

    def take(self, indices: Array, after: Any = None, kept: Array | None = None) -> DenseColumns:
        n_kept = 0 if kept is None else kept.size
        vectors = np.empty((n_kept + indices.size, self.n_samples))
        if n_kept:
            after.vectors.take(kept, axis=0, out=vectors[:n_kept], mode="clip")
        new, self.has_large_means = vectors[n_kept:], self.center
        gather(self.X, self.rows, indices, self.roots, self.center, self.means, new)
        if self.standardize:
            new /= self.scales[indices, None]
        return DenseColumns(vectors)

    def check_finite(self) -> None:
        assert_all_finite(self.X, input_name="X")

    def prefers_gram(self, n_columns: int, n_passes: float) -> bool:
        if self.X.size < _SMALL:
            return False
        n, p = self.n_samples, self.n_features
        # Neither the columns held nor the Gram matrix should take half the memory of X.
        return p <= min(n, 2.4 * n_columns, _MODEST) or p <= min(n / 8, 13 * (n_passes - 3))

    @lazy
    def _shift(self) -> Array:
        """A typical value of each column. Centring only after a product would lose its digits."""
        if not self.center:
            return np.zeros(self.n_features)
        sample = np.sort(self.X[self.rows[:: self.n_samples // 9 + 1]], axis=0)
        return sample[len(sample) // 2].astype(np.float64)

    def _blocks(self, subset: Array, height: int) -> Iterator[tuple[slice, Array]]:
        """Yield a few rows at a time, shifted and weighted, in the layout of `X`."""
        order: Any = "C" if self.X.flags.c_contiguous else "F"
        buffer = np.empty(self.n_features * min(height, subset.size))
        for start in range(0, subset.size, height):
            positions = subset[start : start + height]
            rows = self.rows[positions] if self.drops_rows else positions
            is_run = rows[-1] - rows[0] == rows.size - 1
            block = buffer[: self.n_features * rows.size].reshape((rows.size, -1), order=order)
            np.subtract(
                self.X[slice(rows[0], rows[-1] + 1) if is_run else rows], self._shift, block
            )
            if self.weights is not None:
                block *= self.roots[positions, None]
            yield slice(start, start + height), block

    def _squared_norms(self) -> Array:
        squares, sums = np.zeros((2, self.n_features))
        add_column_moments(self.X, self.rows, self.roots**2, self._shift, sums, squares)
        return squares - sums**2 / self.n_samples

    def moments(self, target: Array, subset: Array | None = None) -> Moments:
        probes = np.concatenate((target.reshape(-1, self.n_samples), self.roots[None]))
        if subset is None:
            subset = np.arange(self.n_samples)
        else:
            probes = probes.take(subset, axis=1)
        if self.n_features + len(probes) <= _NARROW:
            p, size = self.n_features, self.n_features + len(probes)
            products, work = np.zeros((size, size)), np.empty((size, 200))
            add_narrow_gram(
                self.X, self.rows, self.roots, subset, self._shift, probes, work, products
            )
            return Moments(
                self._shift,
                products[:p, :p],
                products[p:, :p],
                products[-1, p:],
                products.diagonal()[p:],
            )
        gram = np.zeros((self.n_features,) * 2)
        cross = np.zeros((len(probes), self.n_features))
        for part, block in self._blocks(subset, max(500, BLOCK_ENTRIES // self.n_features)):
            add_upper_gram(block.T, gram)
            cross += matmul(probes[:, part], block)
        mirror(gram)
        return Moments.of(self._shift, gram, cross, probes)
