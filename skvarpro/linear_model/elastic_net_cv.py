"""The Lasso and the elastic net, with `alpha` chosen by cross-validation."""

from typing import Any

from skvarpro.linear_model.cv import PenalizedRegressorCV
from skvarpro.linear_model.docstrings import with_shared_parts
from skvarpro.linear_model.elastic_net import VarProElasticNet, VarProLasso


@with_shared_parts
class VarProLassoCV(PenalizedRegressorCV):
    """`VarProLasso` with ``alpha`` chosen by cross-validation; replaces ``LassoCV``.

    Parameters
    ----------
    {search}
    {column_weights}
    {common}
    {positive}
    {inert}

    Attributes
    ----------
    {chosen}
    {coef}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skvarpro import VarProLassoCV
    >>> model = VarProLassoCV(rule="1se").fit(*load_diabetes(return_X_y=True))
    >>> model.coef_.nonzero()[0]
    array([1, 2, 3, 6, 8, 9])
    """

    _model = VarProLasso

    def __init__(
        self,
        *,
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
class VarProElasticNetCV(PenalizedRegressorCV):
    """`VarProElasticNet` tuned by cross-validation; replaces ``ElasticNetCV``.

    Parameters
    ----------
    l1_ratio : float or list of float, default=0.5
        The share of the ℓ1 penalty. From a list, the one with the least error is chosen.
    {search}
    {column_weights}
    {common}
    {positive}
    {inert}

    Attributes
    ----------
    {chosen}
    {chosen_ratio}
    {coef}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skvarpro import VarProElasticNetCV
    >>> VarProElasticNetCV(l1_ratio=[0.5, 1.0]).fit(*load_diabetes(return_X_y=True)).l1_ratio_
    1.0
    """

    _model = VarProElasticNet

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        cv: Any = None,
        rule: str = "min",
        n_jobs: int | None = None,
        verbose: bool | int = 0,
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
