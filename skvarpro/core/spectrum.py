"""Eigenvalues and singular values, through the smaller Gram matrix where that is accurate."""

from math import inf

import numpy as np
from scipy.linalg import eigh, svd
from scipy.linalg.lapack import dpotrf, dsyevd

from skvarpro._typing import Array
from skvarpro.core.linalg import EPS, gram_of_rows, matmul

# Beyond this side, computing a few eigenvectors is faster than computing all.
_SMALL_SIDE = 60


def singular_vectors(matrix: Array) -> tuple[Array, Array, Array]:
    """Return the thin singular value decomposition."""
    if not matrix.size:
        return matrix[:, :0], np.empty(0), matrix[:0]
    right, values, left = svd(matrix.T, full_matrices=False, check_finite=False)
    return left.T, values, right.T


def singular_above(matrix: Array, bound: float) -> tuple[Array, Array]:
    """Return the squared singular values above `bound`, falling, and their right vectors."""
    is_wide = len(matrix) < matrix.shape[1]
    gram = gram_of_rows(matrix if is_wide else matrix.T)
    if not gram.size or not dpotrf(bound * np.eye(len(gram)) - gram.T, overwrite_a=True)[1]:
        return np.empty(0), matrix[:0]
    if len(gram) > _SMALL_SIDE and np.trace(gram) < len(gram) * bound / 2:
        values, vectors = eigh(gram, subset_by_value=(bound, inf), check_finite=False)
    else:
        values, vectors, _ = dsyevd(gram.T)
    count = np.count_nonzero(values > max(bound, 1e-10 * values.max(initial=0)))
    values, vectors = values[::-1][:count], np.ascontiguousarray(vectors.T[::-1][:count])
    return values, matmul(vectors, matrix) / np.sqrt(values)[:, None] if is_wide else vectors


def modes_of(factor: Array) -> tuple[Array, Array]:
    """Return orthonormal rows and their weights, with the same Gram matrix as the rows given."""
    values, vectors, _ = dsyevd(gram_of_rows(factor).T)
    if values[0] > 1e-5 * values[-1]:
        return matmul((vectors / np.sqrt(values)).T, factor), values
    _, roots, modes = singular_vectors(factor)
    return modes, roots**2 * (roots > 1e-12 * roots[0])


def spectrum_of(rows: Array, shift: float = 0.0, width: int | None = None) -> tuple[Array, Array]:
    """Return the eigenvalues of `rows.T @ rows`, and its eigenvectors in rows.

    There are only as many as the shorter side of `rows`: the others are zero. They are accurate
    relative to their sum with `shift`. Only the first `width` columns count.
    """
    part = rows[:, :width]
    if not part.size:
        return np.empty(0), part[:0]
    if len(part) >= part.shape[1]:
        gram = gram_of_rows(rows.T)[:width, :width]
        values, vectors, _ = dsyevd(gram.T)
        if EPS * values[-1] <= 1e-7 * (values[0] + shift):
            return np.maximum(values, 0), np.ascontiguousarray(vectors.T)
    _, roots, vectors = singular_vectors(part)
    return roots**2, vectors
