"""Regression with an ℓq penalty."""

from functools import partial
from numbers import Real
from typing import Any

from skvarpro._checks import check_flag
from skvarpro.linear_model.base import Pose
from skvarpro.linear_model.docstrings import with_shared_parts
from skvarpro.linear_model.grouped import GroupedRegressor
from skvarpro.solvers.least_squares import PenalizedLeastSquares
from skvarpro.solvers.power.regression import PowerRegression


@with_shared_parts
class LqRegression(GroupedRegressor):
    """Linear regression with a penalty that is sparser than the Lasso's, or smoother.

    With ``n`` samples (the sum of their weights), it minimises::

        |y - Xw - b|² / (2n) + alpha Σ_g c_g |w_g|₂^q

    For ``q > 1`` that is convex, and no coefficient is zero. For ``q < 1`` the result is a local
    minimum, and ``dual_gap_`` only measures stationarity: it is the gap of the weighted Lasso that
    is tangent there. A 2-D ``y`` is fitted column by column.

    Parameters
    ----------
    {alpha}
    q : float, default=0.5
        The exponent, strictly between 0 and 2.
    {groups}
    {common}
    positive : bool, default=False
        Whether all coefficients must be at least 0. For ``q > 1``, all must be penalised.
    warm_start : bool, default=False
        Whether to start from ``coef_``. It cannot affect the result, so for ``q < 1`` it is unused.

    Attributes
    ----------
    {coef}
    {fitted_groups}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skvarpro import LqRegression
    >>> LqRegression(alpha=10.0).fit(*load_diabetes(return_X_y=True)).coef_.nonzero()[0]
    array([2, 8])
    """

    q: float
    positive: bool

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        q: float = 0.5,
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
        if isinstance(self.q, bool) or not (isinstance(self.q, Real) and 0 < float(self.q) < 2):
            raise ValueError(f"q must be a number strictly between 0 and 2, got {self.q!r}.")
        penalty = self._group_penalty(positive=check_flag(self.positive, "positive"))
        if self.q == 1:
            return partial(PenalizedLeastSquares, penalty=penalty)
        return partial(PowerRegression, penalty=penalty, q=float(self.q))
