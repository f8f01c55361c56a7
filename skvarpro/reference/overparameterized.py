"""Methods on `|x| = min (x² / η + η) / 2`, and on the same with `x = u v` and `η = v²`."""

from collections.abc import Iterator

import numpy as np

from skvarpro._checks import check_positive, check_real_array
from skvarpro._typing import Array
from skvarpro.reference.problems import Iterate, LassoProblem


def irls(problem: LassoProblem, epsilon: float = 1e-12) -> Iterator[Iterate]:
    """Iteratively reweighted least squares. Its limit has the penalty `Σ √(|x_j|² + epsilon)`."""
    epsilon, eta = check_positive(epsilon, "epsilon"), np.ones(problem.shape[-1])
    while True:
        x = eta * problem.ridge(eta)
        yield Iterate(x)
        eta = np.sqrt(epsilon + problem.norms(x) ** 2)


def alternating_minimization(problem: LassoProblem) -> Iterator[Iterate]:
    """Minimise `G(u, v) = |u|² / 2 + |v|² / 2 + F(u v)` in each factor in turn, for one target."""
    factor = np.ones(problem.shape)
    if factor.ndim > 1:
        raise ValueError(f"alternating_minimization needs a 1-D y, got {len(factor)} targets.")
    while True:
        other = factor * problem.ridge(factor**2)
        yield Iterate(factor * other)
        factor = other


def hadamard_descent(
    problem: LassoProblem,
    u: Array | None = None,
    v: Array | None = None,
    *,
    step: float | None = None,
    barzilai_borwein: bool = False,
) -> Iterator[Iterate]:
    """Gradient descent on `G(u, v)`, by default from `u = 0` and a small constant `v`.

    The default `step` is safe from any start, and short. With `barzilai_borwein` it is only the
    first: the later ones fit the curvature along the last move, and need not descend.
    """
    size = problem.shape[-1]
    u = np.zeros(problem.shape) if u is None else check_real_array(u, "u")
    v = np.full(size, size**-0.5) if v is None else check_real_array(v, "v")
    if (u.shape, v.shape) != (problem.shape, (size,)):
        raise ValueError(
            f"u and v must have shapes {problem.shape}, {(size,)}: {u.shape}, {v.shape}."
        )

    def gradient(point: Array) -> Array:
        u, v = point[:-1], point[-1]
        slope = problem.gradient((u * v).reshape(problem.shape))
        return point + np.vstack([v * slope, (u * slope).sum(axis=0)])

    point = np.vstack([u, v])
    if step is None:
        level = np.vdot(point, point) / 2 + problem.objective(u * v) - problem.norms(u * v).sum()
        steepest = (2 * problem.coherence * level) ** 0.5
        step = 1 / (1 + steepest + 2 * problem.coherence * level)
    step, slope = check_positive(step, "step"), gradient(point)
    while True:
        move = -step * slope
        point = point + move
        yield Iterate((point[:-1] * point[-1]).reshape(problem.shape))
        previous, slope = slope, gradient(point)
        if barzilai_borwein:
            bend, size = np.vdot(move, slope - previous), ((slope - previous) ** 2).sum()
            step = bend / size if min(bend, size) > 0 else min(2 * step, 1.0)  # near a saddle
