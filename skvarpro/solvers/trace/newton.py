"""Newton's method on the bilevel function of the trace norm, with a thin factor.

Since `|W|_* = min (|U|² + |V|²) / 2` over `W = VU`, minimising over `V` leaves

    f(U) = |U|² / 2 + Σ_t y_tᵀK_t⁻¹y_t / 2,      ∇f = U (I - ΞᵀΞ).

It is convex in `UᵀU`, which is held as orthonormal `modes` with positive `sizes`. A stationary
point is the minimum if the spectral norm of `Ξ` is at most 1; if not, `Ξ` shows the modes to add.
"""

from collections.abc import Iterator
from itertools import islice
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.krylov import truncated_solve
from skvarpro.core.linalg import EPS, dot, matmul
from skvarpro.core.spectrum import modes_of, singular_above, singular_vectors
from skvarpro.core.tasks import Curvature, Tasks

# So many modes may enter at once, or twice as many as there are.
_LEAST_NEW = 24
# A smaller relative change in the sizes is left to the Newton step.
_LARGE_CHANGE = 0.3
# Rounds that may pass without lowering the objective or the gap.
_PATIENCE = 6
# A `lam` more than the first factor below the last is reached in steps of about the second.
_FAR, _STRIDE = 3000, 30


class Factors(NamedTuple):
    """The coefficients `loadings @ modes`, with their certificate."""

    loadings: Array
    modes: Array
    objective: float
    gap: float
    floor: float = 0.0
    # Whether no mode is on its way out, so that the rank is exact.
    is_settled: bool = True

    def meets(self, tol: float) -> bool:
        """Whether the gap is within `tol` times the objective, or within rounding."""
        return self.gap <= self.floor or (self.is_settled and self.gap <= tol * self.objective)


class _Plan(NamedTuple):
    """Modes, their sizes, the norm of `Ξ` along each, and the change that each size would like."""

    modes: Array
    sizes: Array
    speeds: Array
    changes: Array


class _Point:
    """The bilevel function at one factor."""

    def __init__(self, tasks: Tasks, modes: Array, sizes: Array, lam: float) -> None:
        if np.count_nonzero(sizes) < sizes.size:
            modes, sizes = modes[sizes > 0], sizes[sizes > 0]
        self.tasks, self.modes, self.sizes, self.lam = tasks, modes, sizes, lam
        self.loadings, self.xi, self.error, self.curve = tasks.system(modes, sizes, lam)
        self.roots = np.sqrt(sizes)
        self.value = (float(sizes.sum()) + dot(self.loadings, self.loadings) + self.error / lam) / 2
        self.pulls = self.loadings / self.roots

    @lazy
    def curvature(self) -> Curvature:
        return self.tasks.curvature(self.modes, self.sizes, self.lam)

    @lazy
    def outside(self) -> Array:
        """`Ξ` off the span of the modes."""
        return self.xi - matmul(self.pulls, self.modes)

    @lazy
    def excess(self) -> Array:
        """`modes (ΞᵀΞ - I)`, which is zero at a stationary point."""
        return matmul(self.pulls.T, self.xi) - self.modes

    @lazy
    def missing(self) -> tuple[Array, Array]:
        """The squared singular values of `outside` above 1, and the modes that they ask for."""
        return singular_above(self.outside, 1.0)

    def plan(self) -> _Plan:
        """Add missing modes of size zero, and find how every size should change."""
        (squares, new), rank = self.missing, self.sizes.size
        count = min(min(self.xi.shape) - rank, int(np.count_nonzero(squares > 1 + 1e-9)))
        if not self.curvature.is_exact:
            count = min(count, max(_LEAST_NEW, 2 * rank))
        modes = np.concatenate([self.modes, new[:count]])
        sizes = np.concatenate([self.sizes, np.zeros(count)])
        speeds = np.sqrt(np.concatenate([(self.pulls**2).sum(axis=0), squares[:count]]))
        return _Plan(modes, sizes, speeds, self.curvature.changes(modes, sizes, speeds))

    def certify(self) -> Factors:
        """Bound the gap by the residuals, scaled until `Ξ` has a spectral norm of at most 1."""
        norm = sqrt(self.missing[0].max(initial=1.0) + sqrt(2 * dot(self.excess, self.excess)))
        squares = np.einsum("ij,ij->j", self.loadings, self.loadings)
        penalty = self.lam * dot(self.roots, np.sqrt(squares))  # at least that of the product
        gap = (
            (1 - 1 / norm) ** 2 * self.error / 2 + penalty - self.lam * float(squares.sum()) / norm
        )
        objective = self.error / 2 + penalty
        return Factors(self.loadings * self.roots, self.modes, objective, max(gap, 0.0))


