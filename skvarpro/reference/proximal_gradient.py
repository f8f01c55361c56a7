"""Gradient steps on `F`, each followed by a shrinkage, in two geometries."""

from collections.abc import Iterator

import numpy as np

from skvarpro._checks import check_positive
from skvarpro.reference.problems import Iterate, LassoProblem


def ista(problem: LassoProblem) -> Iterator[Iterate]:
    """Iterative soft thresholding."""
    x, step = np.zeros(problem.shape), 1 / problem.lipschitz
    while True:
        x = problem.shrink(x - step * problem.gradient(x), step)
        yield Iterate(x)


def fista(problem: LassoProblem, restart: bool = True) -> Iterator[Iterate]:
    """ISTA with momentum (Beck and Teboulle, 2009), which can `restart` when it points uphill."""
    x = anchor = np.zeros(problem.shape)
    momentum, step = 1.0, 1 / problem.lipschitz
    while True:
        new = problem.shrink(anchor - step * problem.gradient(anchor), step)
        yield Iterate(new)
        advance = new - x
        previous = 1.0 if restart and np.vdot(new - anchor, advance) < 0 else momentum
        momentum = (1 + (1 + 4 * previous**2) ** 0.5) / 2
        x, anchor = new, new + (previous - 1) / momentum * advance


def mirror_descent(
    problem: LassoProblem, gamma: float, step: float | None = None
) -> Iterator[Iterate]:
    """ISTA in the geometry of the hyperbolic entropy, whose gradient is `arsinh(x / gamma)`.

    It takes one target. Without a fixed `step`, that grows for as long as the objective falls.
    """
    gamma, x = check_positive(gamma, "gamma"), np.zeros(problem.shape)
    if x.ndim > 1:
        raise ValueError(f"mirror_descent needs a 1-D y, got {len(x)} targets.")
    length = 1 / (gamma * problem.lipschitz) if step is None else check_positive(step, "step")
    while True:
        slope, mirrored = problem.gradient(x), np.arcsinh(x / gamma)
        ceiling = problem.objective(x) * (1 + 1e-14) if step is None else np.inf
        while True:
            x = gamma * np.sinh(problem.shrink(mirrored - length * slope, length).clip(-100, 100))
            if step is not None or problem.objective(x) <= ceiling:
                break
            length /= 2
        length *= 1.1 if step is None and length < 1e100 else 1
        yield Iterate(x)
