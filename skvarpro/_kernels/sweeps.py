"""Coordinate sweeps over columns, however they are stored.

At most one of the three storages is not None, and the others are compiled away. `state` is
what a sweep keeps current:

- `gram`, the Gram matrix: `state` holds the correlations.
- `dense`, an array with a row for each column: `state` is the residual, then a zero.
- `sparse`, the CSC arrays and offsets. Column `j` exceeds its centred form by `offsets[j]` times
  a unit vector, whose coefficient in the residual is kept in that last entry of `state`.
- None at all: `state` holds correlations that stay fixed, so a sweep is a proximal step.
"""

from math import inf, sqrt
from typing import Any

import numpy as np

from skvarpro._kernels.jit import (
    LOWER,
    NO,
    TRANSPOSE,
    VECTORS,
    dcopy,
    dgemv,
    dposv,
    dsyev,
    kernel,
    subroutine,
)
from skvarpro._typing import Array

# The least curvature assumed within a group, relative to its largest.
_FLATTEST = 1e-10
_REGULARIZATION = 1e-8
_THOROUGH_EVERY = 4
# BLAS takes several columns in one reading of the state, which repays its call from this size on.
_BLAS_BLOCK = 3


@subroutine
def _correlation(dense: Array, sparse: Any, j: int, state: Array) -> float:
    total = 0.0
    if dense is not None:
        for i in range(dense.shape[1]):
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
        for i in range(state.size):
            state[i] -= step * gram[j, i]
    if dense is not None:
        for i in range(dense.shape[1]):
            state[i] -= step * dense[j, i]
    if sparse is not None:
        values, indices, indptr, offsets = sparse
        for a in range(np.uintp(indptr[j]), np.uintp(indptr[j + 1])):
            state[np.uintp(indices[a])] -= step * values[a]
        state[state.size - 1] += step * offsets[j]


@subroutine
def _correlate_block(
    dense: Array, sparse: Any, first: int, size: int, state: Array, out: Array
) -> None:
    if dense is not None:  # noqa: SIM102 (numba prunes only a bare test for None)
        if size >= _BLAS_BLOCK:
            n = dense.shape[1]
            dgemv(TRANSPOSE, n, size, 1.0, (dense, first * n), n, state, 1, 0.0, out, 1)
            return
    for a in range(size):
        out[a] = _correlation(dense, sparse, first + a, state)


@subroutine
def _move_block(
    gram: Array, dense: Array, sparse: Any, first: int, size: int, steps: Array, state: Array
) -> None:
    if size >= _BLAS_BLOCK:
        if gram is not None:
            n = gram.shape[1]
            dgemv(NO, n, size, -1.0, (gram, first * n), n, steps, 1, 1.0, state, 1)
            return
        if dense is not None:
            n = dense.shape[1]
            dgemv(NO, n, size, -1.0, (dense, first * n), n, steps, 1, 1.0, state, 1)
            return
    for a in range(size):
        if steps[a] != 0:
            _move(gram, dense, sparse, first + a, steps[a], state)


@kernel
def diagonalize_blocks(
    gram: Array,
    dense: Array,
    sparse: Any,
    state: Array,
    bounds: Array,
    starts: Array,
    store: Array,
    spectrum: Array,
    work: Array,
    info: Array,
) -> None:
    """Set `spectrum` to the eigenvalues of each group's Gram matrix. `state` is zero.

    From `starts[g]` on, `store` holds the eigenvectors and then the eigenvalues of group `g`.
    They are computed only where it is still zero.
    """
    for g in range(bounds.size - 1):
        first, size = bounds[g], bounds[g + 1] - bounds[g]
        values = starts[g] + size * size
        if store[values + size - 1] == 0:
            for a in range(size):
                _move(None, dense, sparse, first + a, -1.0, state)
                for b in range(a, size):
                    if gram is not None:
                        entry = gram[first + a, first + b]
                    else:
                        entry = _correlation(dense, sparse, first + b, state)
                    store[starts[g] + a * size + b] = entry
                _move(None, dense, sparse, first + a, 1.0, state)
            block = (store, starts[g])
            dsyev(VECTORS, LOWER, size, block, size, (store, values), work, work.size, info)
        least = _FLATTEST * store[values + size - 1]
        for a in range(size):
            spectrum[first + a] = store[values + a] if store[values + a] > least else least


