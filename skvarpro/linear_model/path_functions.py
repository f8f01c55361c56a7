"""`lasso_path` and `enet_path`, with scikit-learn's arguments and results."""

from functools import partial
from typing import Any

import numpy as np

from skvarpro._typing import MatrixLike
from skvarpro.core.penalties import GroupPenalty
from skvarpro.linear_model.base import Prepared
from skvarpro.linear_model.elastic_net import VarProElasticNet
from skvarpro.linear_model.path import AlphaGrid, trace_path
from skvarpro.solvers.least_squares import PenalizedLeastSquares

_PARAMS = (
    *("tol", "max_iter", "solver", "linear_solver", "selection", "random_state"),
    *("penalty_weights", "unpenalized", "standardize", "sample_weight"),
)


class _MultiTaskElasticNet(VarProElasticNet):
    """The problem of scikit-learn's path functions, which tie the columns of a 2-D `y`."""

    _couples_targets = True

    def _prepare(self, X: MatrixLike, y: Any, sample_weight: Any) -> Prepared:
        prepared = super()._prepare(X, y, sample_weight)
        if prepared.inputs.y.ndim == 1:
            return prepared
        single = self._penalty()
        if single.positive:
            raise ValueError("positive=True is not allowed for multi-output y (y.ndim != 1).")
        penalty = GroupPenalty(
            single.weights, single.sizes, threshold=single.threshold, multi_task=True
        )
        return prepared._replace(pose=partial(PenalizedLeastSquares, penalty=penalty))


def enet_path(
    X: MatrixLike,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int | None = None,
    alphas: Any = None,
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: bool | int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    check_input: bool = True,
    **params: Any,
) -> tuple[Any, ...]:
    """Compute the path of the elastic net, without an intercept.

    The objective is that of `VarProElasticNet`. With a 2-D ``y`` the problem is multi-task, as
    in scikit-learn: ``|w_j|`` is the norm of feature ``j`` across the targets.

    Parameters
    ----------
    X : array-like, sparse matrix or LinearOperator of shape (n_samples, n_features)
        Training data.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
        Targets.
    l1_ratio : float, default=0.5
        The share of the ℓ1 penalty.
    eps : float, default=1e-3
        The ratio of the last ``alpha`` to the first, if their values are not given.
    n_alphas : int, default=None
        A count, used if ``alphas`` is None.
    alphas : int or array-like, default=None
        The values, or how many to space geometrically; 100 by default.
    coef_init : array-like of shape (n_features,) or (n_targets, n_features), default=None
        Where the first fit starts.
    verbose : bool or int, default=False
        Whether to show a progress bar.
    return_n_iter : bool, default=False
        Whether to return the iteration counts too.
    positive : bool, default=False
        Whether all coefficients must be at least 0.
    precompute, Xy, copy_X, check_input
        Accepted as in scikit-learn. They cannot affect the result.
    **params
        ``sample_weight``, and the parameters ``tol``, ``max_iter``, ``solver``,
        ``linear_solver``, ``penalty_weights``, ``unpenalized``, ``standardize``, ``selection``
        and ``random_state`` of `VarProElasticNet`.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
        In decreasing order.
    coefs : ndarray of shape (n_features, n_alphas) or (n_targets, n_features, n_alphas)
        The coefficients.
    dual_gaps : ndarray of shape (n_alphas,)
        The duality gap of each point.
    n_iters : list of int
        Only with ``return_n_iter``.

    See Also
    --------
    regularization_path : The path of any estimator, with an intercept.
    """
    if unknown := sorted(params.keys() - _PARAMS):
        raise ValueError(f"params must be among {', '.join(_PARAMS)}, got {', '.join(unknown)}.")
    if n_alphas is not None and alphas is not None and np.ndim(alphas) == 0 and alphas != n_alphas:
        raise ValueError(f"alphas and n_alphas must agree, got {alphas!r} and {n_alphas!r}.")
    sample_weight = params.pop("sample_weight", None)
    model = _MultiTaskElasticNet(
        l1_ratio=l1_ratio,
        fit_intercept=False,
        positive=positive,
        precompute=precompute,
        copy_X=copy_X,
        **params,
    )
    grid = AlphaGrid(n_alphas if alphas is None else alphas, eps)
    path, outcomes = trace_path(model, X, y, sample_weight, grid, coef_init, verbose)
    result = path.alphas, path.coefs, path.dual_gaps
    return (*result, [outcome.n_iter for outcome in outcomes]) if return_n_iter else result


def lasso_path(
    X: MatrixLike,
    y: Any,
    *,
    eps: float = 1e-3,
    n_alphas: int | None = None,
    alphas: Any = None,
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: bool | int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    **params: Any,
) -> tuple[Any, ...]:
    """Compute the path of the Lasso, without an intercept.

    This is `enet_path` with ``l1_ratio=1``; see there for the arguments and results.

    Examples
    --------
    >>> from skvarpro import lasso_path
    >>> alphas, coefs, gaps = lasso_path([[1, 0], [0, 1]], [4, 2], alphas=[1.5, 0.5])
    >>> coefs.round(6)
    array([[1., 3.],
           [0., 1.]])
    """
    arguments = locals()
    return enet_path(l1_ratio=1.0, **arguments.pop("params"), **arguments)
