"""Basis pursuit."""

import warnings
from math import sqrt
from typing import Any

from skvarpro._checks import check_flag, check_number
from skvarpro.core.least_squares import LeastSquares
from skvarpro.linear_model.base import Pose, Prepared
from skvarpro.linear_model.docstrings import with_shared_parts
from skvarpro.linear_model.grouped import GroupedRegressor
from skvarpro.linear_model.inputs import Inputs
from skvarpro.solvers import Regression, Solutions
from skvarpro.solvers.pareto.basis_pursuit import BasisPursuitRegression
from skvarpro.solvers.report import caller_level


@with_shared_parts
class BasisPursuit(GroupedRegressor):
    """The coefficients of least ℓ1 or group norm that fit the data exactly, or nearly.

    It minimises::

        Σ_g c_g |w_g|₂   subject to   |y - Xw - b|₂ ≤ max_residual

    A 2-D ``y`` is jointly sparse: each group spans all the targets, and so does the bound. If the
    bound cannot be met, it warns and minimises over the least-squares solutions.

    Parameters
    ----------
    {groups}
    max_residual : float, default=0
        The bound. A sample counts in the squared residual as often as its weight says.
    {unpenalized}
    fit_intercept : bool, default=False
        Whether to fit an unpenalised intercept ``b``.
    {scaling_and_stopping}
    {solver}
    {linear_solver}
    positive : bool, default=False
        Whether all coefficients must be at least 0. It needs a 1-D ``y``.
    {warm_start}

    Attributes
    ----------
    {coef}
    {fitted_groups}
    {fitted}

    Examples
    --------
    >>> from skvarpro import BasisPursuit
    >>> BasisPursuit().fit([[1, 0, 1], [0, 1, 1]], [2, 3]).coef_.round(9)
    array([0., 1., 2.])
    """

    max_residual: float
    positive: bool

    _couples_targets = True

    def __init__(
        self,
        *,
        groups: Any = None,
        max_residual: float = 0,
        penalty_weights: Any = None,
        unpenalized: Any = None,
        fit_intercept: bool = False,
        standardize: bool = False,
        tol: float = 1e-6,
        max_iter: int = 1000,
        solver: str = "auto",
        linear_solver: str = "auto",
        positive: bool = False,
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _formulate(self) -> Pose:
        return self._pose

    def _with_alpha(self, prepared: Prepared) -> tuple[Prepared, float]:
        # The design scales the weights to average 1, and the residual's norm with them.
        self._root_weight = sqrt(prepared.inputs.total_weight / prepared.design.n_samples)
        return prepared, 1.0

    def _pose(self, data: LeastSquares) -> Regression:
        positive, is_joint = check_flag(self.positive, "positive"), data.target.ndim > 1
        if positive and is_joint:
            raise ValueError(f"positive=True needs a 1-D y, got {data.n_targets} columns.")
        radius = check_number(self.max_residual, "max_residual") / self._root_weight
        penalty = self._group_penalty(positive=positive, multi_task=is_joint)
        return BasisPursuitRegression(data, penalty, radius)

    def _store(
        self, problems: list[Regression], solutions: list[Solutions], inputs: Inputs
    ) -> None:
        super()._store(problems, solutions, inputs)
        if excess := solutions[0].last.loss * self._root_weight:
            warnings.warn(
                f"No coefficients meet max_residual={self.max_residual:g}: the least residual is"
                f" {self.max_residual + excess:g}. The result is the least-squares solution of"
                " least norm.",
                stacklevel=caller_level(),
            )
