"""The group Lasso, with its sparse-group and overlapping forms."""

from functools import partial
from typing import Any

from skvarpro._checks import check_flag, check_number
from skvarpro.linear_model.base import Pose
from skvarpro.linear_model.cv import PenalizedRegressorCV
from skvarpro.linear_model.docstrings import with_shared_parts
from skvarpro.linear_model.grouped import GroupedRegressor, ReportsGroups
from skvarpro.solvers.least_squares import PenalizedLeastSquares


@with_shared_parts
class VarProGroupLasso(GroupedRegressor):
    """Linear regression that selects whole groups of features.

    With ``n`` samples (the sum of their weights), it minimises::

        |y - Xw - b|² / (2n) + alpha Σ_g c_g ((1 - l1_ratio) |w_g|₂ + l1_ratio |w_g|₁)

    Overlapping groups give the latent group norm: ``w`` is the sum of one vector for each group,
    and these are penalised. A 2-D ``y`` is fitted column by column.

    Parameters
    ----------
    {alpha}
    {groups}
    l1_ratio : float, default=0
        The share of the ℓ1 penalty, which thins out the selected groups. It must be 0 if groups
        overlap.
    {common}
    {positive}
    {warm_start}

    Attributes
    ----------
    {coef}
    {fitted_groups}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skvarpro import VarProGroupLasso
    >>> X, y = load_diabetes(return_X_y=True)
    >>> VarProGroupLasso(alpha=1.0, groups=[2, 2, 6]).fit(X, y).active_groups_
    array([1, 2])
    """

    l1_ratio: float
    positive: bool

    _reads_chunks = True

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        groups: Any = None,
        l1_ratio: float = 0,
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
        penalty = self._group_penalty(
            check_number(self.l1_ratio, "l1_ratio", upper=1), check_flag(self.positive, "positive")
        )
        return partial(PenalizedLeastSquares, penalty=penalty)


@with_shared_parts
class VarProGroupLassoCV(ReportsGroups, PenalizedRegressorCV):
    """`VarProGroupLasso` with ``alpha`` chosen by cross-validation.

    Parameters
    ----------
    {groups}
    l1_ratio : float or list of float, default=0
        The share of the ℓ1 penalty. From a list, the one with the least error is chosen.
    {search}
    {common}
    {positive}
    {inert}

    Attributes
    ----------
    {chosen}
    {chosen_ratio}
    {coef}
    {fitted_groups}
    {fitted}
    """

    _model = VarProGroupLasso

    def __init__(
        self,
        *,
        groups: Any = None,
        l1_ratio: Any = 0,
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
