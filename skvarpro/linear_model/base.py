"""What all penalised regressors share: validate, build a problem, solve, store."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from skvarpro._typing import Array, MatrixLike
from skvarpro.core.designs import Design, make_design
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.linalg import matmul
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem
from skvarpro.linear_model.inputs import Inputs, check_design, check_inputs
from skvarpro.linear_model.parameters import check_flag, check_inert, check_number, check_settings
from skvarpro.linear_model.penalty_weights import Features
from skvarpro.solvers import Outcome, Settings, Solutions, solve_path


def in_user_units(data: LeastSquares, solution: Solutions) -> tuple[Array, Array]:
    """Return the values without standardisation, and the intercepts."""
    design, values = data.design, solution.values
    if design.standardize:
        values = values / design.scales[solution.columns]
    return values, data.offset - matmul(values, design.means[solution.columns, None])[..., 0]


def _caller_level() -> int:
    """Return the `stacklevel` of the nearest frame outside this package, for our caller."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    return sum(1 for _ in takewhile(lambda name: name.startswith("skvarpro."), modules))


def warn_unless_converged(outcomes: Sequence[Outcome], settings: Settings) -> None:
    """Warn once, at the public call, about the worst of the solves that stopped short."""
    failed = [outcome for outcome in outcomes if not outcome.converged]
    if not failed:
        return
    worst = max(failed, key=lambda outcome: outcome.gap / outcome.objective)
    where = f" in {len(failed)} of {len(outcomes)} fits" if len(outcomes) > 1 else ""
    if worst.n_iter >= settings.max_iter:
        advice = f"max_iter={settings.max_iter} was reached: raise it."
    else:
        advice = "Rounding errors prevent progress: raise alpha or tol, or rescale the columns."
    warnings.warn(
        f"The solver did not converge{where}: the duality gap is {worst.gap / worst.objective:.1e}"
        f" times the objective, above tol={settings.tol:g}. {advice}",
        ConvergenceWarning,
        stacklevel=_caller_level(),
    )


class Prepared(NamedTuple):
    """An estimator's parameters and data, validated."""

    inputs: Inputs
    design: Design
    penalty: Penalty
    settings: Settings


class LinearPredictor(RegressorMixin, BaseEstimator):
    """Prediction from `coef_` and `intercept_`."""

    coef_: Array
    intercept_: Any
    n_features_in_: int

    # SelectFromModel reads this, and then keeps the non-zero features, not those above the mean.
    penalty = "l1"

    def _set_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of `__init__` unchanged, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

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
        if "coef_" not in vars(self):
            check_is_fitted(self, "coef_")
        X = check_design(X, self, reset=False)
        with np.errstate(invalid="ignore"):
            if isinstance(X, LinearOperator) and self.coef_.ndim == 2:
                product = np.column_stack([X @ row for row in self.coef_])
            else:
                product = X @ self.coef_.T
        if not np.isfinite(product).all():
            assert_all_finite(product if isinstance(X, LinearOperator) else X, input_name="X")
        return product + self.intercept_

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


class PenalizedRegressor(LinearPredictor, ABC):
    """Least squares with a penalty. Paths and cross-validation use the same three steps."""

    alpha: float
    penalty_weights: Any
    unpenalized: Any
    fit_intercept: bool
    standardize: bool
    warm_start: bool

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    # Whether the penalty ties the columns of a 2-D `y` together.
    _couples_targets = False

    @abstractmethod
    def _penalty(self) -> Penalty:
        """Validate the penalty's parameters and build it, once the features are known."""

    @property
    def _features(self) -> Features:
        return Features(self.n_features_in_, vars(self).get("feature_names_in_"))

    def _prepare(self, X: MatrixLike, y: Any, sample_weight: Any) -> Prepared:
        """Validate everything but `alpha`."""
        settings = check_settings(self)
        check_inert(self)
        center = check_flag(self.fit_intercept, "fit_intercept")
        standardize = check_flag(self.standardize, "standardize")
        inputs = check_inputs(X, y, sample_weight, self)
        design = make_design(inputs.X, inputs.weights, center=center, standardize=standardize)
        return Prepared(inputs, design, self._penalty(), settings)

    def _problems(self, data: LeastSquares, penalty: Penalty) -> list[Problem]:
        """Return one problem, or one for each target if the penalty treats them apart."""
        if data.target.ndim == 1 or self._couples_targets:
            return [Problem(data, penalty)]
        return [Problem(data.single(task), penalty) for task in range(len(data.target))]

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
        alpha = check_number(self.alpha, "alpha")
        warm_start = check_flag(self.warm_start, "warm_start")
        inputs, design, penalty, settings = self._prepare(X, y, sample_weight)
        n_fits = 1 if self._couples_targets else inputs.y.size // inputs.y.shape[-1]
        problems = self._problems(LeastSquares(design, inputs.y, 3 * n_fits), penalty)
        starts = self._starts(problems, vars(self).get("coef_") if warm_start else None)
        solutions = [
            next(solve_path(problem, np.array([alpha * design.n_samples]), settings, start))
            for problem, start in zip(problems, starts, strict=True)
        ]
        self._store(problems, solutions, inputs)
        warn_unless_converged([solution.outcomes[0] for solution in solutions], settings)
        return self

    def _starts(self, problems: list[Problem], coef: Any) -> Sequence[Array | None]:
        """Return where each problem starts: at its part of `coef`, if that fits."""
        if coef is None:
            return [None] * len(problems)
        data, coef = problems[0].data, np.asarray(coef, dtype=np.float64)
        fits = coef.shape[-1:] == (data.design.n_features,) and np.isfinite(coef).all()
        if not fits or coef.size != len(problems) * data.correlation.size:
            return [None] * len(problems)
        if data.design.standardize:
            coef = coef * data.design.scales
        return list(coef.reshape(len(problems), *data.correlation.shape))

    def _store(self, problems: list[Problem], solutions: list[Solutions], inputs: Inputs) -> None:
        """Set the fitted attributes, in the shapes that scikit-learn gives them."""
        data, dtype = problems[0].data, inputs.dtype
        coef = np.zeros((len(problems), *data.correlation.shape), dtype)
        intercept = np.zeros(coef.shape[:-1], dtype=dtype)
        for index, (problem, solution) in enumerate(zip(problems, solutions, strict=True)):
            values, intercept[index : index + 1] = in_user_units(problem.data, solution)
            coef[index : index + 1, ..., solution.columns] = values
        gaps = [solution.outcomes[0].gap / data.design.n_samples for solution in solutions]
        counts = [solution.outcomes[0].n_iter for solution in solutions]
        single = len(problems) == 1
        self.coef_ = coef[0] if single else coef
        self.intercept_ = intercept.reshape(inputs.y.shape[:-1])[()] if self.fit_intercept else 0.0
        self.dual_gap_ = gaps[0] if single else np.array(gaps)
        self.n_iter_ = counts[0] if single else counts

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