@subroutine
def _sweep_coordinates(
    gram: Array,
    dense: Array,
    sparse: Any,
    state: Array,
    x: Array,
    spectrum: Array,
    weights: Array,
    slope: float,
    ridge: float,
    positive: bool,
    thorough: bool,
) -> tuple[float, float]:
    """Minimise exactly along each coordinate; see `sweep`."""
    value = largest = 0.0
    for j in range(x.size):
        if x[j] == 0 and not thorough:
            continue
        pull = _correlation(dense, sparse, j, state) + spectrum[j] * x[j]
        bound, new = slope * weights[j], 0.0
        if spectrum[j] > 0 and (pull > bound or (pull < -bound and not positive)):
            excess = bound if pull > 0 else -bound
            new = (pull - excess) / (spectrum[j] + ridge * weights[j])
            value += new * (excess + ridge * weights[j] * new / 2)
        if new != x[j]:
            _move(gram, dense, sparse, j, new - x[j], state)
            moved = spectrum[j] * (new - x[j] if new > x[j] else x[j] - new)
            moved /= weights[j] if weights[j] else 1.0
            largest = moved if moved > largest else largest
            x[j] = new
    return value, largest


@subroutine
def _solve_block(
    work: Array, size: int, rotation: Array, spectrum: Array, strength: float, ridge: float
) -> float:
    """Minimise over one group, and return the squared change of its gradient.

    `work[0]` is its pull, and `work[1]` its value, old and then new.
    """
    n_targets, norm, total = work.shape[1], 0.0, 0.0
    for a in range(size):
        work[3, 0, a] = 0.0
        for t in range(n_targets):
            pull = old = 0.0
            for b in range(size):
                pull += rotation[np.uintp(a * size + b)] * work[0, t, b]
                old += rotation[np.uintp(a * size + b)] * work[1, t, b]
            work[2, t, a] = z = pull + spectrum[a] * old
            work[4, t, a] = old
            work[3, 0, a] += z * z
            norm += old * old
        total += work[3, 0, a]
    # The new norm solves Σ z² / (σ norm + strength)² = 1, whose inverse root is nearly linear.
    is_active, norm = total > strength * strength * (1 + 1e-13), sqrt(norm) if strength else 1.0
    for _ in range(50 if is_active and strength else 0):
        value = slope = 0.0
        for a in range(size):
            inverse = 1 / ((spectrum[a] + ridge) * norm + strength)
            value += work[3, 0, a] * inverse * inverse
            slope += work[3, 0, a] * inverse * inverse * inverse * (spectrum[a] + ridge)
        step = (sqrt(value) - 1) * value / slope
        norm = norm + step if norm + step > 0 else 0.0
        if step * step <= 1e-14 * norm * norm:
            break
    moved = 0.0
    for a in range(size):
        factor = norm / ((spectrum[a] + ridge) * norm + strength) if is_active else 0.0
        for t in range(n_targets):
            work[2, t, a] *= factor
            change = spectrum[a] * (work[2, t, a] - work[4, t, a])
            moved += change * change
    for b in range(size):
        for t in range(n_targets):
            total = 0.0
            for a in range(size):
                total += rotation[np.uintp(a * size + b)] * work[2, t, a]
            work[1, t, b] = total
    return moved


@subroutine
def _step_block(
    work: Array,
    size: int,
    curvature: float,
    strength: float,
    slope: float,
    ridge: float,
    positive: bool,
) -> float:
    """Take a proximal step on one group; otherwise as `_solve_block`."""
    norm = moved = 0.0
    for t in range(work.shape[1]):
        for a in range(size):
            z = work[0, t, a] + curvature * work[1, t, a]
            low = z + slope if z < -slope and not positive else 0.0
            work[2, t, a] = z = z - slope if z > slope else low
            norm += z * z
    norm = sqrt(norm)
    shrink = (1 - strength / norm) / (curvature + ridge) if norm > strength * (1 + 1e-13) else 0.0
    for t in range(work.shape[1]):
        for a in range(size):
            change = curvature * (shrink * work[2, t, a] - work[1, t, a])
            work[1, t, a] = shrink * work[2, t, a]
            moved += change * change
    return moved


