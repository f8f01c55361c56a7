"""The exact minimiser of a quadratic with a kink at zero in each coordinate.

    ½ xᵀGx - cᵀx + lam Σ (ridge_j x_j² / 2 + up_j max(x_j, 0) + down_j max(-x_j, 0))

A primal active-set method keeps the upper Cholesky factor `R` of the quadratic on the
coordinates `order[:size]`. They enter in blocks, through LAPACK, and leave one at a time,
through Givens rotations. `pull` is `c - Gx`.
"""

from math import sqrt

from skvarpro._kernels.jit import (
    LOWER,
    NO,
    RIGHT,
    TRANSPOSE,
    daxpy,
    dpotrf,
    drot,
    dsyrk,
    dtrsm,
    dtrsv,
    kernel,
)
from skvarpro._typing import Array

# Added to the factor's diagonal only. Along dependent columns the step is then huge, and the
# ratio test turns it into a simplex pivot.
DAMPING = 1e-12
ROUNDING = 1e-15
SLACK = 1e-11
HOLE = -1
FAILED = -1


@kernel
def minimize_quadratic(
    G: Array,
    ridge: Array,
    slopes: Array,
    x: Array,
    pull: Array,
    lams: Array,
    out: Array,
    done: int,
    R: Array,
    order: Array,
    size: int,
    work: Array,
    info: Array,
    budget: float,
) -> tuple[int, int]:
    """Fill `out` with the minimisers for `lams`, from `done` on; return the new `size` and `done`.

    `x`, `pull`, `R` and `order` change in place. `slopes` holds `up` and `down`, `work` five
    scratch rows and `info` one int32. The call ends after about `budget` operations, so that it
    can be interrupted. If the factorisation breaks down, the size is FAILED.
    """
    k, ld = x.size, R.shape[1]
    sign, start, z, step, trial = work[0], work[1], work[2], work[3], work[4]

    # Queue the non-zero coordinates that the factor lacks.
    has_ridge = False
    for j in range(k):
        sign[j], trial[j] = (x[j] > 0) - (x[j] < 0), 0.0
        has_ridge |= ridge[j] > 0
    for i in range(size):
        j = order[i]
        trial[j] = 1.0
        if x[j] == 0:  # it had just entered when the last call ended
            sign[j] = -1.0 if pull[j] < -lams[done] * slopes[1, j] else 1.0
    end = size
    for j in range(k):
        if x[j] != 0 and trial[j] == 0:
            order[end] = j
            end += 1

    refinements, lam = 0, 0.0
    while done < lams.size:
        if has_ridge and lam != lams[done]:
            size = 0
        lam = lams[done]

        # Extend the factor by the queue.
        new = end - size
        if new:
            for i in range(end):
                for j in range(size if size > i else i, end):
                    R[i, j] = G[order[i], order[j]]
                if i >= size:
                    R[i, i] += DAMPING * R[i, i] + lam * ridge[order[i]]
            corner = (R, size * ld + size)
            dtrsm(RIGHT, LOWER, TRANSPOSE, NO, new, size, 1.0, R, ld, (R, size), ld)
            dsyrk(LOWER, NO, new, size, -1.0, (R, size), ld, 1.0, corner, ld)
            dpotrf(LOWER, new, corner, ld, info)
            if info[0]:
                return FAILED, done
        size = end

        # Walk to the minimiser on this face; a coordinate that reaches zero leaves a hole.
        for i in range(size):
            j = order[i]
            z[i] = pull[j] - lam * (ridge[j] * x[j] + sign[j] * slopes[1 if sign[j] < 0 else 0, j])
        for j in range(k):
            start[j] = x[j]
        dtrsv(LOWER, NO, NO, size, R, ld, z, 1)
        holes = 0
        while True:
            for i in range(size):
                step[i] = z[i]
            dtrsv(LOWER, TRANSPOSE, NO, size, R, ld, step, 1)
            budget -= size * size
            length, blocked = 1.0, HOLE
            for i in range(size):
                j = order[i]
                kinked = j != HOLE and slopes[0, j] + slopes[1, j] > 0
                if kinked and step[i] * sign[j] < 0 and -x[j] / step[i] <= length:
                    length, blocked = -x[j] / step[i], i
            for i in range(size):
                if order[i] != HOLE:
                    x[order[i]] += length * step[i]
                z[i] *= 1 - length
            if blocked == HOLE:
                break
            x[order[blocked]] = sign[order[blocked]] = 0.0
            for i in range(blocked + 1, size):
                if order[i] != HOLE:
                    norm = sqrt(R[i, i] * R[i, i] + R[blocked, i] * R[blocked, i])
                    cos, sin = R[i, i] / norm, R[blocked, i] / norm
                    drot(size - i, (R, i * ld + i), 1, (R, blocked * ld + i), 1, cos, sin)
                    z[i], z[blocked] = cos * z[i] + sin * z[blocked], cos * z[blocked] - sin * z[i]
                R[blocked, i] = 0.0
            order[blocked], z[blocked] = HOLE, 0.0
            holes += 1
            if budget < 0:
                break

        # Close the holes. The second half of `order` is scratch.
        if holes:
            end = first = 0
            for i in range(size):
                if order[i] != HOLE:
                    first += end == i
                    order[end], order[k + end] = order[i], i
                    end += 1
            size = end
            for i in range(size):
                for j in range(first if first > i else i, size):
                    R[i, j] = R[order[k + i], order[k + j]]

        magnitude = 0.0
        for j in range(k):
            if x[j] != start[j]:
                daxpy(k, start[j] - x[j], (G, j * k), 1, pull, 1)
            magnitude += x[j] * sign[j] * sqrt(G[j, j])
        budget -= size * k + 1000
        if budget < 0:
            break

        # List the coordinates that are pulled harder than their slope, beyond rounding.
        count, settled = 0, True
        for j in range(k):
            side = sign[j] if sign[j] else (1.0 if pull[j] > 0 else -1.0)
            slope = lam * (slopes[1 if side < 0 else 0, j] + side * ridge[j] * x[j])
            excess = side * pull[j] - slope
            noise = SLACK * slope + ROUNDING * magnitude * sqrt(G[j, j])
            if sign[j]:
                settled = settled and -noise <= excess <= noise
            elif excess > noise and G[j, j] > 0:
                order[k + count], trial[count], step[count] = j, excess, side
                count += 1
        if count == 0:
            refinements += 1
            if settled or refinements > 2:
                for j in range(k):
                    out[done, j] = x[j]
                done, refinements = done + 1, 0

        # Queue them greedily. A trial step on each satisfies its near-copies, which stay out.
        for _ in range(size // 4 + 8):
            best, gain = HOLE, 0.0
            for i in range(count):
                j = order[k + i]
                if trial[i] > 0 and trial[i] * trial[i] > gain * G[j, j]:
                    best, gain = i, trial[i] * trial[i] / G[j, j]
            if best == HOLE:
                break
            j = order[k + best]
            order[end], sign[j] = j, step[best]
            end += 1
            move = sign[j] * trial[best] / (G[j, j] + lam * ridge[j])
            for i in range(count):
                other = order[k + i]
                trial[i] = 0.0 if sign[other] else trial[i] - step[i] * move * G[j, other]
    return size, done
