"""A design held as a CSR or CSC matrix, centred implicitly so that it stays sparse."""

from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite

from skvarpro._kernels.dense import add_gram, subtract_outer
from skvarpro._kernels.sparse import (
    add_half_gram,
    add_transpose,
    count_columns,
    gather_columns,
    scale_entries,
)
from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.designs.base import Columns, Design
from skvarpro.core.designs.moments import Moments
from skvarpro.core.linalg import FLOP, MAX_FACTOR_SIZE, SPARSE_ENTRY, dot, matmul

# Columns of a CSR matrix are found by scanning it. After this many scans, converting it pays.
_SCANS_PER_CONVERSION = 6


def _times(matrix: Any, vectors: Array) -> Array:
    """Apply a sparse matrix to the last axis of `vectors`."""
    if vectors.ndim == 1:
        return matrix @ vectors
    product = matrix @ vectors.reshape(np.prod(vectors.shape[:-1]), vectors.shape[-1]).T
    return np.ascontiguousarray(product.T).reshape(*vectors.shape[:-1], matrix.shape[0])


def _row_sums(matrix: Any, values: Array) -> Array:
    """Sum `values`, one for each stored entry of a CSR matrix, over its rows."""
    sums, filled = np.zeros(matrix.shape[0]), np.flatnonzero(np.diff(matrix.indptr))
    sums[filled] = np.add.reduceat(values, matrix.indptr[filled])
    return sums


def _complete_gram(by_sample: Any, gram: Array, known: int) -> None:
    add_half_gram(by_sample.data, by_sample.indices, by_sample.indptr, known, gram)
    add_transpose(gram, known)


class SparseColumns(Columns):
    """The rows of the CSR matrix `vectors`, less `offsets` times the unit vector `unit`."""

    def __init__(self, vectors: Any, offsets: Array, unit: Array) -> None:
        self.vectors, self.offsets, self.unit = vectors, offsets, unit
        self.size, self.n_samples = vectors.shape
        self.storage = None, None, (vectors.data, vectors.indices, vectors.indptr, offsets)
        self.pass_cost = SPARSE_ENTRY * (vectors.nnz + 4 * self.size + self.n_samples)

    @lazy
    def _transpose(self) -> Any:
        return self.vectors.T

    def predict(self, coef: Array) -> Array:
        return _times(self._transpose, coef) - matmul(coef, self.offsets[:, None]) * self.unit

    def correlate(self, residual: Array) -> Array:
        return _times(self.vectors, residual) - matmul(residual, self.unit[:, None]) * self.offsets

    @lazy
    def squared_norms(self) -> Array:
        return np.maximum(_row_sums(self.vectors, self.vectors.data**2) - self.offsets**2, 0)

    def select(self, positions: Array) -> Self:
        return type(self)(self.vectors[positions], self.offsets[positions], self.unit)

    def scaled(self, factors: Array, rows: Array | None = None, unit: Array | None = None) -> Self:
        vectors, old = copy(self.vectors), self.vectors  # they share the indices
        rows, vectors.data = (
            np.zeros(self.size, np.intp) if rows is None else rows,
            np.empty(old.nnz),
        )
        scale_entries(old.data, old.indices, old.indptr, factors, rows, vectors.data)
        if unit is None:
            return type(self)(vectors, np.zeros(self.size), self.unit)
        return type(self)(vectors, vectors @ unit, unit)

    def to_rows(self) -> Array:
        rows = self.vectors.toarray(order="C")
        subtract_outer(rows, self.offsets, self.unit)
        return rows

    def complete_gram(self, gram: Array, known: int) -> None:
        if self._dense_gram_cost(known) < self._sparse_gram_cost(known):
            add_gram(self.to_rows(), known, gram)
            return
        _complete_gram(self._transpose.tocsr(), gram, known)
        subtract_outer(gram[known:], self.offsets[known:], self.offsets)
        gram[:known, known:] = gram[known:, :known].T

    def weighted_gram(self, weights: Array | float) -> Array:
        if self._dense_gram_cost(0) <= self._sparse_gram_cost(0):
            return super().weighted_gram(weights)
        scaled, gram = self._by_sample.copy(), np.zeros((self.size,) * 2)
        roots = np.broadcast_to(np.sqrt(weights), self.n_samples)
        scaled.data *= np.repeat(roots, np.diff(scaled.indptr))
        _complete_gram(scaled, gram, 0)
        subtract_outer(gram, self.offsets, self.vectors @ (weights * self.unit))
        subtract_outer(gram, self.correlate(weights * self.unit), self.offsets)
        return gram

    @lazy
    def _by_sample(self) -> Any:
        return self._transpose.tocsr()

    def gram_cost(self, known: int) -> float:
        return min(self._dense_gram_cost(known), self._sparse_gram_cost(known))

    def _dense_gram_cost(self, known: int) -> float:
        return self.n_samples * (FLOP * (self.size**2 - known**2) + 4 * self.size)

    def _sparse_gram_cost(self, known: int) -> float:
        total, old = float(self.vectors.nnz), float(self.vectors.indptr[known])
        pairs = 0.7 * (total**2 - old**2) / self.n_samples
        return SPARSE_ENTRY * (pairs + 4 * total + 3 * (self.size**2 - known**2))

    def outer(self, variances: Array) -> Array:
        scaled = self.vectors.copy()
        scaled.data *= np.repeat(np.sqrt(variances), np.diff(scaled.indptr))
        product = np.zeros((self.n_samples,) * 2)
        _complete_gram(scaled, product, 0)
        weighted = variances * self.offsets
        subtract_outer(product, self.unit, self._transpose @ weighted)
        subtract_outer(product, self.predict(weighted), self.unit)
        return product


