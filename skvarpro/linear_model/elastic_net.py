"""The Lasso and the elastic net."""

from functools import partial
from typing import Any

from skvarpro._checks import check_flag, check_number
from skvarpro.core.penalties import ElasticNetPenalty
from skvarpro.linear_model.base import PenalizedRegressor, Pose
from skvarpro.linear_model.docstrings import with_shared_parts
from skvarpro.linear_model.penalty_weights import column_weights
from skvarpro.solvers.least_squares import PenalizedLeastSquares


@with_shared_parts
class VarProElasticNet(PenalizedRegressor):
    """Linear regression with an ℓ1 and a squared ℓ2 penalty; replaces ``ElasticNet``.

    With ``n`` samples (the sum of their weights), it minimises::

        |y - Xw - b|² / (2n) + alpha Σ_j c_j (l1_ratio |w_j| + (1 - l1_ratio) w_j² / 2)

    A 2-D ``y`` is fitted column by column.

    Parameters
    ----------
    {alpha}
    l1_ratio : float, default=0.5
        The share of the ℓ1 penalty, from 0 (ridge) to 1 (Lasso).
    {column_weights}
    {common}
    {positive}
    {warm_start}
    {inert}

    Attributes
    ----------
    {coef}
    {fitted}

    Examples
    --------
    >>> from skvarpro import VarProElasticNet
    >>> VarProElasticNet(alpha=0.5).fit([[0], [1], [2]], [0, 2, 4]).coef_.round(3)
    array([1.182])
    """

    l1_ratio: float
    penalty_weights: Any
    unpenalized: Any
    positive: bool

    _reads_chunks = True

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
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
        precompute: Any = False,
        copy_X: bool = True,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._set_parameters(locals())

    def _formulate(self) -> Pose:
        return partial(PenalizedLeastSquares, penalty=self._penalty())

    def _penalty(self) -> ElasticNetPenalty:
        return ElasticNetPenalty(
            column_weights(self.penalty_weights, self.unpenalized, self._features),
            check_number(self.l1_ratio, "l1_ratio", upper=1),
            check_flag(self.positive, "positive"),
        )


@with_shared_parts
class VarProLasso(VarProElasticNet):
    """Linear regression with an ℓ1 penalty; replaces scikit-learn's ``Lasso``.

    With ``n`` samples (the sum of their weights), it minimises::

        |y - Xw - b|² / (2n) + alpha Σ_j c_j |w_j|

    A 2-D ``y`` is fitted column by column.

    Parameters
    ----------
    {alpha}
    {column_weights}
    {common}
    {positive}
    {warm_start}
    {inert}

    Attributes
    ----------
    {coef}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skvarpro import VarProLasso
    >>> X, y = load_diabetes(return_X_y=True)
    >>> VarProLasso(alpha=1.0).fit(X, y).coef_.nonzero()[0]
    array([2, 3, 8])
    """

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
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
        precompute: Any = False,
        copy_X: bool = True,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._set_parameters(locals())