class FactorNewton:
    """Alternates a step in the sizes, which adds and drops modes, with a Newton step in `U`."""

    def __init__(self, tasks: Tasks, start: Array | None) -> None:
        self.tasks = tasks
        left, sizes, modes = singular_vectors(tasks.correlation[:0] if start is None else start)
        kept = sizes > 1e-6 * sizes.max(initial=0)
        self.modes, self.sizes = modes[kept], sizes[kept]
        self.loadings = tasks.correlation[:, :0] if start is None else (left * sizes)[:, kept]
        self.lam = sqrt(dot(tasks.correlation, tasks.correlation)) if start is None else 0.0

    def coefficients(self) -> Array:
        """Return the latest point."""
        return matmul(self.loadings, self.modes)

    def restart(self, point: Factors, lam: float) -> None:
        """Go on from another method's point for `lam`, whose loadings are orthogonal."""
        self.loadings, self.modes, self.lam = point.loadings, point.modes, lam
        self.sizes = np.sqrt(np.einsum("ij,ij->j", point.loadings, point.loadings))

    def _at(self, modes: Array, sizes: Array) -> _Point | None:
        try:
            return _Point(self.tasks, modes, sizes, self.lam)
        except np.linalg.LinAlgError:
            return None

    def iterates(self, lam: float) -> Iterator[Factors]:
        """Yield a certified point for each round at `lam`.

        Far below the last `lam`, modes are too stiff to turn, so a few rough solves lead down.
        """
        if self.lam > _FAR * lam:
            n_stages = int((log(self.lam) - log(lam)) / log(_STRIDE))
            for stage in np.geomspace(self.lam, lam, n_stages + 2)[1:-1].tolist():
                for point in islice(self._rounds(stage), 10):
                    if point.meets(0.3):
                        break
        return self._rounds(lam)

    def _rounds(self, lam: float) -> Iterator[Factors]:
        self.lam, self.noise = lam, 16 * EPS * self.tasks.squared_norm / lam
        point = self._at(self.modes, self.sizes)
        point = point or _Point(self.tasks, self.modes[:0], self.sizes[:0], lam)
        best, least, idle = None, inf, 0
        while idle < _PATIENCE:
            plan, current = point.plan(), point.certify()
            self.loadings, self.modes, self.sizes = current.loadings, point.modes, point.sizes
            yield current._replace(
                is_settled=bool((plan.sizes + plan.changes)[: point.sizes.size].all())
            )

            progressed = (
                best is None or current.gap < 0.7 * best.gap or point.value < least - self.noise
            )
            best = current if best is None or current.gap < best.gap else best
            idle, least = 0 if progressed else idle + 1, min(least, point.value)
            if np.count_nonzero(np.abs(plan.changes) > _LARGE_CHANGE * plan.sizes):
                point = self._move_sizes(point, plan) or point
            if point.sizes.size:
                point = self._newton(point) or point
        assert best is not None
        yield best._replace(floor=4 * lam * self.noise)

    def _move_sizes(self, point: _Point, plan: _Plan) -> _Point | None:
        """Take the planned changes, as far as the tasks' true curvature along them allows."""
        modes, sizes, speeds, changes = plan
        if point.curvature.is_exact:
            return self._at(modes, sizes + changes)
        push = matmul(matmul(point.xi, modes.T) * (changes / np.maximum(speeds, 1e-100)), modes)
        length = dot(changes, speeds - 1) / max(dot(push, point.curve(push)), 1e-300)
        staying = sizes + changes > 0
        for share in (1, 0.3, 0.03):
            trial = np.maximum(sizes + share * min(length, 30) * changes, 0.1 * sizes)
            moved = self._at(modes, trial * staying if share == 1 else trial)
            if moved is not None and moved.value <= point.value + self.noise:
                return moved
        return None

    def _newton(self, point: _Point) -> _Point | None:
        """Step by preconditioned conjugate gradients.

        Two parts of the Hessian can be negative, but not at the minimum. That of `excess` is
        replaced by a damping of its size, and that of the missing modes is lifted to zero.
        """
        modes, loadings, xi, outside = point.modes, point.loadings, point.xi, point.outside
        factor, descent = modes * point.roots[:, None], point.excess * point.roots[:, None]

        squares, vectors = point.missing
        lifted = vectors * (squares - 1)[:, None]
        damping = np.minimum(np.linalg.norm(point.excess, axis=1), 1)[:, None] / 2

        def product(step: Array) -> Array:
            curved = point.curve(matmul(loadings, step) + matmul(matmul(xi, step.T), factor))
            image = matmul(loadings.T, curved) + matmul(matmul(factor, curved.T), xi)
            image += (1 + damping) * step - matmul(matmul(step, modes.T), modes)
            image += matmul(matmul(step, vectors.T), lifted)
            return image - matmul(matmul(step, outside.T), outside)

        step = truncated_solve(
            product,
            point.curvature.preconditioner(point.pulls),
            descent,
            lambda energy: energy * min(0.05, max(30 * energy / point.sizes.sum(), 1e-6)),
        )
        slope, length = dot(descent, step), 1.0
        while slope > 0 and length > 1e-4:
            moved = self._at(*modes_of(factor + length * step))
            if (
                moved is not None
                and moved.value <= point.value - 1e-4 * length * slope + self.noise
            ):
                return moved
            length /= 3
        return None
