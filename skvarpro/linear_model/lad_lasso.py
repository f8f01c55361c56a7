"""Least absolute deviations with an ℓ1 penalty."""

from functools import partial
from typing import Any

from skvarpro._checks import check_flag
from skvarpro.core.penalties import ElasticNetPenalty
from skvarpro.linear_model.base import PenalizedRegressor, Pose
from skvarpro.linear_model.docstrings import with_shared_parts
from skvarpro.linear_model.penalty_weights import column_weights
from skvarpro.solvers.interior.absolute import AbsoluteRegression


@with_shared_parts
class LADLasso(PenalizedRegressor):
    """Sparse regression of the median, which outliers in ``y`` cannot drag away.

    With ``n`` samples (the sum of their weights), it minimises::

        |y - Xw - b|₁ / n + alpha Σ_j c_j |w_j|

    This is scikit-learn's ``QuantileRegressor(quantile=0.5, alpha=alpha / 2)``. A 2-D ``y`` is
    fitted column by column.

    Parameters
    ----------
    alpha : float, default=0.1
        Strength of the penalty, at least 0.
    {column_weights}
    {common}
    positive : bool, default=False
        Whether all coefficients must be at least 0. It needs all of them to be penalised.
    {warm_start}

    Attributes
    ----------
    {coef}
    {fitted}

    Examples
    --------
    >>> from skvarpro import LADLasso
    >>> LADLasso().fit([[0], [1], [2], [3], [4]], [0, 2, 4, 600, 8]).coef_.round(9)
    array([2.])
    """

    penalty_weights: Any
    unpenalized: Any
    positive: bool

    def __init__(
        self,
        alpha: float = 0.1,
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
    ) -> None:
        self._set_parameters(locals())

    def _formulate(self) -> Pose:
        weights = column_weights(self.penalty_weights, self.unpenalized, self._features)
        penalty = ElasticNetPenalty(weights, positive=check_flag(self.positive, "positive"))
        return partial(AbsoluteRegression, penalty=penalty)
