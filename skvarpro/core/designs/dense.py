"""A design held as a float32 or float64 array in either layout, which is never copied."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.utils import assert_all_finite

from skvarpro._kernels.dense import add_gram, gather, subtract_outer
from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.designs.base import Columns, Design
from skvarpro.core.designs.moments import Moments
from skvarpro.core.linalg import BLOCK_ENTRIES, DENSE_ENTRY, FLOP, gram_of_rows, matmul


class DenseColumns(Columns):
    """Columns stored as the rows of a C-ordered array."""

    def __init__(self, vectors: Array) -> None:
        self.vectors = vectors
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

    def to_rows(self) -> Array:
        return self.vectors

    def complete_gram(self, gram: Array, known: int) -> None:
        add_gram(self.vectors, known, gram)

    def gram_cost(self, known: int) -> float:
        return FLOP * self.n_samples * (self.size**2 - known**2)

    def outer(self, variances: Array) -> Array:
        return gram_of_rows(np.multiply(self.vectors.T, np.sqrt(variances), order="C"))

    def sweep_arguments(self, residual: Array) -> tuple[Any, ...]:
        return None, self.vectors, None, residual


class DenseDesign(Design):
    """See `Design`."""

    @property
    def pass_cost(self) -> float:
        return DENSE_ENTRY * self.X.size

    def _multiply(self, vectors: Array) -> Array:
        return matmul(self._on_all_rows(vectors), self.X)

    def _gather(self, rows: Any, indices: Array, shifts: Array, out: Array) -> None:
        tile = 16 if self.X.flags.c_contiguous else self.n_samples
        gather(self.X, self.rows[rows], indices, shifts, self.roots[rows], tile, out)

    def take(self, indices: Array, after: Any = None, kept: Array | None = None) -> DenseColumns:
        n_kept = 0 if kept is None else kept.size
        vectors = np.empty((n_kept + indices.size, self.n_samples))
        if n_kept:
            after.vectors.take(kept, axis=0, out=vectors[:n_kept], mode="clip")
        new = vectors[n_kept:]
        if self.center:
            first = self.X[self.rows[0], indices].astype(np.float64)
            self._gather(slice(None), indices, first, new)
            means = matmul(self.roots, new.T) / self.n_samples
            subtract_outer(new, means, self.roots)
            self.means[indices] = first + means
        else:
            self._gather(slice(None), indices, np.zeros(indices.size), new)
        if self.standardize:
            new /= self.scales[indices, None]
        return DenseColumns(vectors)

    def check_finite(self) -> None:
        assert_all_finite(self.X, input_name="X")

    def prefers_gram(self, n_columns: int, n_passes: float) -> bool:
        # A set of columns is held twice while it grows, hence the quarter.
        return self.n_features <= min(self.n_samples, max(4 * n_columns, 13 * n_passes))

    @lazy
    def _shift(self) -> Array:
        """A typical value of each column. Centring only after a product would lose its digits."""
        if not self.center:
            return np.zeros(self.n_features)
        sample = np.sort(self.X[self.rows[:: self.n_samples // 9 + 1]], axis=0)
        return sample[len(sample) // 2].astype(np.float64)

    def _blocks(self, subset: Array, height: int) -> Iterator[tuple[slice, Array]]:
        """Yield the shifted, weighted transpose of a few rows at a time."""
        indices = np.arange(self.n_features)
        buffer = np.empty(self.n_features * min(height, subset.size))
        for start in range(0, subset.size, height):
            rows = subset[start : start + height]
            block = buffer[: self.n_features * rows.size].reshape(self.n_features, -1)
            self._gather(rows, indices, self._shift, block)
            yield slice(start, start + height), block

    def _squared_norms(self) -> Array:
        squares, sums = np.zeros((2, self.n_features))
        height = max(24, BLOCK_ENTRIES // self.n_features)
        for part, block in self._blocks(np.arange(self.n_samples), height):
            squares += np.einsum("ij,ij->i", block, block)
            sums += matmul(self.roots[part], block.T)
        return squares - sums**2 / self.n_samples

    def moments(self, target: Array, subset: Array | None = None) -> Moments:
        probes = np.vstack([target, self.roots])
        if subset is None:
            subset = np.arange(self.n_samples)
        else:
            probes = probes[:, subset]
        gram = np.zeros((self.n_features,) * 2)
        cross = np.zeros((len(probes), self.n_features))
        # Not a power of two, at which the rows of a block would evict each other from the cache.
        height = max(1000, BLOCK_ENTRIES // 4 // self.n_features // 16 * 16 + 8)
        for part, block in self._blocks(subset, height):
            add_gram(block, 0, gram)
            cross += matmul(probes[:, part], block.T)
        return Moments.of(self._shift, gram, cross, probes)
