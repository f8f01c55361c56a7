"""The multi-task Lasso."""

from functools import partial
from typing import Any

from sklearn.utils import Tags

from skvarpro._typing import MatrixLike
from skvarpro.linear_model.base import Pose, Prepared
from skvarpro.linear_model.cv import PenalizedRegressorCV
from skvarpro.linear_model.docstrings import with_shared_parts
from skvarpro.linear_model.grouped import GroupedRegressor, ReportsGroups
from skvarpro.solvers.least_squares import PenalizedLeastSquares


class NeedsSeveralTargets:
    """Tells scikit-learn that `y` is 2-D."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags


class MultiTaskRegressor(NeedsSeveralTargets, GroupedRegressor):
    """A model whose groups span the columns of a 2-D `y`."""

    _couples_targets = True
    # The estimators that take a 1-D `y`.
    _mono_task = "VarProLasso or VarProGroupLasso"

    def _prepare(self, X: MatrixLike, y: Any, sample_weight: Any) -> Prepared:
        prepared = super()._prepare(X, y, sample_weight)
        if prepared.inputs.y.ndim == 1:
            raise ValueError(
                f"y must be 2-D for a multi-task model, got shape {prepared.inputs.y.shape}."
                f" For mono-task outputs, use {self._mono_task}."
            )
        return prepared


@with_shared_parts
class VarProMultiTaskLasso(MultiTaskRegressor):
    """Regression of several targets on the same few features; replaces ``MultiTaskLasso``.

    With ``n`` samples (the sum of their weights), it minimises::

        |Y - XW - b|²_F / (2n) + alpha Σ_g c_g |W_g|_F

    where ``W_g`` holds the coefficients of group ``g`` for all the targets.

    Parameters
    ----------
    {alpha}
    {groups}
    {common}
    {warm_start}
    {inert_multi_task}

    Attributes
    ----------
    {coef}
    {fitted_groups}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> from skvarpro import VarProMultiTaskLasso
    >>> model = VarProMultiTaskLasso(alpha=50.0).fit(*load_linnerud(return_X_y=True))
    >>> model.coef_.any(axis=0)
    array([False,  True,  True])
    """

    _reads_chunks = True

    def __init__(
        self,
        alpha: float = 1.0,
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
        warm_start: bool = False,
        copy_X: bool = True,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._set_parameters(locals())

    def _formulate(self) -> Pose:
        return partial(PenalizedLeastSquares, penalty=self._group_penalty(multi_task=True))


@with_shared_parts
class VarProMultiTaskLassoCV(NeedsSeveralTargets, ReportsGroups, PenalizedRegressorCV):
    """`VarProMultiTaskLasso` tuned by cross-validation; replaces ``MultiTaskLassoCV``.

    Parameters
    ----------
    {groups}
    {search}
    {common}
    {inert_multi_task}

    Attributes
    ----------
    {chosen}
    {coef}
    {fitted_groups}
    {fitted}
    """

    _model = VarProMultiTaskLasso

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
        copy_X: bool = True,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._set_parameters(locals())
