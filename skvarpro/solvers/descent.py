"""Running a first-order method for as long as its measured rate justifies."""

from math import log
from typing import NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.certificate import estimate_gap
from skvarpro.core.problem import WorkingSet
from skvarpro.solvers.first_order import ProximalGradient, Sweeper

# In the nanoseconds of `skvarpro.core.linalg`: the work between two looks at the rate.
_CHUNK_COST = 200_000
_SWEEPS_PER_ROUND = 1000
_SMALLEST_TOL = 1e-15
_USUAL_START = 0.03


class Progress(NamedTuple):
    """The solutions for some leading `lams`, if any, and the sweeps spent on each."""

    coefs: Array
    sweeps: float


class Descent:
    """Remembers how fast descent was, and how its own measure of error relates to the gap."""

    def __init__(self) -> None:
        self._rate = 0.7  # by which a sweep lowers the logarithm of the error
        self._gap_per_error = 0.5

    def expected_sweeps(self, tol: float, start: float = _USUAL_START) -> float:
        """Return how many sweeps take the relative gap from `start` to `tol`, at the last rate."""
        return 2 + max(log(min(start, _USUAL_START) / max(tol, _SMALLEST_TOL)), 1) / self._rate

    def run(
        self, working_set: WorkingSet, coef: Array, lams: Array, tol: float, budget: float
    ) -> Progress:
        """Improve `coef` in place, giving up on a `lam` that would take over `budget` sweeps."""
        data = working_set.data
        can_sweep = data.storage and working_set.sweep_arguments
        method = (Sweeper if can_sweep else ProximalGradient)(working_set, coef)
        chunk = 1 + 4 * max(1, int(_CHUNK_COST / (4 * data.sweep_cost)))
        limit = min(budget, max(_SWEEPS_PER_ROUND, 20 * chunk))
        tol, errors, counts = max(tol, _SMALLEST_TOL), [], []
        while True:
            first = method.run(lams[:1], chunk, tol / self._gap_per_error)
            # The rate is that of the later half of the run, with a floor that keeps it positive.
            errors.append(max(method.error, 1e-300))
            counts.append(method.count)
            middle = (len(errors) - 1) // 2
            if len(errors) > 1:
                gain = log(min(errors[: middle + 1]) / min(errors))
                self._rate = max(gain, 0.01) / (counts[-1] - counts[middle])
            if len(first):
                objective, gap = estimate_gap(working_set, coef, lams.item(0), data.fit(coef))
                ratio = gap / objective / errors[-1] if gap else 0.0
                self._gap_per_error = min(max(1.5 * ratio, self._gap_per_error / 2, 0.05), 1e3)
                if gap <= tol * objective:
                    break
            if len(errors) > 20 and min(errors[-10:]) >= min(errors[:-10]) < 1e-9:
                return Progress(coef[None].copy(), method.count)  # only rounding is left
            needed = log(errors[-1] * self._gap_per_error / tol) / self._rate
            if method.count > limit or (len(errors) > 1 and needed > budget):
                self._rate *= min(1, self.expected_sweeps(tol) / (method.count + max(needed, 0)))
                return Progress(first[:0], method.count)
        if lams.size == 1 or not can_sweep:
            return Progress(first, method.count)
        rest = method.run(lams[1:], int(limit) + 1, tol / self._gap_per_error)
        return Progress(np.concatenate((first, rest)), method.count / (1 + len(rest)))
