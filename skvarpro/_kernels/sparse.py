"""Loops over compressed sparse matrices."""

import numpy as np

from skvarpro._kernels.jit import kernel
from skvarpro._typing import Array


@kernel
def count_columns(indices: Array, counts: Array) -> None:
    """Count the entries in each column of a CSR matrix."""
    for column in indices:
        counts[np.uintp(column)] += 1


@kernel
def gather_columns(
    values: Array, indices: Array, indptr: Array, cursors: Array, rows: Array, out: Array
) -> None:
    """Copy columns of a CSR matrix to CSC arrays, from their `cursors` on; -1 skips a column."""
    for row in range(indptr.size - 1):
        for a in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            column = np.uintp(indices[a])
            cursor = cursors[column]
            if cursor >= 0:
                rows[np.uintp(cursor)], out[np.uintp(cursor)] = row, values[a]
                cursors[column] = cursor + 1


@kernel
def scale_entries(
    values: Array, indices: Array, indptr: Array, factors: Array, rows: Array, out: Array
) -> None:
    """Multiply row `j` of a CSR matrix by `factors[rows[j]]`, entry by entry."""
    for j in range(rows.size):
        for a in range(np.uintp(indptr[j]), np.uintp(indptr[j + 1])):
            out[a] = values[a] * factors[np.uintp(rows[j]), np.uintp(indices[a])]


@kernel
def add_half_gram(values: Array, indices: Array, indptr: Array, start: int, half: Array) -> None:
    """Add to `half` a matrix `H` with `H + H.T = X.T @ X`, for `X` in CSR form.

    With `start > 0` the indices must be sorted; the rows of `H` before `start` are left out.
    """
    for row in range(indptr.size - 1):
        first, a = indptr[row], indptr[row + 1] - 1
        # Two entries at a time, since most of the time goes on leaving the short inner loop.
        while a >= first and indices[a] >= start:
            i, u = np.uintp(indices[a]), values[a]
            j, v, rest = i, 0.0, a
            if a > first and indices[a - 1] >= start:
                j, v, rest = np.uintp(indices[a - 1]), values[a - 1], a - 1
            for b in range(np.uintp(first), np.uintp(rest)):
                column, value = np.uintp(indices[b]), values[b]
                half[i, column] += u * value
                half[j, column] += v * value
            half[i, i] += 0.5 * u * u
            half[j, j] += 0.5 * v * v
            half[i, j] += u * v
            a = rest - 1


@kernel
def add_transpose(matrix: Array, start: int) -> None:
    """Add its transpose to `matrix`, but for its leading `start` × `start` block."""
    for i in range(start, matrix.shape[0]):
        for j in range(i + 1):
            matrix[i, j] = matrix[j, i] = matrix[i, j] + matrix[j, i]
