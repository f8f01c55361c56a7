"""Coordinate sweeps over columns, however they are stored.

At most one of the three storages is not None, and the others are compiled away. `state` is
what a sweep keeps current:

- `gram`, the Gram matrix: `state` holds the correlations.
- `dense`, an array with a row for each column: `state` is the residual.
- `sparse`, the CSC arrays and offsets. Column `j` exceeds its centred form by `offsets[j]` times
  a unit vector, whose coefficient in the residual is kept in an extra last entry of `state`.
- None at all: `state` holds correlations that stay fixed, so a sweep is a proximal step.
"""

from math import copysign, sqrt
from typing import Any

import numpy as np

from skvarpro._kernels.jit import daxpy, kernel, subroutine
from skvarpro._typing import Array

_BLOCK_STEPS = 4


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
    norms: Array,
    weights: Array,
    slope: float,
    ridge: float,
    positive: bool,
) -> None:
    """Minimise exactly along each coordinate; `slope` and `ridge` are per unit of its weight."""
    for j in range(x.size):
        pull = _correlation(dense, sparse, j, state) + norms[j] * x[j]
        bound, new = slope * weights[j], 0.0
        if norms[j] > 0 and (pull > bound or (pull < -bound and not positive)):
            new = (pull - copysign(bound, pull)) / (norms[j] + ridge * weights[j])
        if new != x[j]:
            _move(gram, dense, sparse, j, new - x[j], state)
            x[j] = new


@kernel
def measure_blocks(
    gram: Array,
    dense: Array,
    sparse: Any,
    state: Array,
    bounds: Array,
    starts: Array,
    blocks: Array,
    curvatures: Array,
) -> None:
    """Pack each group's Gram matrix into `blocks`, and bound its norm. `state` is a zero vector."""
    for g in range(curvatures.size):
        first, size = bounds[g], bounds[g + 1] - bounds[g]
        squares = largest = 0.0
        for a in range(size):
            _move(None, dense, sparse, first + a, -1.0, state)
            row = 0.0
            for b in range(size):
                if gram is not None:
                    entry = gram[first + a, first + b]
                elif b < a:
                    entry = blocks[starts[g] + b * size + a]
                else:
                    entry = _correlation(dense, sparse, first + b, state)
                blocks[starts[g] + a * size + b] = entry
                squares += entry * entry
                row += entry if entry > 0 else -entry
            _move(None, dense, sparse, first + a, 1.0, state)
            largest = row if row > largest else largest
        curvatures[g] = largest if largest < sqrt(squares) else sqrt(squares)


@kernel
def sweep_groups(
    gram: Array,
    dense: Array,
    sparse: Any,
    state: Array,
    x: Array,
    bounds: Array,
    curvatures: Array,
    starts: Array,
    blocks: Array,
    weights: Array,
    shares: tuple[float, float, float],
    positive: bool,
    work: Array,
    lams: Array,
    out: Array,
    repeats: int,
    tol: float,
) -> int:
    """Take proximal steps on each group in turn; `state` and `x` have a row for each target.

    `shares` scale `lam * weights` into those of the group's norm, its ℓ1 norm and its ridge.
    Once no step changes a gradient by more than `tol` times the first, `x` is copied to `out`
    and the next of `lams` begins. Return how many settled, each within `repeats` sweeps.
    """
    n_targets, pull, new, trial = x.shape[0], work[0], work[1], work[2]
    done, left = 0, repeats
    while done < lams.size and left:
        settled, left = True, left - 1
        for g in range(weights.size):
            first, size, curvature = bounds[g], bounds[g + 1] - bounds[g], curvatures[g]
            weight = lams[done] * weights[g]
            strength, slope, ridge = shares[0] * weight, shares[1] * weight, shares[2] * weight
            for t in range(n_targets):
                for a in range(size):
                    pull[t, a] = _correlation(dense, sparse, first + a, state[t])
                    new[t, a] = x[t, first + a]
            # Further steps on the group alone are cheap, as they need only its Gram matrix.
            for step in range(_BLOCK_STEPS if size > 1 and blocks.size else 1):
                norm = moved = 0.0
                for t in range(n_targets):
                    for a in range(size):
                        z = pull[t, a] + curvature * new[t, a]
                        low = z + slope if z < -slope and not positive else 0.0
                        trial[t, a] = z - slope if z > slope else low
                        norm += trial[t, a] * trial[t, a]
                norm, shrink = sqrt(norm), 0.0
                if norm > strength * (1 + 1e-13) and curvature > 0:
                    shrink = (1 - strength / norm) / (curvature + ridge)
                for t in range(n_targets):
                    for a in range(size):
                        change = shrink * trial[t, a] - new[t, a]
                        new[t, a] = shrink * trial[t, a]
                        moved += change * change
                        if change != 0 and size > 1 and blocks.size:
                            for b in range(np.uintp(size)):
                                pull[t, b] -= change * blocks[np.uintp(starts[g] + a * size) + b]
                if curvature * sqrt(moved) <= tol * strength:
                    break
                settled = settled and step > 0
            for t in range(n_targets):
                for a in range(size):
                    if new[t, a] != x[t, first + a]:
                        _move(gram, dense, sparse, first + a, new[t, a] - x[t, first + a], state[t])
                        x[t, first + a] = new[t, a]
        if settled:
            for t in range(n_targets):
                for j in range(x.shape[1]):
                    out[done, t, j] = x[t, j]
            done, left = done + 1, repeats
    return done
