"""Conjugate gradients for Newton steps, which need only be as accurate as the model is."""

from collections.abc import Callable

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.linalg import dot

_MAX_STEPS = 300


def truncated_solve(
    product: Callable[[Array], Array],
    precondition: Callable[[Array], Array],
    rhs: Array,
    goal: Callable[[float], float],
) -> Array:
    """Solve a positive semi-definite system, for unknowns of any shape.

    It stops when the residual's energy, in the preconditioner's norm, is below the `goal` for its
    first value, or on a flat direction. SciPy's `cg` uses the plain norm, which depends on units.
    """
    step, residual, direction = np.zeros(rhs.shape), rhs.copy(), precondition(rhs)
    energy = dot(residual, direction)
    enough = goal(energy)
    for count in range(_MAX_STEPS):
        image = product(direction)
        curvature = dot(direction, image)
        if not curvature > 1e-12 * energy > 0:
            return step if count else direction
        step += energy / curvature * direction
        residual -= energy / curvature * image
        scaled = precondition(residual)
        previous, energy = energy, dot(residual, scaled)
        if energy <= enough:
            break
        direction = scaled + energy / previous * direction
    return step
