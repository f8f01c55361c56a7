"""Regularisation paths, for any estimator that can state its problem."""

from copy import copy
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from skvarpro._checks import check_count, check_number
from skvarpro._progress import progress
from skvarpro._typing import Array, MatrixLike
from skvarpro.linear_model.base import PenalizedModel
from skvarpro.solvers import Outcome, Regression
from skvarpro.solvers.report import warn_unless_converged


class RegularizationPath(NamedTuple):
    """Solutions for decreasing ``alphas``, which lie along the last axis of every field."""

    alphas: Array
    coefs: Array
    intercepts: Array
    dual_gaps: Array


def _largest_alpha(problems: list[Regression]) -> float:
    return max(problem.alpha_max() for problem in problems)


class AlphaGrid:
    """The parameters `alphas` and `eps`: given values, or a count down from the largest."""

    def __init__(self, alphas: Any, eps: Any) -> None:
        self.eps = check_number(eps, "eps", upper=1)
        if self.eps == 0:
            raise ValueError(f"eps must be above 0, got {eps!r}.")
        self.given: Array | None = None
        if alphas is None or isinstance(alphas, Integral):
            self.size = 100 if alphas is None else check_count(alphas, "alphas")
            return
        values = np.asarray(alphas)
        if values.dtype.kind not in "iuf" or values.ndim != 1 or not values.size:
            raise ValueError(f"alphas must be a count or a 1-D list of numbers, got {alphas!r}.")
        for extreme in (values.min(), values.max()):
            check_number(float(extreme), "each of alphas")
        self.given, self.size = np.sort(values.astype(np.float64))[::-1].copy(), values.size

    @property
    def n_passes(self) -> float:
        """How many passes over the design a path is expected to cost."""
        return 3 + 0.6 * self.size

    def values(self, problems: list[Regression]) -> Array:
        """Return the decreasing grid for these problems."""
        if self.given is not None:
            return self.given
        top = _largest_alpha(problems)
        if top == np.inf:
            raise ValueError(
                "alphas must be a list of values when l1_ratio=0 or q > 1, since no alpha empties"
                f" such a model, got {self.size}."
            )
        if top == 0:  # every alpha gives the same model
            return np.full(self.size, np.finfo(np.float64).resolution)
        return top * self.eps ** np.linspace(0, 1, self.size)


def trace_path(
    model: PenalizedModel,
    X: MatrixLike,
    y: Any,
    sample_weight: Any,
    grid: AlphaGrid,
    coef_init: Any = None,
    verbose: Any = False,
) -> tuple[RegularizationPath, list[Outcome]]:
    """Return the path of `model`, which this alters, and the outcome of each solve."""
    prepared = model._prepare(X, y, sample_weight)
    problems, dtype = model._problems(prepared, grid.n_passes), prepared.inputs.dtype
    alphas, shape = grid.values(problems), model._coef_shape(problems, prepared.inputs)
    starts = model._starts(problems, coef_init)
    if coef_init is not None and starts[0] is None:
        raise ValueError(
            f"coef_init must be finite and have shape {shape}, got shape {np.shape(coef_init)}."
        )
    coefs = np.zeros((len(problems), *problems[0].shape, grid.size), dtype)
    intercepts = np.zeros((*coefs.shape[:-2], grid.size), dtype)
    outcomes: list[Outcome] = []
    with progress(grid.size * len(problems), "alpha", verbose) as advance:
        for task, problem in enumerate(problems):
            by_alpha = np.moveaxis(coefs[task], -1, 0)
            for solution in problem.solve(alphas, prepared.settings, starts[task]):
                by_alpha[solution.points, ..., solution.columns] = solution.values
                intercepts[task].T[solution.points] = solution.intercepts
                outcomes += solution.outcomes
                advance(len(solution.outcomes))
    gaps = np.array([outcome.gap for outcome in outcomes])
    path = RegularizationPath(
        alphas,
        coefs.reshape(*shape, grid.size),
        intercepts.reshape(*shape[:-1], grid.size),
        gaps.reshape(-1, grid.size) if len(problems) > 1 else gaps,
    )
    warn_unless_converged(outcomes, prepared.settings)
    return path, outcomes


def _scratch_copy(estimator: Any) -> PenalizedModel:
    if not (isinstance(estimator, PenalizedModel) and hasattr(estimator, "alpha")):
        raise ValueError(
            f"estimator must be a skvarpro estimator with an alpha parameter, got {estimator!r}."
        )
    return copy(estimator)


def regularization_path(
    estimator: Any,
    X: MatrixLike,
    y: Any,
    *,
    alphas: Any = 100,
    eps: float = 1e-3,
    sample_weight: Any = None,
) -> RegularizationPath:
    """Fit an estimator for many values of ``alpha``, each fit starting from the last.

    Parameters
    ----------
    estimator : estimator
        A skvarpro estimator with an ``alpha``. All its other parameters apply, but for
        ``warm_start``. It is not modified.
    X : array-like, sparse matrix or LinearOperator of shape (n_samples, n_features)
        Training data.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
        Targets.
    alphas : int or array-like, default=100
        The values, or how many to space geometrically down from `alpha_max`.
    eps : float, default=1e-3
        The ratio of the last value to the first, if ``alphas`` is a count.
    sample_weight : array-like of shape (n_samples,), default=None
        How many times each sample counts.

    Returns
    -------
    RegularizationPath
        ``alphas`` in decreasing order, and ``coefs``, ``intercepts`` and ``dual_gaps`` shaped
        like the estimator's attributes, with one more axis at the end.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skvarpro import VarProLasso, regularization_path
    >>> path = regularization_path(VarProLasso(), *load_diabetes(return_X_y=True), alphas=5)
    >>> (path.coefs != 0).sum(axis=0)
    array([ 0,  4,  7,  9, 10])
    """
    return trace_path(_scratch_copy(estimator), X, y, sample_weight, AlphaGrid(alphas, eps))[0]


def alpha_max(estimator: Any, X: MatrixLike, y: Any, *, sample_weight: Any = None) -> float:
    """Return the smallest ``alpha`` at which every penalised coefficient is zero.

    The arguments are those of `regularization_path`. For a pure ridge penalty it is infinite.

    Examples
    --------
    >>> from skvarpro import VarProLasso, alpha_max
    >>> round(alpha_max(VarProLasso(), [[0], [2]], [0, 6]), 6)
    3.0
    """
    model = _scratch_copy(estimator)
    return _largest_alpha(model._problems(model._prepare(X, y, sample_weight), 0))
