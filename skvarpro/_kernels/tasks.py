"""Loops over tasks with their own rows; task `t` has those from `bounds[t]` to the next."""

from math import sqrt

import numpy as np

from skvarpro._kernels.jit import LOWER, NO, TRANSPOSE, dpotrf, dpstrf, dsyrk, kernel, subroutine
from skvarpro._typing import Array


@kernel
def compress_tasks(
    X: Array,
    y: Array,
    weights: Array,
    order: Array,
    bounds: Array,
    columns: Array,
    center: bool,
    means: Array,
    out: Array,
    sizes: Array,
    block: Array,
    gram: Array,
    work: Array,
    pivots: Array,
    info: Array,
) -> None:
    """Write to `out` rows with the same Gram matrix as each task's weighted `[X[:, columns] y]`.

    A task with more rows than columns is replaced by a pivoted Cholesky factor. The rows of `X` are
    taken in `order`; `sizes` gets how many each task keeps, and `means` what `center` removed.
    """
    p, width, filled = columns.size, columns.size + 1, 0
    for t in range(sizes.size):
        first, count, total = bounds[t], bounds[t + 1] - bounds[t], 0.0
        sizes[t], mean, shift = count, means[t], work[0]
        if count == 0:
            continue
        # Shifting by the first sample keeps the digits of a column with a large mean.
        for j in range(p):
            shift[j] = X[order[first], columns[j]] if center else 0.0
        shift[p] = y[order[first]] if center else 0.0
        for i in range(count):
            row = np.uintp(order[first + i])
            for j in range(p):
                block[i, j] = X[row, np.uintp(columns[j])] - shift[j]
            block[i, p] = y[row] - shift[p]
            weight = weights[row] if center else 0.0
            total += weights[row]
            for j in range(width):
                mean[j] += weight * block[i, j]
        for j in range(width):
            mean[j] /= total
        for i in range(count):
            root = sqrt(weights[order[first + i]])
            target = out[filled + i] if count <= width else block[i]
            for j in range(width):
                target[j] = (block[i, j] - mean[j]) * root
        for j in range(width):
            mean[j] += shift[j]

        if count > width:
            dsyrk(LOWER, NO, width, count, 1.0, block, width, 0.0, gram, width)
            norms, inverses = work[0], work[1]
            for j in range(width):
                norms[j] = sqrt(gram[j, j])
                inverses[j] = 1 / norms[j] if norms[j] > 0 else 0.0
                means[t, j] += 0 * norms[j]  # shows the caller if a square has overflowed
            for i in range(width):
                for j in range(i, width):
                    gram[i, j] *= inverses[i] * inverses[j]
            dpstrf(LOWER, width, gram, width, pivots, info, -1.0, (work, width), (info, 1))
            sizes[t] = info[0]
            for i in range(sizes[t]):
                for j in range(i, width):
                    column = np.uintp(pivots[j] - 1)
                    out[filled + i, column] = gram[i, j] * norms[column]
        filled += sizes[t]


@kernel
def factor_tasks(
    images: Array, bounds: Array, lam: float, starts: Array, store: Array, info: Array
) -> int:
    """Factor `lam I + ZᵀZ` or `lam I + ZZᵀ`, whichever is smaller, for each task's `images` `Z`.

    Return how many factors failed.
    """
    rank, failures = images.shape[1], 0
    for t in range(bounds.size - 1):
        count = bounds[t + 1] - bounds[t]
        flag, side, length = (NO, rank, count) if rank < count else (TRANSPOSE, count, rank)
        if side:
            factor = (store, starts[t])
            dsyrk(
                LOWER, flag, side, length, 1.0, (images, bounds[t] * rank), rank, 0.0, factor, side
            )
            for i in range(side):
                store[starts[t] + i * (side + 1)] += lam
            dpotrf(LOWER, side, factor, side, info)
            failures += info[0] != 0
    return failures


@subroutine
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for j in range(right.size):
        total += left[j] * right[j]
    return total


@subroutine
def _add(out: Array, factor: float, vector: Array) -> None:
    for j in range(out.size):
        out[j] += factor * vector[j]


@subroutine
def _solve(factor: Array, x: Array) -> None:
    side = x.size
    for i in range(side):
        x[i] /= factor[i * side + i]
        _add(x[i + 1 :], -x[i], factor[i * side + i + 1 :])
    for i in range(side - 1, -1, -1):
        x[i] = (x[i] - _dot(factor[i * side + i + 1 :], x[i + 1 :])) / factor[i * side + i]


@kernel
def solve_tasks(
    rows: Array,
    images: Array,
    bounds: Array,
    lam: float,
    starts: Array,
    store: Array,
    directions: Array,
    dual: Array,
    loadings: Array,
    out: Array,
) -> None:
    """For each task, with rows `[A y]` and `K = lam I + ZZᵀ`, set `dual = K⁻¹ [A y] direction`.

    A direction may leave out the weight of `y`. `loadings` gets `Zᵀ dual`, and `out` `Aᵀ dual`.
    """
    rank = images.shape[1]
    for t in range(bounds.size - 1):
        first, count = bounds[t], bounds[t + 1] - bounds[t]
        u, v, factor = dual[first : first + count], loadings[t], store[starts[t] :]
        for i in range(count):
            u[i] = _dot(rows[first + i], directions[t])
        if count <= rank:
            _solve(factor, u)
        for i in range(count):
            _add(v, u[i], images[first + i])
        if count > rank:
            _solve(factor, v)
            for i in range(count):
                u[i] = (u[i] - _dot(images[first + i], v)) / lam
        for i in range(count):
            _add(out[t], u[i], rows[first + i])
