"""Beckmann's problem by a primal-dual interior-point method on second-order cones.

Each cell has the cone points `s = (c, Dψ)` and `z = (t, -w)`, stored with components first. With
the scaling of Nesterov and Todd (1997), a Newton step is one weighted Laplacian.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy import sparse

from skvarpro._typing import Array
from skvarpro.core.analysis.base import Candidate
from skvarpro.core.analysis.flow import FlowProblem

_TO_BOUNDARY = 0.98


def _lorentz(u: Array, v: Array) -> Array:
    return u[0] * v[0] - (u[1:] * v[1:]).sum(axis=0)


def _product(u: Array, v: Array) -> Array:
    """Return the Jordan product."""
    return np.vstack([(u * v).sum(axis=0), u[0] * v[1:] + v[0] * u[1:]])


def _quotient(v: Array, u: Array) -> Array:
    """Return the `r` whose Jordan product with `u` is `v`."""
    head = _lorentz(u, v) / _lorentz(u, u)
    return np.vstack([head, (v[1:] - head * u[1:]) / u[0]])


def _boost(axis: Array, v: Array, sign: int) -> Array:
    """Apply the hyperbolic rotation that takes `(1, 0)` to `axis`, or its inverse."""
    along = sign * (axis[1:] * v[1:]).sum(axis=0)
    return np.vstack(
        [axis[0] * v[0] + along, v[1:] + sign * (v[0] + along / (1 + axis[0])) * axis[1:]]
    )


def _longest_step(point: Array, *moves: Array) -> float:
    size = np.sqrt(_lorentz(point, point))
    centered = (_boost(point / size, move / size, -1) for move in moves)
    return 1 / max(1e-3, *(float((np.linalg.norm(m[1:], axis=0) - m[0]).max()) for m in centered))


class _Newton:
    """The Newton system at `(s, z)`. Moves are in the space where both are `point`."""

    def __init__(self, problem: FlowProblem, s: Array, z: Array) -> None:
        s_size, z_size = np.sqrt(_lorentz(s, s)), np.sqrt(_lorentz(z, z))
        axis = np.vstack([s[0] / s_size + z[0] / z_size, s[1:] / s_size - z[1:] / z_size])
        self.axis = axis / np.sqrt(2 + 2 * (s * z).sum(axis=0) / (s_size * z_size))
        self.problem, self.ratio = problem, np.sqrt(s_size / z_size)
        self.point = self.ratio * _boost(self.axis, z, 1)
        self.unmet = problem.demand + problem.transpose @ z[1:].ravel()
        tail = self.axis[1:]
        blocks = (np.eye(len(tail))[..., None] + 2 * tail * tail[:, None]) / self.ratio**2
        self.solve = problem.factor(
            sparse.block_array([[*map(sparse.diags_array, row)] for row in blocks])
        )

    def unscale(self, move: Array) -> Array:
        return _boost(self.axis, move, -1) / self.ratio

    def moves(self, total: Array) -> tuple[Array, Array, Array]:
        """Return the change of the potential, and moves of `s` and `z` that add up to `total`."""
        change = self.solve(self.unmet + self.problem.transpose @ self.unscale(total)[1:].ravel())
        s_move = self.unscale(np.vstack([0 * self.ratio, self.problem.slopes(change)]))
        return change, s_move, total - s_move


def cone_iterates(problem: FlowProblem) -> Iterator[tuple[Candidate, int]]:
    """Take Mehrotra's predictor-corrector steps, until rounding reaches a cone's boundary."""
    potential = np.zeros(problem.demand.size)
    flow = problem.repair(problem.slopes(potential))
    z = np.vstack([np.linalg.norm(flow, axis=0) + problem.typical_norm, -flow])
    for n_iter in count(1):
        s = np.vstack([problem.costs, problem.slopes(potential)])
        if any((_lorentz(u, u) <= 1e-14 * u[0] ** 2).any() for u in (s, z)):
            return
        newton = _Newton(problem, s, z)
        point = newton.point
        _, s_move, z_move = newton.moves(-point)
        centering = (1 - min(1, _longest_step(point, s_move, z_move))) ** 3
        target = -_product(s_move, z_move)
        target[0] += centering * (point**2).sum(axis=0).mean()
        change, s_move, z_move = newton.moves(_quotient(target, point) - point)
        potential = potential + min(1, _TO_BOUNDARY * _longest_step(point, s_move)) * change
        z = z + min(1, _TO_BOUNDARY * _longest_step(point, z_move)) * newton.unscale(z_move)
        yield problem.certify(-z[1:], potential), n_iter