@subroutine
def _sweep_groups(
    gram: Array,
    dense: Array,
    sparse: Any,
    state: Array,
    x: Array,
    spectrum: Array,
    groups: Any,
    weights: Array,
    shares: tuple[float, float, float],
    positive: bool,
    thorough: bool,
) -> tuple[float, float]:
    """Update each group; see `sweep`."""
    bounds, starts, rotations, work = groups
    value = largest = 0.0
    for g in range(weights.size):
        first, size = bounds[g], bounds[g + 1] - bounds[g]
        strength, slope, ridge = (
            shares[0] * weights[g],
            shares[1] * weights[g],
            shares[2] * weights[g],
        )
        curvature, pulled, is_zero = spectrum[first + size - 1], 0.0, True
        for t in range(x.shape[0]):
            for a in range(size):
                work[1, t, a] = x[t, first + a]
                is_zero &= work[1, t, a] == 0
        if is_zero and not thorough:
            continue
        for t in range(x.shape[0]):
            _correlate_block(dense, sparse, first, size, state[t], work[0, t])
            for a in range(size):
                pulled += work[0, t, a] * work[0, t, a]
        if is_zero and (pulled <= strength * strength or curvature <= 0):
            continue
        if rotations.size and curvature > 0:
            moved = _solve_block(
                work, size, rotations[starts[g] :], spectrum[first:], strength, ridge
            )
        else:
            moved = _step_block(
                work, size, curvature, strength if curvature > 0 else inf, slope, ridge, positive
            )
        squares = 0.0
        for t in range(x.shape[0]):
            for a in range(size):
                new = work[1, t, a]
                work[2, t, a], x[t, first + a] = new - x[t, first + a], new
                squares += new * new
                value += slope * (new if new > 0 else -new)
            _move_block(gram, dense, sparse, first, size, work[2, t], state[t])
        value += strength * sqrt(squares) + ridge * squares / 2
        moved = sqrt(moved) / (weights[g] if weights[g] else 1.0)
        largest = moved if moved > largest else largest
    return value, largest


@kernel
def sweep(
    gram: Array,
    dense: Array,
    sparse: Any,
    state: Array,
    x: Array,
    spectrum: Array,
    groups: Any,
    weights: Array,
    shares: tuple[float, float, float],
    positive: bool,
    lam: float,
    thorough: bool,
) -> tuple[float, float]:
    """Sweep over the non-zero terms, or over all if `thorough`.

    Return the penalty, and the largest change of a term's gradient over its weight.

    `state` and `x` have a row for each target, and `spectrum` holds each term's curvatures, the
    largest last. `shares` scale `weights` into those of a term's Euclidean norm, its ℓ1 norm and
    its ridge. `groups` is None for single coordinates, else the groups' bounds, where their
    rotations start, those (or nothing, for proximal steps), and scratch space.
    """
    norm, l1, ridge = lam * shares[0], lam * shares[1], lam * shares[2]
    if groups is not None:
        return _sweep_groups(gram, dense, sparse, state, x, spectrum, groups, weights,
                             (norm, l1, ridge), positive, thorough)  # fmt: skip
    return _sweep_coordinates(gram, dense, sparse, state[0], x[0], spectrum, weights, norm + l1,
                              ridge, positive, thorough)  # fmt: skip


