"""Coordinate sweeps over columns however they are stored.

A storage is `(values, indices, indptr, offsets)`, and `state` is what a sweep keeps current:

- Gram matrix: `indptr` is None, `values` is the matrix, `state` holds the correlations.
- Dense columns: `indices` is None, `state` is the residual.
- Sparse columns: CSC arrays. Column `j` is short of its centred form by `offsets[j]` times a
  unit vector, whose coefficient in the residual is kept in an extra last entry of `state`.
- None at all: `state` holds correlations that stay fixed, so a sweep is a proximal step.
"""

import numpy as np

from skvarpro._kernels.jit import kernel, subroutine
from skvarpro._typing import Array


@subroutine
def _correlation(
    values: Array, indices: Array, indptr: Array, offsets: Array, j: int, state: Array
) -> float:
    if indptr is None:
        return state[j]
    total = 0.0
    if indices is None:
        for i in range(state.size):
            total += values[j, i] * state[i]
        return total
    for a in range(np.uintp(indptr[j]), np.uintp(indptr[j + 1])):
        total += values[a] * state[np.uintp(indices[a])]
    return total + offsets[j] * state[state.size - 1]


@subroutine
def _move(
    values: Array, indices: Array, indptr: Array, offsets: Array, j: int, step: float, state: Array
) -> None:
    if values is None:
        return
    if indices is None:
        for i in range(state.size):
            state[i] -= step * values[j, i]
    else:
        for a in range(np.uintp(indptr[j]), np.uintp(indptr[j + 1])):
            state[np.uintp(indices[a])] -= step * values[a]
        state[state.size - 1] += step * offsets[j]


@kernel
def sweep_coordinates(
    values: Array,
    indices: Array,
    indptr: Array,
    offsets: Array,
    state: Array,
    x: Array,
    visit: Array,
    norms: Array,
    ridge: Array,
    slopes: Array,
) -> None:
    """Minimise exactly along each coordinate in `visit`; `norms` are squared column norms."""
    for j in visit:
        pull = _correlation(values, indices, indptr, offsets, j, state) + norms[j] * x[j]
        new = 0.0
        if norms[j] > 0 and pull > slopes[0, j]:
            new = (pull - slopes[0, j]) / (norms[j] + ridge[j])
        elif norms[j] > 0 and -pull > slopes[1, j]:
            new = (pull + slopes[1, j]) / (norms[j] + ridge[j])
        if new != x[j]:
            _move(values, indices, indptr, offsets, j, new - x[j], state)
            x[j] = new
