"""Restoration without blur: compiled, over-relaxed steps of Chambolle and Pock (2011)."""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np

from skvarpro._kernels.total_variation import CHUNK, objective_and_gap, primal_dual_steps
from skvarpro._typing import Array
from skvarpro.core.analysis.base import Candidate
from skvarpro.core.analysis.restoration import Restoration
from skvarpro.core.noise import haar_band
from skvarpro.core.operators.differences import Gradient
from skvarpro.solvers.driver import Settings, converge

_RELAXATION = 0.9
# The steps are balanced so that the loss's part of the gap is this many times the variation's.
_DENOISING_BALANCE, _OTHER_BALANCE = 0.06, 10.0
# The steps that share a pass over memory keep this many bytes in the cache.
_CACHE_BYTES = 2**22
# A quarter of the spacing of float32 over that of float64, for values within ±1/2.
_SINGLE_FLOOR = 2.0**27
_STRONG, _COARSE_TOL = 0.12, 2e-3
_FLAT_TRIAL = 400
_FIRST_AVERAGE = 200


class _Arrays:
    """The problem and the iterates in one precision, laid out for the kernels."""

    def __init__(self, problem: Restoration, x: Array, q: Array | None, dtype: Any) -> None:
        shape, n_channels = problem.gradient.shape, len(problem.y)
        strides = np.cumprod([1, *shape[:0:-1]], dtype=np.uint64)[::-1]
        inside = np.zeros(shape, np.uint8)
        for axis in range(len(shape)):
            np.moveaxis(inside, axis, 0)[:-1] |= 1 << axis
        pad, y = int(strides[0]), problem.y.reshape(n_channels, -1).astype(dtype, copy=False)
        # Clipping to the range of the data lowers both terms, and bounds the dual objective.
        lower, upper = (
            extreme.reduce(y, axis=1)
            .clip(problem.lower.ravel(), problem.upper.ravel())
            .astype(dtype)
            for extreme in (np.fmin, np.fmax)
        )
        padded = np.zeros((2, n_channels, inside.size + 2 * pad), dtype)
        fields = np.zeros((len(shape), *padded.shape[1:]), dtype)
        self.x = padded[0, :, pad:-pad].reshape(problem.y.shape)
        self.q = fields[..., pad:-pad].reshape(-1, *problem.y.shape)
        self.x[:] = x
        if q is not None:
            self.q[:] = q
        is_free = np.isinf(problem.lower).all() and np.isinf(problem.upper).all()
        self.is_plain = is_free and not problem.is_l1 and not np.isnan(y.min())
        self.state = (padded[0], padded[1], fields, np.zeros(CHUNK, dtype))
        self.data = (y, lower, upper)
        scales = tuple(map(dtype, problem.gradient.scales))
        self.grid = (inside.ravel(), tuple(strides), scales, strides[0])
        bytes_per_step = max(pad, CHUNK) * n_channels * (3 + len(shape)) * y.itemsize
        self.depth = min(max(_CACHE_BYTES // bytes_per_step, 1), 32)
        self.problem, self.dtype = problem, dtype
        self.means: list[Array] = []
        self.n_averaged = 0
        self.floor = problem.floor * (_SINGLE_FLOOR if dtype is np.float32 else 8)

    def advance(self, tau: float, count: int) -> None:
        problem = self.problem
        sigma = 1 / (4 * tau * sum(scale**2 for scale in problem.gradient.scales))
        pull = (1, tau) if problem.is_l1 else (tau / (1 + tau), inf)
        steps = np.tile(np.array([tau, sigma, _RELAXATION, *pull], self.dtype), (count, 1))
        if self.is_plain:
            steps[:-1, 4] = -1
        radius = self.dtype(problem.alpha * (1 - 8 * float(np.finfo(self.dtype).eps)))
        for start in range(0, count, self.depth):
            part = steps[start : start + self.depth]
            if is_sampled := start + self.depth >= count or self.means:
                part[-1, 2] = 0  # so that both iterates end feasible
            primal_dual_steps(self.state, self.data, self.grid, radius, part)
            if is_sampled and self.means:
                self.n_averaged += 1
                for mean, iterate in zip(self.means, self.state[::2], strict=True):
                    mean += (iterate - mean) / self.n_averaged

    def _measure(self, x: Array, q: Array) -> tuple[float, float, float]:
        alpha, is_l1 = self.problem.alpha, self.problem.is_l1
        return objective_and_gap(x, q, self.data, self.grid, alpha, is_l1, self.state[3])

    def measure(self) -> tuple[float, float, float]:
        """Return the objective and the two parts of the gap, after a restart if that is better."""
        current = self._measure(*self.state[::2])
        if self.means and sum((average := self._measure(*self.means))[1:]) < sum(current[1:]):
            for mean, iterate in zip(self.means, self.state[::2], strict=True):
                iterate[:] = mean
            current, self.n_averaged = average, 0
        return current

    def start_averaging(self) -> None:
        """Without strong convexity the iterates can circle the solution; their mean does not."""
        self.means, self.n_averaged = self.means or [part.copy() for part in self.state[::2]], 0


def _coarse_start(problem: Restoration, max_iter: int) -> tuple[Array, Array]:
    """Denoise roughly at half the resolution, where waves cross flat regions much sooner."""
    shape, ndim = problem.gradient.shape, problem.y.ndim - 1
    y = haar_band(problem.y, (1,) * ndim) / 2 ** (ndim / 2)
    gradient = Gradient(y.shape[1:], problem.gradient.scales)
    coarse = problem._replace(y=y, alpha=problem.alpha / 2, gradient=gradient)
    settings = Settings(_COARSE_TOL, max_iter)
    x, q = converge(_iterates(coarse, settings), settings)[0].x
    for axis, length in enumerate(shape):
        cells = np.minimum(np.arange(length) // 2, length // 2 - 1)
        x, q = x.take(cells, axis - ndim), q.take(cells, axis - ndim)
        faces = np.moveaxis(q[axis], axis - ndim, 0)
        faces[2::2] = (faces[2::2] + faces[1:-1:2]) / 2
        faces[0] /= 2
    return x, np.multiply(q, 2, out=q)


def _iterates(problem: Restoration, settings: Settings) -> Iterator[tuple[Candidate, int]]:
    """Work in float32 while that is accurate enough. A candidate's `x` is image and dual."""
    y, is_complete = problem.y, not np.isnan(problem.y.min())
    is_denoising = is_complete and not problem.is_l1
    dtype = np.float32 if 1e-12 < problem.alpha < 1e6 else np.float64
    tau = min(0.02 / problem.alpha, 0.5 if is_denoising else inf)
    if is_denoising and _STRONG < problem.alpha < 100 and min(y.shape[1:]) >= 32:
        arrays, tau = _Arrays(problem, *_coarse_start(problem, settings.max_iter), dtype), tau / 2
    else:
        arrays = _Arrays(problem, y if is_complete else np.nan_to_num(y), None, dtype)
    balance = _DENOISING_BALANCE if is_denoising else _OTHER_BALANCE
    n_iter, count, record_gap, record_iter, next_average = 0, 12, inf, 0, _FIRST_AVERAGE
    while True:
        count = min(count, settings.max_iter - n_iter)
        arrays.advance(tau, count)
        objective, variation_gap, loss_gap = arrays.measure()
        gap, n_iter = max(variation_gap + loss_gap, 0), n_iter + count
        is_single, pair = arrays.dtype is np.float32, (arrays.x, arrays.q)
        yield Candidate(pair, objective, gap + is_single * arrays.floor, 8 * problem.floor), n_iter
        if n_iter - count < _FLAT_TRIAL <= n_iter and (flat := problem.flat()).meets(1e-12):
            yield flat._replace(x=(flat.x, arrays.q)), n_iter
        if gap < 0.7 * record_gap:
            record_gap, record_iter = gap, n_iter
        # In float32 a force is lost if, times `tau`, it is below the spacing of the values.
        resolution = arrays.floor + (not is_denoising) * y.size * 2.0**-25 / tau
        if is_single and (gap <= resolution or n_iter > 2 * record_iter + 200):
            arrays = _Arrays(problem, *pair, np.float64)
        if not is_denoising and n_iter >= next_average:
            arrays.start_averaging()
            next_average = n_iter * 3 // 2
        if min(loss_gap, variation_gap) > arrays.floor / 16 or not is_denoising:
            ratio = max(loss_gap, 1e-300) / max(variation_gap, 1e-300) / balance
            tau *= min(max(ratio**0.3, 1 / 1.8), 1.8)
        # A gap costs three steps, so look again about when it should be small enough.
        needed = n_iter * ((gap / (settings.tol * objective + 1e-300)) ** 0.3 - 1)
        count = 8 + int(min(max(needed, n_iter / 16), n_iter / 4))


def pointwise_iterates(problem: Restoration, settings: Settings) -> Iterator[tuple[Candidate, int]]:
    """Yield candidates, each of which holds until the next is made."""
    for candidate, n_iter in _iterates(problem, settings):
        yield candidate._replace(x=candidate.x[0]), n_iter
