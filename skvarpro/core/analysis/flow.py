"""Beckmann's problem: the flow of least `Σ c_g ‖w_g‖` with `Dᵀw = demand`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.analysis.base import Candidate, InnerSolution, factor_laplacian
from skvarpro.core.linalg import EPS


class FlowProblem:
    """`D` takes differences of a potential, and has a block of rows for each component of `w_g`.

    The potential is zero at `grounds`, which has a node of each connected component. A candidate's
    `x` is a flow, with components first, and a potential that rises along it.
    """

    def __init__(self, differences: Any, costs: Array, demand: Array, grounds: Array) -> None:
        self.differences, self.costs, self.demand = differences, costs, demand
        self.grounds, self.transpose = grounds, sparse.csr_array(differences.T)

    def slopes(self, potential: Array) -> Array:
        """Return `D potential`, with components first."""
        return (self.differences @ potential).reshape(-1, self.costs.size)

    def factor(self, conductances: Any) -> Callable[[Array], Array]:
        """Return a solver for the Laplacian `Dᵀ conductances D`."""
        laplacian = self.transpose @ (conductances @ self.differences)
        anchors = np.zeros(self.demand.size)
        anchors[self.grounds] = laplacian.diagonal().max()
        return factor_laplacian(laplacian + sparse.diags_array(anchors))

    @lazy
    def solve_poisson(self) -> Callable[[Array], Array]:
        """The solver for `DᵀD`."""
        return self.factor(sparse.eye_array(self.differences.shape[0]))

    def repair(self, flow: Array) -> Array:
        """Return the nearest flow that meets the demand."""
        return flow + self.slopes(self.solve_poisson(self.demand - self.transpose @ flow.ravel()))

    def certify(self, flow: Array, potential: Array) -> Candidate:
        """Make both feasible: their objectives then enclose the distance."""
        flow, steepest = (
            self.repair(flow),
            np.linalg.norm(self.slopes(potential), axis=0) / self.costs,
        )
        potential = potential / (steepest.max() or 1.0)
        objective = float(self.costs @ np.linalg.norm(flow, axis=0))
        gap = objective - float(self.demand @ potential)
        return Candidate((flow, potential), objective, gap, 1e3 * EPS * objective)

    @lazy
    def typical_norm(self) -> float:
        return float(np.linalg.norm(self.repair(0 * self.slopes(self.demand)), axis=0).mean())

    def solve_inner(self, eta: Array) -> InnerSolution:
        conductances = np.tile(eta / self.costs, self.differences.shape[0] // eta.size)
        potential = self.factor(sparse.diags_array(conductances))(self.demand)
        flow = eta / self.costs * self.slopes(potential)
        return InnerSolution(0.0, (flow**2).sum(axis=0), lambda: self.certify(flow, potential))
