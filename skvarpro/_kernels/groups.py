"""Loops over groups of consecutive slots; group `g` has those from `bounds[g]` to the next."""

from math import sqrt

from skvarpro._kernels.jit import daxpy, kernel
from skvarpro._typing import Array


@kernel
def sparse_group_dual_norms(sizes: Array, bounds: Array, l1_ratio: float, out: Array) -> None:
    """Solve `|max(sizes_g - l1_ratio ν, 0)| = (1 - l1_ratio) ν` for each group (Ndiaye et al.).

    The left side less the right is convex and falling in `ν`, so Newton's method rises to it.
    """
    for g in range(out.size):
        nu = 0.0
        for _ in range(100):
            total = squares = 0.0
            for j in range(bounds[g], bounds[g + 1]):
                excess = sizes[j] - l1_ratio * nu
                if excess > 0:
                    total, squares = total + excess, squares + excess * excess
            if squares == 0:
                break
            norm = sqrt(squares)
            step = (norm - (1 - l1_ratio) * nu) / (l1_ratio * total / norm + 1 - l1_ratio)
            nu += step
            if step <= 1e-15 * nu:
                break
        out[g] = nu


@kernel
def combine_rows(matrix: Array, rows: Array, factors: Array, bounds: Array, out: Array) -> None:
    """Add to `out[g]` the sum of `factors[j] * matrix[rows[j]]` over the slots `j` of group `g`."""
    width = matrix.shape[1]
    for g in range(bounds.size - 1):
        for j in range(bounds[g], bounds[g + 1]):
            daxpy(width, factors[j], (matrix, rows[j] * width), 1, (out, g * width), 1)
