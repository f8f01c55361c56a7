"""Coordinate sweeps over columns, however they are stored.

At most one of the three storages is not None, and the others are compiled away. `state` is
what a sweep keeps current:

- `gram`, the Gram matrix: `state` holds the correlations.
- `dense`, an array with a row for each column: `state` is the residual.
- `sparse`, the CSC arrays and offsets. Column `j` exceeds its centred form by `offsets[j]` times
  a unit vector, whose coefficient in the residual is kept in an extra last entry of `state`.
- None at all: `state` holds correlations that stay fixed, so a sweep is a proximal step.
"""

from typing import Any

import numpy as np

from skvarpro._kernels.jit import daxpy, kernel, subroutine
from skvarpro._typing import Array


@subroutine
def _correlation(dense: Array, sparse: Any, j: int, state: Array) -> float:
    total = 0.0
    if dense is not None:
        for i in range(state.size):
            total += dense[j, i] * state[i]
        return total
    if sparse is not None:
        values, indices, indptr, offsets = sparse
        for a in range(np.uintp(indptr[j]), np.uintp(indptr[j + 1])):
            total += values[a] * state[np.uintp(indices[a])]
        return total + offsets[j] * state[state.size - 1]
    return state[j]


@subroutine
def _move(gram: Array, dense: Array, sparse: Any, j: int, step: float, state: Array) -> None:
    if gram is not None:
        daxpy(state.size, -step, (gram, j * state.size), 1, state, 1)
    if dense is not None:
        for i in range(state.size):
            state[i] -= step * dense[j, i]
    if sparse is not None:
        values, indices, indptr, offsets = sparse
        for a in range(np.uintp(indptr[j]), np.uintp(indptr[j + 1])):
            state[np.uintp(indices[a])] -= step * values[a]
        state[state.size - 1] += step * offsets[j]


@kernel
def sweep_coordinates(
    gram: Array,
    dense: Array,
    sparse: Any,
    state: Array,
    x: Array,
    visit: Array,
    norms: Array,
    ridge: Array,
    slopes: Array,
) -> None:
    """Minimise exactly along each coordinate in `visit`; `norms` are squared column norms."""
    for j in visit:
        pull = _correlation(dense, sparse, j, state) + norms[j] * x[j]
        new = 0.0
        if norms[j] > 0 and pull > slopes[0, j]:
            new = (pull - slopes[0, j]) / (norms[j] + ridge[j])
        elif norms[j] > 0 and -pull > slopes[1, j]:
            new = (pull + slopes[1, j]) / (norms[j] + ridge[j])
        if new != x[j]:
            _move(gram, dense, sparse, j, new - x[j], state)
            x[j] = new