@kernel
def accelerated_sweeps(
    gram: Array,
    dense: Array,
    sparse: Any,
    state: Array,
    x: Array,
    spectrum: Array,
    groups: Any,
    weights: Array,
    shares: tuple[float, float, float],
    positive: bool,
    linear: Array,
    scales: Array,
    points: Array,
    changes: Array,
    steps: Array,
    products: Array,
    memo: Array,
    info: Array,
    lams: Array,
    out: Array,
    repeats: int,
    tol: float,
) -> int:
    """Sweep with Anderson acceleration; return how many of `lams` settled, in `repeats` each.

    Each sweep starts from the combination of recent results whose steps would cancel best. The
    state is affine in `x`, so both are combined at once: they are views of `points[0]`.
    `points[1]` is the best result so far, and `points[2]` the solution for the previous `lam`.
    `changes` and `steps` hold differences of results and of steps, which stay useful from one
    `lam` to the next; the last two rows of `steps` are the current step and the one before.
    `products` is their Gram matrix, then scratch. `memo` holds the number of differences, the
    best objective and its rounding, the last two `lam`, the last error and the sweeps so far.
    `linear` is `Aᵀy`, for the Gram storage.
    """
    memory, length, size, k = changes.shape[0], points.shape[1], x.size, x.shape[1]
    done, left, largest = 0, repeats, 0.0
    while done < lams.size and left:
        left, memo[6] = left - 1, memo[6] + 1
        if lams[done] != memo[3]:  # extend the line through the last two solutions
            ratio = (memo[3] - lams[done]) / (memo[4] - memo[3])
            for i in range(length):
                step = ratio * (points[0, i] - points[2, i]) if 0 < ratio < 2 else 0.0
                points[2, i] = points[0, i]
                points[0, i] += step
            memo[1], memo[3], memo[4] = inf, lams[done], memo[3]
        dcopy(size, points, 1, (steps, memory * size), 1)
        goal = tol * lams[done]
        thorough = (
            gram is not None or (repeats - left) % _THOROUGH_EVERY == 1 or largest <= 3 * goal
        )
        objective, largest = sweep(gram, dense, sparse, state, x, spectrum, groups, weights,
                                   shares, positive, lams[done], thorough)  # fmt: skip
        for t in range(x.shape[0]):
            if gram is not None:
                for j in range(k):
                    objective -= x[t, j] * (linear[t, j] + state[t, j]) / 2
            else:
                for i in range(state.shape[1]):
                    objective += state[t, i] * state[t, i] / 2
                objective -= state[t, state.shape[1] - 1] * state[t, state.shape[1] - 1]
            for j in range(k):
                steps[memory, t * k + j] = (x[t, j] - steps[memory, t * k + j]) * scales[j]

        count = int(memo[0])
        if not objective <= memo[1] + memo[2]:  # the combination misled
            dcopy(length, (points, length), 1, points, 1)
            memo[0], memo[1] = 0, inf
            continue
        if memo[1] < inf:
            slot, count = count % memory, count + 1
            for i in range(length):
                changes[slot, i] = points[0, i] - points[1, i]
            for i in range(size):
                steps[slot, i] = steps[memory, i] - steps[memory + 1, i]
            dgemv(TRANSPOSE, size, count if count < memory else memory, 1.0, steps, size,
                  (steps, slot * size), 1, 0.0, (products, slot * memory), 1)  # fmt: skip
            for i in range(memory):
                products[i, slot] = products[slot, i]
        memo[0], memo[1], memo[5] = count, objective, largest / lams[done]
        dcopy(length, points, 1, (points, length), 1)
        dcopy(size, (steps, memory * size), 1, (steps, (memory + 1) * size), 1)

        if thorough and largest <= goal:
            dcopy(size, points, 1, (out, done * size), 1)
            done, left = done + 1, repeats
        elif count:
            used = count if count < memory else memory
            # Differences far smaller than the step are noise, which a huge weight would amplify.
            current = 0.0
            for i in range(size):
                current += steps[memory, i] * steps[memory, i]
            for i in range(used):
                for j in range(i, used):
                    products[memory + i, j] = products[i, j]
                products[memory + i, i] += _REGULARIZATION * (products[i, i] + current)
            mix = (products, 2 * memory * memory)
            dgemv(TRANSPOSE, size, used, 1.0, steps, size, (steps, memory * size), 1, 0.0, mix, 1)
            dposv(LOWER, used, 1, (products, memory * memory), memory, mix, memory, info)
            if info[0]:
                memo[0] = 0
            else:
                dgemv(NO, length, used, -1.0, changes, length, mix, 1, 1.0, points, 1)
    return done
