"""Singular value thresholding, which beats Newton's method on well-conditioned tasks.

A step costs one product and no factor. It also gives an exact subgradient, and with strong
convexity the squared distance of the gradient from that bounds the gap.
"""

from collections.abc import Iterator
from math import inf

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.linalg import dot, matmul
from skvarpro.core.spectrum import singular_above
from skvarpro.core.tasks import Tasks
from skvarpro.solvers.trace.newton import Factors

# The gap must halve in this many steps.
_WINDOW = 6


def threshold(tasks: Tasks, coef: Array, lam: float) -> Iterator[Factors]:
    """Yield proximal steps of Barzilai and Borwein's length from `coef`, while they gain."""
    times = tasks.system(coef[:0], np.empty(0), 1.0).curve
    pull, length = tasks.correlation - times(coef), 1 / tasks.spectrum.max()
    gaps: list[float] = []
    while min(gaps[-_WINDOW:], default=0) < min(gaps[:-_WINDOW], default=inf) / 2:
        target, bound = coef + length * pull, length * lam
        if not 1e-9 * dot(target, target) < bound * bound < inf:  # lost in a Gram matrix
            return
        squares, modes = singular_above(target, bound * bound)
        loadings = matmul(target, modes.T) * (1 - bound / np.sqrt(squares))
        new = matmul(loadings, modes)
        move, change = new - coef, times(new - coef)
        coef, pull, miss = new, pull - change, move / length - change
        error = max(tasks.squared_norm - dot(coef, tasks.correlation + pull), 0.0)
        objective = error / 2 + lam * float((np.sqrt(squares) - bound).sum())
        gaps.append(dot(miss, miss) / (2 * tasks.convexity))
        yield Factors(loadings, modes, objective, gaps[-1])
        if not dot(move, change) > 0:
            return
        length = dot(move, change) / dot(change, change)
