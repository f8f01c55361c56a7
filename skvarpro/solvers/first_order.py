"""The two descent methods: accelerated sweeps, and proximal gradient where nothing is stored.

Both improve `coef` in place. Their `run` returns the solutions for those leading `lams` that
settle to `tol` within `repeats` steps each, and leaves the latest `error` and `count` of steps.
"""

import numpy as np

from skvarpro._kernels.sweeps import accelerated_sweeps, sweep
from skvarpro._typing import Array
from skvarpro.core.certificate import estimate_gap
from skvarpro.core.linalg import dot
from skvarpro.core.problem import WorkingSet

_MAX_MEMORY = 40
_MAX_HISTORY_ENTRIES = 2**23


class Sweeper:
    """The memory of the kernel `accelerated_sweeps`. Its error is the largest step of a sweep."""

    def __init__(self, working_set: WorkingSet, coef: Array) -> None:
        self.working_set, self.coef, data = working_set, coef, working_set.data
        n_targets, as_gram = data.whole.n_targets, data.uses_gram
        start = data.correlation_from_gram(coef) if as_gram else data.residual(coef)
        width = data.size if as_gram else start.shape[-1] + 1
        points = np.zeros((3, coef.size + n_targets * width))
        x = points[0, : coef.size].reshape(n_targets, -1)
        state = points[0, coef.size :].reshape(n_targets, -1)
        x[:], state[:, : start.shape[-1]] = coef, start
        self.best = points[1, : coef.size].reshape(coef.shape)

        # A longer memory saves sweeps, and is worth having while it costs little beside one.
        memory = min(max(10, int(data.sweep_cost / (4 * points.shape[1]))), _MAX_MEMORY)
        memory = max(3, min(memory, coef.size, _MAX_HISTORY_ENTRIES // points.shape[1]))
        noise = 1e-14 * (data.whole.squared_norm if as_gram else dot(start, start))
        self.memo = np.array((0.0, np.inf, noise, 0.0, 0.0, 0.0, 0.0))
        self.arguments = (
            *(data.storage or ()),
            state,
            x,
            *(working_set.sweep_arguments or ()),
            data.correlation.reshape(n_targets, -1) if as_gram else x,
            np.sqrt(data.squared_norms),
            points,
            np.empty((memory, points.shape[1])),
            np.empty((memory + 2, coef.size)),
            np.empty((2 * memory + 1, memory)),
            self.memo,
            np.empty(1, dtype=np.int32),
        )

    def run(self, lams: Array, repeats: int, tol: float) -> Array:
        out = np.empty((lams.size, *self.coef.shape))
        done = accelerated_sweeps(*self.arguments, lams, out.ravel(), repeats, tol)
        self.coef[...] = self.best
        self.error, self.count = self.memo[-2:].tolist()
        return out[:done]


class ProximalGradient:
    """Accelerated, restarted proximal steps, which need only products. Its error is the gap."""

    def __init__(self, working_set: WorkingSet, coef: Array) -> None:
        self.working_set, self.coef, self.fit = working_set, coef, working_set.data.fit(coef)
        self.curvature = float(working_set.data.squared_norms.max()) or 1.0
        self.anchor, self.pull = coef.copy(), self.fit.correlation
        self.momentum, self.count = 0, 0.0

    def run(self, lams: Array, repeats: int, tol: float) -> Array:
        for _ in range(repeats):
            self._step(lams.item(0))
        objective, gap = estimate_gap(self.working_set, self.coef, lams.item(0), self.fit)
        self.error, self.count = gap and gap / objective, self.count + repeats
        return self.coef[None].copy()[: int(self.error <= tol)]

    def _step(self, lam: float) -> None:
        data, new = self.working_set.data, self.anchor.copy()
        arguments = self.working_set.penalty.proximal_arguments(
            self.curvature, data.whole.n_targets
        )
        sweep(None, None, None, *np.atleast_2d(self.pull, new), *arguments, lam, True)
        fit, move = data.fit(new), new - self.anchor
        length = dot(move, move)
        met = dot(move, self.pull - fit.correlation) / length if length else 0.0
        if met > self.curvature:
            self.curvature = max(1.5 * self.curvature, met)
            return
        self.momentum = self.momentum + 1 if dot(move, new - self.coef) > 0 else 0
        weight = self.momentum / (self.momentum + 3)
        self.anchor = new + weight * (new - self.coef)
        self.pull = fit.correlation + weight * (fit.correlation - self.fit.correlation)
        self.coef[...], self.fit = new, fit
