"""The square-root Lasso, for one target or for several."""

from functools import partial
from math import sqrt
from typing import Any

import numpy as np

from skvarpro._checks import check_flag, check_number
from skvarpro.core.designs import make_design
from skvarpro.linear_model.base import Pose, Prepared
from skvarpro.linear_model.cv import PenalizedRegressorCV
from skvarpro.linear_model.docstrings import with_shared_parts
from skvarpro.linear_model.grouped import GroupedRegressor, ReportsGroups
from skvarpro.linear_model.inputs import Inputs
from skvarpro.linear_model.multi_task import MultiTaskRegressor
from skvarpro.linear_model.pivotal import pivotal_alpha
from skvarpro.solvers import Regression, Solutions
from skvarpro.solvers.interior.nuclear import NuclearRegression
from skvarpro.solvers.pareto.square_root import SquareRootRegression


@with_shared_parts
class SqrtLasso(GroupedRegressor):
    """Sparse regression whose best ``alpha`` does not depend on the level of the noise.

    With ``n`` samples (the sum of their weights), it minimises::

        |y - Xw - b|₂ / √n + alpha Σ_g c_g |w_g|₂

    A small ``alpha`` on wide data gives a residual of zero, and the solution of `BasisPursuit`.
    A 2-D ``y`` is fitted column by column.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        Strength of the penalty, at least 0. With ``"auto"``, ``fit`` standardises whatever
        ``standardize`` says, and takes a value at which Gaussian noise alone selects anything with
        probability at most 0.05.
    {groups}
    {common}
    {positive}
    {warm_start}

    Attributes
    ----------
    alpha_ : float
        The strength that was used.
    noise_level_ : float or ndarray of shape (n_targets,)
        ``|y - Xw - b|₂ / √n``, the model's estimate of the noise's standard deviation.
    {coef}
    {fitted_groups}
    {fitted}

    References
    ----------
    A. Belloni, V. Chernozhukov and L. Wang, "Square-root lasso: pivotal recovery of sparse signals
    via conic programming", Biometrika 98, 2011.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skvarpro import SqrtLasso
    >>> model = SqrtLasso().fit(*load_diabetes(return_X_y=True))
    >>> model.coef_.nonzero()[0], round(model.noise_level_)
    (array([2, 3, 6, 8]), 56)
    """

    alpha: Any
    positive: bool

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        groups: Any = None,
        penalty_weights: Any = None,
        unpenalized: Any = None,
        fit_intercept: bool = True,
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
        penalty = self._group_penalty(positive=check_flag(self.positive, "positive"))
        return partial(SquareRootRegression, penalty=penalty)

    def _with_alpha(self, prepared: Prepared) -> tuple[Prepared, float]:
        if not isinstance(self.alpha, str):
            self.alpha_ = check_number(self.alpha, "alpha")
            return prepared, self.alpha_
        if self.alpha != "auto":
            raise ValueError(f"alpha must be 'auto' or a finite number >= 0, got {self.alpha!r}.")
        inputs = prepared.inputs
        design = make_design(inputs.X, inputs.weights, center=self.fit_intercept, standardize=True)
        design.check_finite()
        self.alpha_ = pivotal_alpha(design, self._group_penalty(), inputs.total_weight)
        return prepared._replace(design=design), self.alpha_

    def _store(
        self, problems: list[Regression], solutions: list[Solutions], inputs: Inputs
    ) -> None:
        super()._store(problems, solutions, inputs)
        levels = np.array([solution.last.loss for solution in solutions])
        levels /= sqrt(
            len(inputs.y.T) if inputs.weights is None else np.count_nonzero(inputs.weights)
        )
        self.noise_level_ = levels.item() if levels.size == 1 else levels


@with_shared_parts
class SqrtLassoCV(ReportsGroups, PenalizedRegressorCV):
    """`SqrtLasso` with ``alpha`` chosen by cross-validation.

    Parameters
    ----------
    {groups}
    {search}
    {common}
    {positive}
    {inert}

    Attributes
    ----------
    {chosen}
    noise_level_ : float
        ``|y - Xw - b|₂ / √n``, the model's estimate of the noise's standard deviation.
    {coef}
    {fitted_groups}
    {fitted}
    """

    _model = SqrtLasso

    def __init__(
        self,
        *,
        groups: Any = None,
        eps: float = 1e-3,
        alphas: Any = 100,
        cv: Any = None,
        rule: str = "min",
        n_jobs: int | None = None,
        verbose: bool | int = False,
        penalty_weights: Any = None,
        unpenalized: Any = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        tol: float = 1e-6,
        max_iter: int = 1000,
        solver: str = "auto",
        linear_solver: str = "auto",
        positive: bool = False,
        precompute: Any = "auto",
        copy_X: bool = True,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._set_parameters(locals())


@with_shared_parts
class MultiTaskSqrtLasso(MultiTaskRegressor):
    """Regression of several targets on the same few features, under noise of unknown covariance.

    With ``n`` samples (the sum of their weights), it minimises::

        |Y - XW - b|_* / √n + alpha Σ_g c_g |W_g|_F

    where ``|·|_*`` is the sum of the singular values, and ``W_g`` holds the coefficients of group
    ``g`` for all the targets.

    Parameters
    ----------
    alpha : float, default=0.1
        Strength of the penalty, at least 0.
    {groups}
    {unpenalized}
    {model}
    {solver}
    {warm_start}

    Attributes
    ----------
    {coef}
    {fitted_groups}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> from skvarpro import MultiTaskSqrtLasso
    >>> model = MultiTaskSqrtLasso(0.5, standardize=True).fit(*load_linnerud(return_X_y=True))
    >>> model.coef_.any(axis=0)
    array([False,  True, False])
    """

    linear_solver = "auto"
    _mono_task = "SqrtLasso"

    def __init__(
        self,
        alpha: float = 0.1,
        *,
        groups: Any = None,
        penalty_weights: Any = None,
        unpenalized: Any = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        tol: float = 1e-6,
        max_iter: int = 1000,
        solver: str = "auto",
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _formulate(self) -> Pose:
        penalty = self._group_penalty(multi_task=True)
        # The nuclear norm of a single column is its length.
        return lambda data: (NuclearRegression if data.n_targets > 1 else SquareRootRegression)(
            data, penalty
        )
