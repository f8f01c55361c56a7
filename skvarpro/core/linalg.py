"""Dense linear algebra, all on SciPy's BLAS.

NumPy and SciPy each ship a BLAS with its own thread pool, and alternating between them stalls
both. Products that may be large therefore go through `matmul`, not `@`.
"""

import numpy as np
from scipy.linalg import blas, lapack

from skvarpro._kernels.dense import add_triangle, mirror, multiply, multiply_single
from skvarpro._typing import Array

EPS = float(np.finfo(np.float64).eps)

# Rough nanoseconds per operation. Methods are chosen by such counts and never by the clock,
# so that a fit is reproducible.
FLOP = 0.03
DENSE_ENTRY = 0.3
SPARSE_ENTRY = 1.0

# The largest side of a square matrix that a method may form when it has a choice.
MAX_FACTOR_SIZE = 6000
# Entries of a block that stays in the processor's cache.
BLOCK_ENTRIES = 2**17
# NumPy's BLAS makes fewer multiplications than this without waking its threads.
_UNTHREADED = 9000


def ones(size: int) -> Array:
    """Return `np.ones(size)`, in a third of the time."""
    out = np.empty(size)
    out.fill(1.0)
    return out


def matmul(left: Array, right: Array) -> Array:
    """Return `left @ right` in float64; `right` is a C- or Fortran-ordered matrix."""
    if left.size * right.shape[1] < _UNTHREADED:
        return left.dot(right)
    out = np.zeros((*left.shape[:-1], right.shape[1]))
    transposed = not right.flags.c_contiguous
    stored = right.T if transposed else right
    if stored.itemsize == 8:
        multiply(left.ravel(), stored, transposed, out.ravel())
    elif left.size == len(right):
        multiply_single(left.ravel(), stored, transposed, out.ravel())
    else:
        rows, result = left.reshape(-1, len(right)), out.reshape(-1, right.shape[1])
        height = max(16, BLOCK_ENTRIES // stored.shape[1])
        for start in range(0, len(stored), height):
            part = slice(start, start + height)
            block = stored[part].astype(np.float64)
            if transposed:
                result[:, part] = matmul(rows, block.T)
            else:
                result += matmul(rows[:, part], block)
    return out


def dot(left: Array, right: Array) -> float:
    """Return the sum of the entrywise product."""
    if left.size < _UNTHREADED:
        return float(left.dot(right) if left.ndim == 1 else np.vdot(left, right))
    return float(matmul(left.reshape(-1), np.ascontiguousarray(right).reshape(1, -1).T)[0])


def dots(left: Array, right: Array) -> list[float]:
    """Return `dot` for each pair along the first axis."""
    if len(left) == 1:
        return [dot(left, right)]
    return np.einsum("ij,ij->i", left.reshape(len(left), -1), right.reshape(len(left), -1)).tolist()


def bounds_of(sizes: Array) -> Array:
    """Return where consecutive runs of these sizes start, and where the last one ends."""
    bounds = np.zeros(sizes.size + 1, dtype=np.intp)
    np.add.accumulate(sizes, out=bounds[1:])
    return bounds


def add_upper_gram(vectors: Array, gram: Array) -> None:
    """Add `vectors @ vectors.T` to the upper triangle of `gram`."""
    by_rows = not vectors.flags.f_contiguous
    add_triangle(np.ascontiguousarray(vectors) if by_rows else vectors.T, by_rows, gram)


def gram_of_rows(vectors: Array) -> Array:
    """Return `vectors @ vectors.T`."""
    gram = np.zeros((len(vectors),) * 2)
    if vectors.size:
        add_upper_gram(vectors, gram)
        mirror(gram)
    return gram


class Cholesky:
    """The factor of a positive semi-definite matrix, damped just enough to exist."""

    def __init__(self, matrix: Array) -> None:
        self.lower, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
        damping = 16 * EPS
        while failed and damping < 1:
            diagonal = matrix.diagonal()
            shift = damping * np.where(diagonal > 0, diagonal, diagonal.max() or 1.0)
            self.lower, failed = lapack.dpotrf(matrix.T + np.diag(shift), lower=True)
            damping *= 100

    def solve(self, rhs: Array) -> Array:
        """Solve for one right-hand side, or for one in each row."""
        return lapack.dpotrs(self.lower, rhs.T, lower=True)[0].T if rhs.size else rhs

    def half_solve(self, rhs: Array, transposed: bool = False) -> Array:
        """Solve likewise with the lower factor alone, or with its transpose."""
        if not rhs.size:
            return rhs
        if rhs.ndim == 1:
            return blas.dtrsv(self.lower, rhs, lower=True, trans=transposed)
        return blas.dtrsm(1.0, self.lower, rhs.T, lower=True, trans_a=transposed).T