class SparseDesign(Design):
    """See `Design`."""

    _n_takes = 0

    @lazy
    def _by_feature(self) -> Any:
        """The transpose of `X[rows]`."""
        return (self.X[self.rows] if self.drops_rows else self.X).T

    @property
    def pass_cost(self) -> float:
        return SPARSE_ENTRY * (self.X.nnz + self.n_features)

    def _multiply(self, vectors: Array) -> Array:
        return _times(self._by_feature, vectors)

    @lazy
    def _counts(self) -> Array:
        if self._by_feature.format == "csr":
            return np.diff(self._by_feature.indptr)
        counts = np.zeros(self.n_features, dtype=self._by_feature.indptr.dtype)
        count_columns(self._by_feature.indices[: self._by_feature.nnz], counts)
        return counts

    @property
    def column_length(self) -> float:
        counts = self._counts.astype(np.float64)  # fuller columns tend to correlate more
        return 4 * dot(counts, counts) / max(self._by_feature.nnz, 1)

    def _raw_columns(self, indices: Array) -> Any:
        """Return columns of `X[rows]` as the rows of a new CSR matrix."""
        if not indices.size:
            return sparse.csr_array((0, self.n_samples), dtype=np.float64)
        self._n_takes += 1
        if self._n_takes == _SCANS_PER_CONVERSION:
            self._by_feature = self._by_feature.tocsr()
        source = self._by_feature
        if source.format == "csr":
            return source[indices]
        distinct, positions = np.unique(indices, return_inverse=True)
        indptr = np.zeros(distinct.size + 1, dtype=source.indptr.dtype)
        np.cumsum(self._counts[distinct], out=indptr[1:])
        cursors = np.full(self.n_features, -1, dtype=indptr.dtype)
        cursors[distinct] = indptr[:-1]
        rows, values = np.empty(indptr[-1], dtype=indptr.dtype), np.empty(indptr[-1])
        gather_columns(source.data, source.indices, source.indptr, cursors, rows, values)
        vectors = sparse.csr_array((values, rows, indptr), shape=(distinct.size, self.n_samples))
        return vectors if np.array_equal(distinct, indices) else vectors[positions]

    def take(self, indices: Array, after: Any = None, kept: Array | None = None) -> SparseColumns:
        vectors = self._raw_columns(indices)
        vectors.sum_duplicates()
        unit = self.roots / np.sqrt(self.n_samples)
        if self.center:
            vectors, shifts = self._shift_full_columns(vectors, unit**2)
        if self.weights is not None:
            vectors.data *= self.roots[vectors.indices]
        offsets = np.zeros(indices.size)
        if self.center:
            offsets = vectors @ unit
            self.means[indices] = shifts + offsets / np.sqrt(self.n_samples)
        if self.standardize:
            vectors.data /= np.repeat(self.scales[indices], np.diff(vectors.indptr))
            offsets /= self.scales[indices]
        if kept is not None and kept.size:
            old = after if kept.size == after.size else after.select(kept)
            vectors = sparse.vstack([old.vectors, vectors], format="csr")
            offsets = np.concatenate([old.offsets, offsets])
        return SparseColumns(vectors, offsets, unit)

    def _shift_full_columns(self, vectors: Any, shares: Array) -> tuple[Any, Array]:
        """Subtract the median from nearly full columns that it dwarfs, to keep their digits."""
        counts = np.diff(vectors.indptr)
        if self.weights is None:
            filled = counts / self.n_samples
        else:
            filled = _row_sums(vectors, shares[vectors.indices])
        shifts = np.zeros(counts.size)
        for j in np.flatnonzero(filled > 0.99):
            values = vectors.data[vectors.indptr[j] : vectors.indptr[j + 1]]
            median = np.median(values)
            if np.median(np.abs(values - median)) < 0.1 * abs(median):
                shifts[j] = median
        if shifts.any():
            self.has_large_means = True
            ones = sparse.csr_array(np.ones((1, self.n_samples)))
            vectors = vectors - sparse.csr_array(shifts[:, None]) @ ones
        return vectors, shifts

    def _squared_norms(self) -> Array:
        return self.take(np.arange(self.n_features)).squared_norms

    def check_finite(self) -> None:
        assert_all_finite(self.X.data, input_name="X")

    def prefers_gram(self, n_columns: int, n_passes: float) -> bool:
        if self.n_features > min(self.n_samples, MAX_FACTOR_SIZE):
            return False
        if self.X.format == "csc" and n_passes <= 3:  # a few columns beat converting to rows
            n_passes = 3 if 4 * n_columns > self.n_features else 0
        cost = self.X.nnz**2 / (2 * self.X.shape[0]) + 6 * self.n_features**2
        return SPARSE_ENTRY * cost <= 4 * n_passes * self.pass_cost

    def moments(self, target: Array, subset: Array | None = None) -> Moments:
        by_sample = self._by_feature.T.tocsr()
        probes, roots = np.vstack([target, self.roots]), self.roots
        if subset is not None:
            by_sample, probes, roots = by_sample[subset], probes[:, subset], roots[subset]
        if self.weights is not None:
            by_sample = by_sample.copy()
            by_sample.data *= np.repeat(roots, np.diff(by_sample.indptr))
        gram = np.zeros((self.n_features,) * 2)
        _complete_gram(by_sample, gram, 0)
        return Moments.of(np.zeros(self.n_features), gram, _times(by_sample.T, probes), probes)
