"""Loops for the generalised Lasso of a signal: banded elimination, and sweeps on the dual.

LAPACK's banded routines call the BLAS for every row, which costs several times the arithmetic.
Row `i` of `bands` holds the matrix's entries from column `i - width` to `i + 2 width`. `reach` is
a tuple of length `width`, so that the loops are compiled for it.
"""

from typing import Any

import numpy as np

from skvarpro._kernels.jit import kernel
from skvarpro._typing import Array

_index = np.uint64


@kernel
def factor_banded(bands: Array, pivots: Array, reach: Any) -> None:
    """Eliminate in place with row pivoting. The last `width` rows are zero padding."""
    width = len(reach)
    for k in range(len(pivots)):
        best, largest = 0, abs(bands[_index(k), width])
        for i in range(1, width + 1):
            if abs(bands[_index(k + i), _index(width - i)]) > largest:
                best, largest = i, abs(bands[_index(k + i), _index(width - i)])
        pivots[k], top, other = best, bands[_index(k)], bands[_index(k + best)]
        for j in range(width, 3 * width + 1):
            top[j], other[_index(j - best)] = other[_index(j - best)], top[j]
        top[width] = 1 / top[width]
        for i in range(1, width + 1):
            row = bands[_index(k + i)]
            row[width - i] *= top[width]
            for j in range(width + 1, 3 * width + 1):
                row[j - i] -= row[width - i] * top[j]


@kernel
def solve_banded(bands: Array, pivots: Array, reach: Any, vectors: Array) -> None:
    """Solve in place for each row of `vectors`, which ends in `2 width` zeros."""
    width = len(reach)
    for x in vectors:
        for k in range(len(pivots)):
            other = _index(k + pivots[k])
            value, x[other] = x[other], x[_index(k)]
            x[_index(k)] = value
            for i in range(1, width + 1):
                x[_index(k + i)] -= bands[_index(k + i), width - i] * value
        for k in range(len(pivots) - 1, -1, -1):
            value = x[_index(k)]
            for j in range(2 * width, 0, -1):
                value -= bands[_index(k), width + j] * x[_index(k + j)]
            x[_index(k)] = value * bands[_index(k), width]


@kernel
def edge_sweeps(
    edges: Array, limits: Array, steps: Array, inverses: Array, x: Array, flows: Array, count: int
) -> None:
    """Let each edge in turn carry value from its higher node to its lower, up to its limit."""
    for _ in range(count):
        for k in range(len(flows)):
            i, j = edges[k, 0], edges[k, 1]
            flow = min(max(flows[k] + steps[k] * (x[i] - x[j]), -limits[k]), limits[k])
            x[i] -= inverses[i] * (flow - flows[k])
            x[j] += inverses[j] * (flow - flows[k])
            flows[k] = flow
