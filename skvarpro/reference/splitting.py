"""Methods that treat `F(x)` and `R(Lx)` apart, each with a parameter to tune."""

from collections.abc import Iterator

import numpy as np

from skvarpro._checks import check_positive
from skvarpro.reference.problems import Composite, Iterate


def admm(problem: Composite, rho: float = 1.0) -> Iterator[Iterate]:
    """The alternating direction method of multipliers, on the constraint `z = Lx`."""
    minimize = problem.coupled_solver(check_positive(rho, "rho"))
    z = scaled = problem.apply(np.zeros(problem.shape))
    while True:
        x = minimize(z - scaled)
        target = problem.apply(x) + scaled
        z = problem.shrink(target, 1 / rho)
        scaled = target - z
        yield Iterate(x, rho * scaled)


def primal_dual(problem: Composite, step: float = 1.0) -> Iterator[Iterate]:
    """The method of Chambolle and Pock (2011), with the longest dual step that suits `step`."""
    dual_step = 1 / (check_positive(step, "step") * problem.squared_norm)
    x = np.zeros(problem.shape)
    dual = problem.apply(x)
    while True:
        x, previous = problem.prox(x - step * problem.adjoint(dual), step), x
        dual = dual + dual_step * problem.apply(2 * x - previous)
        dual /= np.maximum(problem.norms(dual), 1)
        yield Iterate(x, dual)
