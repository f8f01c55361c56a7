"""Primal-dual steps and the duality gap for total variation with a pointwise data term.

Each channel is a flat row with `pad` zeros on both sides, so that the neighbour along an axis is
a fixed stride away and every loop is long. Bit `a` of `inside` says whether a pixel has a next
one along axis `a`. An unknown value of `y` is NaN. Indices are unsigned, or loops would test for
negative ones and not be vectorised.
"""

from typing import Any

import numpy as np

from skvarpro._kernels.jit import kernel, subroutine
from skvarpro._typing import Array

# Pixels that are processed together. The arrays of a chunk fit in the first-level cache.
CHUNK = 1024
_index = np.uint64


@subroutine
def _difference(x: Array, i: Any, axis: int, flags: Any, strides: Any, scales: Any) -> Any:
    scale = scales[axis]
    return (x[i + strides[axis]] - x[i]) * (scale if flags & np.uint8(1 << axis) else scale - scale)


@subroutine
def _divergence(q: Any, c: Any, i: Any, strides: Any, scales: Any) -> Any:
    total = scales[0] * (q[0, c, i] - q[0, c, i - strides[0]])
    for axis in range(1, len(strides)):
        total += scales[axis] * (q[axis, c, i] - q[axis, c, i - strides[axis]])
    return total


@subroutine
def _primal(state: Any, data: Any, grid: Any, step: Array, start: Any, count: Any) -> None:
    x, leap, q, _ = state
    y, lower, upper = data
    _, strides, scales, pad = grid
    tau, relaxation, shrink, limit = step[0], step[2], step[3], step[4]
    for c in range(len(x)):
        low, high = lower[c], upper[c]
        if limit < 0:  # plain denoising
            for j in range(count):
                i = pad + start + _index(j)
                old = x[c, i]
                move = shrink * (
                    _divergence(q, c, i, strides, scales) + y[c, start + _index(j)] - old
                )
                leap[c, i] = old + move + move
                x[c, i] = old + move + relaxation * move
            continue
        for j in range(count):
            i = pad + start + _index(j)
            old, target = x[c, i], y[c, start + _index(j)]
            new = old + tau * _divergence(q, c, i, strides, scales)
            pull = min(max((new - target) * shrink, -limit), limit)
            new = min(max(new - pull if target == target else new, low), high)
            leap[c, i] = new + (new - old)
            x[c, i] = new + relaxation * (new - old)


@subroutine
def _dual(state: Any, grid: Any, radius: Any, step: Array, start: Any, count: Any) -> None:
    _, leap, q, norms = state
    inside, strides, scales, pad = grid
    sigma, relaxation = step[1], step[2]
    floor, top = radius * radius, (radius + radius * relaxation) * (radius + radius * relaxation)
    if len(leap) == 1:  # one pass instead of four
        row = leap[0]
        for j in range(count):
            i, flags, total = pad + start + _index(j), inside[start + _index(j)], radius - radius
            for axis in range(len(strides)):
                new = q[axis, 0, i] + sigma * _difference(row, i, axis, flags, strides, scales)
                total += new * new
            factor = np.sqrt(top / max(total, floor))
            for axis in range(len(strides)):
                old = q[axis, 0, i]
                new = old + sigma * _difference(row, i, axis, flags, strides, scales)
                q[axis, 0, i] = factor * new - relaxation * old
        return
    for j in range(count):
        norms[j] = 0
    for c in range(len(leap)):
        row = leap[c]
        for j in range(count):
            i, flags, total = pad + start + _index(j), inside[start + _index(j)], norms[j]
            for axis in range(len(strides)):
                new = q[axis, c, i] + sigma * _difference(row, i, axis, flags, strides, scales)
                total += new * new
            norms[j] = total
    for j in range(count):
        norms[j] = np.sqrt(top / max(norms[j], floor))
    for c in range(len(leap)):
        row = leap[c]
        for j in range(count):
            i, flags, factor = pad + start + _index(j), inside[start + _index(j)], norms[j]
            for axis in range(len(strides)):
                old = q[axis, c, i]
                new = old + sigma * _difference(row, i, axis, flags, strides, scales)
                q[axis, c, i] = factor * new - relaxation * old


@kernel
def primal_dual_steps(state: Any, data: Any, grid: Any, radius: Any, steps: Array) -> None:
    """Take one step for each row of `steps`, all in one pass over memory.

    A row holds the two step sizes, the over-relaxation, and the loss's prox: that moves a value
    towards its target by a share of the distance, up to a limit. A negative limit means
    that there is none, that all is known, and that the bounds may be ignored.

    Each step follows the one before it at the distance of the largest stride, on data that is
    still in the cache.
    """
    size = len(grid[0])
    lag = (np.int64(grid[3]) + CHUNK - 1) // CHUNK * CHUNK
    for front in range(0, size + len(steps) * lag, CHUNK):
        for level in range(len(steps)):
            start = front - level * lag
            if 0 <= start < size:
                _primal(state, data, grid, steps[level], _index(start), min(CHUNK, size - start))
            start -= lag
            if 0 <= start < size:
                _dual(state, grid, radius, steps[level], _index(start), min(CHUNK, size - start))


@kernel
def objective_and_gap(
    x: Array, q: Array, data: Any, grid: Any, alpha: float, is_l1: bool, norms: Array
) -> tuple[float, float, float]:
    """Return the objective at `x`, and the parts of the gap due to the variation and the loss."""
    y, lower, upper = data
    inside, strides, scales, pad = grid
    variation, loss, dual, coupling = 0.0, 0.0, 0.0, 0.0
    for start in range(0, len(inside), CHUNK):
        first, count = _index(start), min(CHUNK, len(inside) - start)
        for j in range(count):
            norms[j] = 0
        for c in range(len(x)):
            row, low, high = x[c], np.float64(lower[c]), np.float64(upper[c])
            for j in range(count):
                i, flags, total = pad + first + _index(j), inside[first + _index(j)], norms[j]
                for axis in range(len(strides)):
                    total += _difference(row, i, axis, flags, strides, scales) ** 2
                norms[j] = total
            for j in range(count):
                i, target = pad + first + _index(j), np.float64(y[c, first + _index(j)])
                slope = np.float64(_divergence(q, c, i, strides, scales))
                # `best` minimises the pixel's loss less `slope * best`, within the bounds.
                is_known, far = target == target, high if slope > 0 else low
                best = (far if abs(slope) > 1 else target) if is_l1 else target + slope
                best = min(max(best, low), high) if is_known else far
                now, then = abs(row[i] - target), abs(best - target)
                loss += (now if is_l1 else now * now / 2) if is_known else 0.0
                dual += ((then if is_l1 else then * then / 2) if is_known else 0.0) - slope * best
                coupling += slope * row[i]
        for j in range(count):
            variation += np.sqrt(norms[j])
    return loss + alpha * variation, alpha * variation + coupling, loss - coupling - dual
