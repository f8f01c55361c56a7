"""The memory of the kernel `accelerated_sweeps`."""

import numpy as np

from skvarpro._kernels.sweeps import accelerated_sweeps
from skvarpro._typing import Array
from skvarpro.core.least_squares import Fit
from skvarpro.core.problem import WorkingSet
from skvarpro.solvers.selection import P

_MAX_HISTORY_ENTRIES = 2**23


class Sweeper:
    """Improves `coef`, whose `fit` is given, by accelerated sweeps on one working set."""

    def __init__(self, working_set: WorkingSet, coef: Array, fit: Fit) -> None:
        data, self.coef = working_set.data, coef
        n_targets, as_gram = data.whole.n_targets, fit.residual is None
        start = fit.correlation if fit.residual is None else fit.residual
        width = data.size if as_gram else start.shape[-1] + 1
        self.points = np.zeros((3, coef.size + n_targets * width))
        x = self.points[0, : coef.size].reshape(n_targets, -1)
        state = self.points[0, coef.size :].reshape(n_targets, -1)
        x[:], state[:, : start.shape[-1]] = coef, start

        memory = max(3, min(int(P("mem", 10)), coef.size, _MAX_HISTORY_ENTRIES // self.points.shape[1]))
        noise = 1e-14 * (data.whole.squared_norm if as_gram else fit.squared_error)
        self.arguments = (
            *data.storage(as_gram),  # type: ignore[misc]
            state,
            x,
            *working_set.sweep_arguments,  # type: ignore[misc]
            data.correlation.reshape(n_targets, -1) if as_gram else x,
            np.sqrt(data.squared_norms),
            self.points,
            np.empty((memory, self.points.shape[1])),
            np.empty((memory + 2, coef.size)),
            np.empty((2 * memory + 1, memory)),
            np.array((0.0, np.inf, noise)),
            np.empty(1, dtype=np.int32),
        )

    def run(self, lams: Array, repeats: int, tol: float) -> Array:
        """Return the solutions for the leading `lams` that settle to `tol` in `repeats` sweeps."""
        out = np.empty((lams.size, *self.coef.shape))
        done = accelerated_sweeps(*self.arguments, lams, out.ravel(), repeats, tol)
        self.coef[...] = out[done - 1] if done else self.points[1, : self.coef.size].reshape(self.coef.shape)
        return out[:done]
