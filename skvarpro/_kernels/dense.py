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
def add_triangle(block: Array, by_rows: bool, gram: Array) -> None:
    """Add to the upper triangle of `gram` the products of the rows of `block`, or its columns."""
    height, width = block.shape
    flag, size, length = (TRANSPOSE, height, width) if by_rows else (NO, width, height)
    dsyrk(LOWER, flag, size, length, 1.0, block, width, 1.0, gram, size)


@kernel
def mirror(matrix: Array) -> None:
    """Copy the upper triangle of `matrix` to the lower."""
    size = len(matrix)
    for first in range(0, size, 8):  # a cache line of each row at a time
        for i in range(first + 8 if first + 8 < size else size):
            for j in range(first if first > i else i + 1, first + 8 if first + 8 < size else size):
                matrix[np.uintp(j), i] = matrix[i, np.uintp(j)]


@kernel
def add_narrow_gram(
    X: Array,
    rows: Array,
    roots: Array,
    subset: Array,
    shifts: Array,
    probes: Array,
    work: Array,
    gram: Array,
) -> None:
    """Add the Gram matrix of the shifted, weighted columns of `X[rows[subset]]` and `probes`."""
    size, tile = work.shape
    p = shifts.size
    for start in range(0, subset.size, tile):
        count = np.uintp(tile if start + tile < subset.size else subset.size - start)
        for i in range(count):
            position = np.uintp(subset[np.uintp(start) + i])
            row, root = np.uintp(rows[position]), roots[position]
            for j in range(p):
                work[j, i] = (X[row, j] - shifts[j]) * root
        for j in range(size - p):
            for i in range(count):
                work[np.uintp(p + j), i] = probes[j, np.uintp(start) + i]
        for a in range(size):
            for b in range(a + 1):
                total = 0.0
                for i in range(count):
                    total += work[a, i] * work[b, i]
                gram[a, b] = gram[b, a] = gram[a, b] + total


@kernel
def add_column_moments(
    X: Array, rows: Array, weights: Array, shifts: Array, sums: Array, squares: Array
) -> None:
    """Add the weighted sums of the shifted columns of `X[rows]`, and of their squares."""
    by_rows = X.strides[0] > X.strides[1]
    for i in range(rows.size if by_rows else 0):
        row, weight = np.uintp(rows[i]), weights[i]
        for j in range(shifts.size):
            value = X[row, j] - shifts[j]
            sums[j] += weight * value
            squares[j] += weight * value * value
    for j in range(0 if by_rows else shifts.size):
        total = square = 0.0
        for i in range(rows.size):
            value = X[np.uintp(rows[i]), j] - shifts[j]
            total, square = total + weights[i] * value, square + weights[i] * value * value
        sums[j], squares[j] = sums[j] + total, squares[j] + square


@kernel
def copy_submatrix(matrix: Array, indices: Array, out: Array) -> None:
    """Copy `matrix[indices][:, indices]` to the leading block of `out`."""
    for i in range(indices.size):
        row = indices[i]
        for j in range(indices.size):
            out[i, j] = matrix[row, np.uintp(indices[j])]


@kernel
def gather(
    X: Array, rows: Array, columns: Array, roots: Array, center: bool, means: Array, out: Array
) -> None:
    """Copy weighted columns of `X[rows]` to the rows of `out`.

    With `center` their means are removed, and stored. Shifting by the first sample beforehand
    keeps the digits of a column with a large mean, and makes a constant one exactly zero.
    """
    n, by_rows = rows.size, X.strides[0] > X.strides[1]
    for i in range(n if by_rows else 0):
        row = np.uintp(rows[i])
        for j in range(columns.size):
            out[j, i] = X[row, np.uintp(columns[j])]
    for j in range(columns.size):
        column = np.uintp(columns[j])
        for i in range(0 if by_rows else n):
            out[j, i] = X[np.uintp(rows[i]), column]
        shift, total = out[j, 0] if center else 0.0, 0.0
        for i in range(n):
            out[j, i] = (out[j, i] - shift) * roots[i]
            total += out[j, i] * roots[i]
        if center:
            daxpy(n, -total / n, roots, 1, (out, j * n), 1)
            means[column] = shift + total / n


@kernel
def subtract_outer(matrix: Array, left: Array, right: Array) -> None:
    """Subtract `outer(left, right)` from `matrix` without forming it."""
    for i in range(left.size):
        daxpy(right.size, -left[i], right, 1, (matrix, i * right.size), 1)
