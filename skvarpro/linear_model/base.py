"""What all penalised regressors share: validate, build a problem, solve, store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import prod
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from skvarpro._checks import check_flag, check_number
from skvarpro._typing import Array, MatrixLike
from skvarpro.core.designs import Design, make_design
from skvarpro.core.designs.chunks import Chunks
from skvarpro.core.least_squares import LeastSquares
from skvarpro.linear_model.folds import DesignFolds, Folds, Splits
from skvarpro.linear_model.inputs import Inputs, check_design, check_inputs
from skvarpro.linear_model.parameters import check_inert, check_settings
from skvarpro.linear_model.penalty_weights import Features
from skvarpro.solvers import Regression, Settings, Solutions
from skvarpro.solvers.report import warn_unless_converged

# Poses a model's problem on the data of a fit or of a fold.
Pose: TypeAlias = Callable[[Any], Regression]


def multiply(X: MatrixLike, coef: Array) -> Array:
    """Return `X @ coef.T`, and raise if that shows `X` not to be finite."""
    with np.errstate(invalid="ignore"):
        if isinstance(X, Chunks):
            product = X.multiply(coef).T
        elif isinstance(X, LinearOperator) and coef.ndim == 2:
            product = np.array([X @ row for row in coef]).reshape(-1, X.shape[0]).T
        else:
            product = X @ coef.T
    if not np.isfinite(product).all():
        assert_all_finite(product if isinstance(X, (Chunks, LinearOperator)) else X, input_name="X")
    return product


class Prepared(NamedTuple):
    """An estimator's parameters and data, validated."""

    inputs: Inputs
    design: Design
    pose: Pose
    settings: Settings


