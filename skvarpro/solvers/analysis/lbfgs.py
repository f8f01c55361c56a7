"""`solver="lbfgs"` for sums of norms: L-BFGS on the bilevel function `f(v)`, with `η = v²`.

The inner problem's multipliers certify nothing where `v → 0`. So `‖z‖` is replaced by
`√(‖z‖² + ε²)`, which keeps them strictly feasible, and `ε` falls as the gap does.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize

from skvarpro._typing import Array
from skvarpro.core.analysis.base import Candidate, SumOfNorms

_ROUND = 40
_LEAST_SMOOTHING = 1e-12


def lbfgs_iterates(problem: SumOfNorms, max_iter: int) -> Iterator[tuple[Candidate, int]]:
    """Yield the best candidate so far after each round of iterations."""
    costs = problem.costs
    eta, smoothing = np.full(costs.size, problem.typical_norm), 0.1 * problem.typical_norm
    latest = problem.solve_inner(eta)
    best, n_iter = latest.certify(), 0

    def value_and_gradient(scaled: Array, unit: float) -> tuple[float, Array]:
        # With the costs inside `v`, all curvatures are at most about 4.
        nonlocal latest
        v = unit * scaled
        eta = v**2 / costs + _LEAST_SMOOTHING * smoothing
        latest = problem.solve_inner(eta)
        squares = latest.squares + smoothing**2
        value = latest.smooth + float(costs @ (eta + squares / eta)) / 2
        return value / unit**2, v * (1 - squares / eta**2) / unit

    yield best, 1
    while costs.size and smoothing > _LEAST_SMOOTHING * problem.typical_norm:
        # L-BFGS takes a first step of length 1.
        start = np.sqrt(costs * eta)
        unit = 0.1 * float(np.linalg.norm(start * (1 - (latest.squares + smoothing**2) / eta**2)))
        unit = unit or 1.0
        options = {"maxiter": min(_ROUND, max_iter - n_iter), "ftol": 0, "gtol": 0, "maxcor": 20}
        result = minimize(
            value_and_gradient,
            start / unit,
            (unit,),
            jac=True,
            method="L-BFGS-B",
            options=options,
        )
        eta, n_iter = (unit * result.x) ** 2 / costs, n_iter + max(result.nit, 1)
        candidate = latest.certify()
        best = min(best, candidate, key=lambda point: point.gap)
        yield best, n_iter
        # The gap that the smoothing alone would leave.
        norms = np.sqrt(latest.squares)
        bias = float(costs @ (norms - norms**2 / np.hypot(norms, smoothing)))
        if candidate.gap <= 3 * bias or result.nit < _ROUND:
            smoothing /= 5
            eta = np.hypot(norms, smoothing)
            latest = problem.solve_inner(eta)
