"""The generalised Lasso: the fused Lasso and trend filtering."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from skvarpro.core.operators.differences import difference_operator
from skvarpro.linear_model.base import PenalizedRegressor, Pose
from skvarpro.linear_model.docstrings import with_shared_parts
from skvarpro.solvers.analysis.generalized import GeneralizedLeastSquares


@with_shared_parts
class GeneralizedLasso(PenalizedRegressor):
    """Linear regression with an ℓ1 penalty on a linear map of the coefficients.

    With ``n`` samples (the sum of their weights), it minimises::

        |y - Xw - b|² / (2n) + alpha |Lw|₁

    To smooth a signal ``y``, pass a sparse identity as ``X``. A 2-D ``y`` is fitted column by
    column.

    Parameters
    ----------
    {alpha}
    operator : array-like or sparse matrix of shape (n_rows, n_features), default=None
        The matrix ``L``; first differences by default. See `difference_operator` and
        `graph_operator`. Stack operators to combine penalties, and scale rows to weight them.
    fit_intercept : bool, default=True
        Whether to fit an unpenalised intercept ``b``.
    standardize : bool, default=False
        Whether ``L`` acts on the coefficients of columns scaled to unit variance.
    tol : float, default=1e-6
        The fit stops when the duality gap is at most ``tol`` times the objective, or is as small
        as rounding allows. Any other stop warns.
    max_iter : int, default=10000
        A limit on the iterations.
    solver : {"auto", "lbfgs"}, default="auto"
        "auto" solves an equivalent Lasso if ``X`` is dense and the rows of ``L`` start in
        different columns, and otherwise takes interior-point steps. "lbfgs" minimises the bilevel
        function; it is slower, and leaves ``Lw`` small where it should be zero.
    linear_solver : {"auto", "cholesky", "woodbury", "cg"}, default="auto"
        That of the equivalent Lasso. It cannot affect the result.
    warm_start : bool, default=False
        Whether the equivalent Lasso starts from ``coef_``. It cannot affect the result.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients ``w``; float32 if ``X`` is.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept ``b``.
    {fitted}

    Examples
    --------
    >>> from skvarpro import GeneralizedLasso
    >>> GeneralizedLasso(0.1, fit_intercept=False).fit(np.eye(4), [1.0, 1.2, 3.1, 2.9]).coef_
    array([1.3, 1.3, 2.8, 2.8])
    """

    operator: Any

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        operator: Any = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        tol: float = 1e-6,
        max_iter: int = 10_000,
        solver: str = "auto",
        linear_solver: str = "auto",
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _formulate(self) -> Pose:
        if self.operator is None:
            return partial(
                GeneralizedLeastSquares, operator=difference_operator(self.n_features_in_)
            )
        checked = check_array(
            self.operator,
            accept_sparse="csr",
            dtype=np.float64,
            ensure_min_samples=0,
            input_name="operator",
        )
        if checked.shape[1] != self.n_features_in_:
            raise ValueError(
                f"operator must have a column for each of {self.n_features_in_} features, "
                f"got shape {checked.shape}."
            )
        operator = sparse.csr_array(checked, copy=True)
        operator.sum_duplicates()
        operator.eliminate_zeros()
        return partial(GeneralizedLeastSquares, operator=operator[np.diff(operator.indptr) > 0])