class LinearModel(BaseEstimator):
    """A model with `coef_` and `intercept_`."""

    coef_: Array
    intercept_: Any
    n_features_in_: int

    # SelectFromModel reads this, and then keeps the non-zero features, not those above the mean.
    penalty = "l1"

    def _set_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of `__init__` unchanged, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _apply(self, X: MatrixLike) -> Array:
        if "coef_" not in vars(self):
            check_is_fitted(self, "coef_")
        return (
            multiply(check_design(X, self, reset=False, chunked=True), self.coef_) + self.intercept_
        )

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix with one row for each target."""
        return sparse.csr_matrix(self.coef_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearPredictor(RegressorMixin, LinearModel):
    """A linear model whose scores are its predictions."""

    def predict(self, X: MatrixLike) -> Array:
        """Predict with the linear model.

        Parameters
        ----------
        X : array-like, sparse matrix or LinearOperator of shape (n_samples, n_features)
            Samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            Predicted values.
        """
        return self._apply(X)


class PenalizedModel(LinearModel, ABC):
    """A model with an `alpha`. Fits, paths and cross-validation ask it only for its problem.

    A subclass writes `__init__` and `_formulate`. If its data is more than a design and its
    targets, it also overrides `_prepare`, `_problems` and `_folds`.
    """

    alpha: float
    fit_intercept: bool
    standardize: bool
    warm_start: bool

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    # Whether the penalty ties the columns of a 2-D `y` together.
    _couples_targets = False
    # Whether its solver can do with a Gram matrix or a working set, and so never holds `X`.
    _reads_chunks = False

    @abstractmethod
    def _formulate(self) -> Pose:
        """Validate the model's own parameters, once the features are known.

        Return the function that makes its `Regression` from a `LeastSquares`.
        """

    @property
    def _features(self) -> Features:
        return Features(self.n_features_in_, vars(self).get("feature_names_in_"))

    def _check_inputs(self, X: MatrixLike, y: Any, sample_weight: Any) -> Inputs:
        return check_inputs(X, y, sample_weight, self)

    def _prepare(self, X: MatrixLike, y: Any, sample_weight: Any) -> Prepared:
        """Validate everything but `alpha`."""
        settings = check_settings(self)
        check_inert(self)
        center = check_flag(self.fit_intercept, "fit_intercept")
        standardize = check_flag(self.standardize, "standardize")
        inputs = self._check_inputs(X, y, sample_weight)
        design = make_design(inputs.X, inputs.weights, center=center, standardize=standardize)
        return Prepared(inputs, design, self._formulate(), settings)

    def _problems(self, prepared: Prepared, n_passes: float) -> list[Regression]:
        """Return one problem, or one for each target if the model treats them apart.

        Their solves are expected to make `n_passes` passes over the design.
        """
        data = LeastSquares(prepared.design, prepared.inputs.y, n_passes)
        if data.target.ndim == 1 or self._couples_targets:
            return [prepared.pose(data)]
        return [prepared.pose(data.single(task)) for task in range(len(data.target))]

    def _folds(self, prepared: Prepared, splits: Splits, n_passes: float) -> Folds:
        """Return the data of a cross-validation, with `n_passes` expected in each fold."""
        return DesignFolds(prepared.design, prepared.inputs.y, splits, n_passes)

    def _coef_shape(self, problems: list[Regression], inputs: Inputs) -> tuple[int, ...]:
        """Return the shape of the coefficients of all the problems together."""
        return (() if self._couples_targets else inputs.y.shape[:-1]) + problems[0].shape

    def fit(
        self, X: MatrixLike, y: Any, sample_weight: Any = None, check_input: bool = True
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like, sparse matrix or LinearOperator of shape (n_samples, n_features)
            Training data. It is never modified.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Targets.
        sample_weight : float or array-like of shape (n_samples,), default=None
            How many times each sample counts.
        check_input : bool, default=True
            Accepted as in scikit-learn. It cannot affect the result: the checks always run.

        Returns
        -------
        self
            The fitted estimator.
        """
        warm_start = check_flag(self.warm_start, "warm_start")
        prepared, alpha = self._with_alpha(self._prepare(X, y, sample_weight))
        inputs, settings, alphas = prepared.inputs, prepared.settings, np.array([alpha])
        n_fits = 1 if self._couples_targets else inputs.y.size // inputs.y.shape[-1]
        problems = self._problems(prepared, 3 * n_fits)
        starts = self._starts(problems, vars(self).get("coef_") if warm_start else None)
        solutions = [
            next(problem.solve(alphas, settings, start))
            for problem, start in zip(problems, starts, strict=True)
        ]
        self._store(problems, solutions, inputs)
        warn_unless_converged([solution.outcomes[0] for solution in solutions], settings)
        return self

    def _with_alpha(self, prepared: Prepared) -> tuple[Prepared, float]:
        """Return what `fit` solves, and for which `alpha`."""
        return prepared, check_number(self.alpha, "alpha")

    def _starts(self, problems: list[Regression], coef: Any) -> Sequence[Array | None]:
        """Return where each problem starts: at its part of `coef`, if that fits."""
        if coef is None:
            return [None] * len(problems)
        shape, coef = problems[0].shape, np.asarray(coef, dtype=np.float64)
        fits = coef.shape[-1:] == shape[-1:] and np.isfinite(coef).all()
        if not fits or coef.size != len(problems) * prod(shape):
            return [None] * len(problems)
        return list(coef.reshape(len(problems), *shape))

    def _store(
        self, problems: list[Regression], solutions: list[Solutions], inputs: Inputs
    ) -> None:
        """Set the fitted attributes, in the shapes that scikit-learn gives them."""
        coef = np.zeros((len(problems), *problems[0].shape), inputs.dtype)
        intercept = np.zeros(coef.shape[:-1], inputs.dtype)
        for index, solution in enumerate(solutions):
            coef[index : index + 1, ..., solution.columns] = solution.values
            intercept[index : index + 1] = solution.intercepts
        gaps = [solution.outcomes[0].gap for solution in solutions]
        counts = [solution.outcomes[0].n_iter for solution in solutions]
        single, shape = len(problems) == 1, self._coef_shape(problems, inputs)
        self.coef_ = coef[0] if single else coef
        self.intercept_ = intercept.reshape(shape[:-1])[()] if self.fit_intercept else 0.0
        self.dual_gap_ = gaps[0] if single else np.array(gaps)
        self.n_iter_ = counts[0] if single else counts


class PenalizedRegressor(LinearPredictor, PenalizedModel):
    """A penalised model of one target or of several."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
