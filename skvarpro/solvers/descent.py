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
# Points of a path between two looks at the gap.
_SEGMENT = 10
_SMALLEST_TOL = 1e-15
_USUAL_START = 0.03

Method = Sweeper | ProximalGradient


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
        data, tol = working_set.data, max(tol, _SMALLEST_TOL)
        can_sweep = data.storage and working_set.sweep_arguments
        method = (Sweeper if can_sweep else ProximalGradient)(working_set, coef)
        chunk = 1 + 4 * max(1, int(_CHUNK_COST / (4 * data.sweep_cost)))
        limit = int(min(budget, max(_SWEEPS_PER_ROUND, 20 * chunk)))
        if not self._converge(method, lams[:1], tol, chunk, limit, budget):
            return Progress(np.empty(0), method.count)
        parts, done = [coef[None].copy()], 1
        while can_sweep and done < lams.size:
            segment = lams[done : done + max(_SEGMENT, chunk // 2)]
            # Most of these points go unchecked, hence the margin.
            parts.append(method.run(segment, limit + 1, tol / (2 * self._gap_per_error)))
            done += len(parts[-1])
            if len(parts[-1]) < segment.size:
                break
            if done < lams.size:
                self._measure_gap(method, segment.item(-1))
        return Progress(np.concatenate(parts), method.count / done)

    def _converge(
        self, method: Method, lam: Array, tol: float, chunk: int, limit: int, budget: float
    ) -> bool:
        """Return whether the gap reached `tol`, or as far as rounding allows."""
        errors, counts = [], []
        while True:
            settled = len(method.run(lam, chunk, tol / self._gap_per_error))
            errors.append(max(method.error, 1e-300))
            counts.append(method.count)
            if len(errors) > 1:  # the rate of the later half of the run, kept positive
                middle = (len(errors) - 1) // 2
                gain = log(min(errors[: middle + 1]) / min(errors))
                self._rate = max(gain, 0.01) / (counts[-1] - counts[middle])
            if settled and self._measure_gap(method, lam.item()) <= tol:
                return True
            if len(errors) > 20 and min(errors[-10:]) >= min(errors[:-10]) < 1e-9:
                return True
            needed = max(log(errors[-1] * self._gap_per_error / tol), 0) / self._rate
            # The early rate is pessimistic: acceleration needs a history and a settled support.
            is_hopeless = len(errors) > 1 and needed > budget and method.count > budget / 3
            if is_hopeless or method.count > limit:
                self._rate *= min(1, self.expected_sweeps(tol) / (method.count + needed))
                return False

    def _measure_gap(self, method: Method, lam: float) -> float:
        """Return the relative gap, and learn from it what the method's error means."""
        working_set, coef = method.working_set, method.coef
        objective, gap = estimate_gap(working_set, coef, lam, working_set.data.fit(coef))
        if not gap:
            return 0.0
        ratio = gap / objective / max(method.error, 1e-300)
        if gap > _SMALLEST_TOL * objective:
            self._gap_per_error = min(max(1.5 * ratio, self._gap_per_error / 2, 0.05), 1e3)
        return gap / objective
