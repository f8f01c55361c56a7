"""Loops over dense matrices."""

import numpy as np

from skvarpro._kernels.jit import LOWER, NO, TRANSPOSE, daxpy, dgemm, dgemv, dsyrk, kernel
from skvarpro._typing import Array


@kernel
def multiply(left: Array, right: Array, transposed: bool, out: Array) -> None:
    """Set `out` to `left @ right`, or to `left @ right.T`. `left` and `out` are flattened."""
    height, width = right.shape
    flag, inner, size = (TRANSPOSE, width, height) if transposed else (NO, height, width)
    count = left.size // inner
    if count < 3:  # dgemm first packs `right`, which costs as much as a product
        for i in range(count):
            dgemv(flag, width, height, 1.0, right, width, (left, i * inner), 1, 0.0,
                  (out, i * size), 1)  # fmt: skip
    else:
        dgemm(flag, NO, size, count, inner, 1.0, right, width, left, inner, 0.0, out, size)


@kernel
def multiply_single(left: Array, right: Array, transposed: bool, out: Array) -> None:
    """As `multiply`, for a vector and a float32 matrix, with float64 sums. `out` starts at 0."""
    height, width = right.shape
    for i in range(height):
        if transposed:
            total = 0.0
            for j in range(width):
                total += right[i, j] * left[j]
            out[i] = total
        else:
            factor = left[i]
            for j in range(width):
                out[j] += right[i, j] * factor


@kernel
def add_gram(vectors: Array, start: int, gram: Array) -> None:
    """Add `vectors @ vectors.T` to `gram`, but for its leading `start` × `start` block."""
    size, length = vectors.shape
    new = (vectors, start * length)
    dgemm(TRANSPOSE, NO, size - start, start, length, 1.0, new, length, vectors, length, 1.0,
          (gram, start), size)  # fmt: skip
    dsyrk(LOWER, TRANSPOSE, size - start, length, 1.0, new, length, 1.0,
          (gram, start * size + start), size)  # fmt: skip
    for j in range(start, size):
        for i in range(j):
            gram[j, i] = gram[i, j]


@kernel
def copy_submatrix(matrix: Array, indices: Array, out: Array) -> None:
    """Copy `matrix[indices][:, indices]` to the leading block of `out`."""
    for i in range(indices.size):
        row = indices[i]
        for j in range(indices.size):
            out[i, j] = matrix[row, np.uintp(indices[j])]


@kernel
def gather(
    X: Array, rows: Array, columns: Array, shifts: Array, roots: Array, tile: int, out: Array
) -> None:
    """Set `out` to `((X[rows][:, columns] - shifts) * roots[:, None]).T`, `tile` rows at a time."""
    for start in range(0, rows.size, tile):
        stop = start + tile if start + tile < rows.size else rows.size
        for j in range(columns.size):
            column, shift = np.uintp(columns[j]), shifts[j]
            for i in range(np.uintp(start), np.uintp(stop)):
                out[j, i] = (X[np.uintp(rows[i]), column] - shift) * roots[i]


@kernel
def subtract_outer(matrix: Array, left: Array, right: Array) -> None:
    """Subtract `outer(left, right)` from `matrix` without forming it."""
    for i in range(left.size):
        daxpy(right.size, -left[i], right, 1, (matrix, i * right.size), 1)
