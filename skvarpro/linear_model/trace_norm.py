"""Multi-task regression with the trace norm."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted, column_or_1d

from skvarpro._checks import check_flag
from skvarpro._typing import Array, MatrixLike
from skvarpro.core.designs import make_design
from skvarpro.core.linalg import matmul
from skvarpro.core.spectrum import singular_vectors
from skvarpro.core.tasks import TaskRows, make_tasks
from skvarpro.linear_model.base import LinearPredictor, PenalizedRegressor, Pose, Prepared, multiply
from skvarpro.linear_model.cv import PenalizedRegressorCV
from skvarpro.linear_model.docstrings import with_shared_parts
from skvarpro.linear_model.folds import Folds, Splits
from skvarpro.linear_model.inputs import Inputs, check_design, check_target, weigh_inputs
from skvarpro.linear_model.parameters import check_settings
from skvarpro.linear_model.task_folds import TaskFolds, deal_by_task
from skvarpro.linear_model.task_inputs import (
    check_task_targets,
    encode_labels,
    find_tasks,
    split_task_column,
)
from skvarpro.solvers import Regression, Solutions
from skvarpro.solvers.trace.regression import TraceNormRegression


class _LowRankPredictor(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LinearPredictor):
    """Prediction for each row's task, and the features that the tasks share."""

    task_column: Any
    tasks_: Array
    components_: Array
    rank_: int
    # Whether `y` was 1-D without a `task_column`.
    _is_one_task: bool

    penalty = "trace"

    def _read(self, X: MatrixLike, reset: bool) -> tuple[MatrixLike, Array, Array | None]:
        """Return a float matrix, the columns of it that are features, and any labels."""
        if self.task_column is not None:
            return split_task_column(X, self, reset)
        X = check_design(X, self, reset)
        return X, np.arange(X.shape[1]), None

    def predict(self, X: MatrixLike) -> Array:
        """Predict each row's own task if there is a ``task_column``, and else every task.

        Parameters
        ----------
        X : array-like, sparse matrix or LinearOperator of shape (n_samples, n_features)
            Samples, with the same columns as in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_tasks)
            Predicted values.
        """
        if self.task_column is None:
            predictions = super().predict(X)
            return predictions[:, 0] if self._is_one_task else predictions
        check_is_fitted(self)
        X, columns, labels = split_task_column(X, self, reset=False)
        tasks = find_tasks(labels, self.tasks_)
        with np.errstate(invalid="ignore"):
            product = TaskRows(tasks, self.tasks_.size, columns).predict(X, self.coef_)
        if not np.isfinite(product).all():
            assert_all_finite(X, input_name="X")
        return (product + self.intercept_[tasks]).astype(np.result_type(X.dtype, self.coef_))

    def transform(self, X: MatrixLike) -> Array:
        """Return the shared features, ``X @ components_.T``.

        Parameters
        ----------
        X : array-like, sparse matrix or LinearOperator of shape (n_samples, n_features)
            Samples, with the same columns as in ``fit``. Their tasks are not read, and may be new.

        Returns
        -------
        ndarray of shape (n_samples, rank)
            The features on which each task is linear, with the coefficients ``loadings_``.
        """
        check_is_fitted(self)
        X, columns, labels = self._read(X, reset=False)
        if labels is not None and columns.size < X.shape[1]:
            X = X[:, columns]
        if not (self.rank_ or isinstance(X, LinearOperator)):
            assert_all_finite(X, input_name="X")
        return multiply(X, self.components_)

    def score(self, X: MatrixLike, y: Any, sample_weight: Any = None) -> float:
        """Return R². For a 2-D ``y`` it is the mean over the tasks, each on its known targets."""
        predictions = self.predict(X)
        if self.task_column is not None:
            return float(r2_score(y, predictions, sample_weight=sample_weight))
        y = np.atleast_2d(check_task_targets(y, len(predictions), self))
        if not np.isnan(y).any():
            return float(r2_score(y.T, predictions, sample_weight=sample_weight))
        weights = ~np.isnan(y) * (1.0 if sample_weight is None else np.asarray(sample_weight))
        scores = [
            r2_score(target[weight > 0], fit[weight > 0], sample_weight=weight[weight > 0])
            for target, fit, weight in zip(y, np.atleast_2d(predictions.T), weights, strict=True)
            if np.count_nonzero(weight) > 1
        ]
        return float(np.mean(scores)) if scores else np.nan

    @property
    def _n_features_out(self) -> int:
        return self.rank_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.task_column is None
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@with_shared_parts
class TraceNormMultiTask(_LowRankPredictor, PenalizedRegressor):
    """Regression of several tasks on a few linear combinations of the features.

    With ``n`` rows in ``X`` (the sum of their weights), it minimises::

        Σ_t |y_t - X_t w_t - b_t|² / (2n) + alpha |W|_*

    where ``|W|_*`` is the sum of the singular values of the tasks' coefficients. The tasks are
    the columns of ``y``, in which NaN marks a missing target; or, with ``task_column``,
    each row of ``X`` belongs to one task and ``y`` is 1-D.

    Parameters
    ----------
    {alpha}
    {task_column}
    {model}
    {solver}
    {warm_start}

    Attributes
    ----------
    {low_rank}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> from skvarpro import TraceNormMultiTask
    >>> X, Y = load_linnerud(return_X_y=True)
    >>> model = TraceNormMultiTask(alpha=100.0).fit(X, Y)
    >>> model.rank_, model.transform(X).shape
    (1, (20, 1))
    """

    linear_solver = "auto"
    _couples_targets = True

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        task_column: int | str | None = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        tol: float = 1e-6,
        max_iter: int = 1000,
        solver: str = "auto",
        warm_start: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def _formulate(self) -> Pose:
        return TraceNormRegression

    def _prepare(self, X: MatrixLike, y: Any, sample_weight: Any) -> Prepared:
        settings, center = check_settings(self), check_flag(self.fit_intercept, "fit_intercept")
        standardize = check_flag(self.standardize, "standardize")
        X, columns, labels = self._read(X, reset=True)
        if labels is None:
            names, y = getattr(y, "columns", None), check_task_targets(y, X.shape[0], self)
            self._is_one_task, y = y.ndim == 1, np.atleast_2d(y)
            self.tasks_, task_rows = np.arange(len(y)) if names is None else np.array(names), None
            if (is_unknown := np.isnan(y).all(axis=1)).any():
                task = self.tasks_.tolist()[is_unknown.argmax()]
                raise ValueError(f"y must have a target for every task, got only NaN for {task!r}.")
        else:
            y = check_target(y, X.shape[0], self)
            if y.ndim > 1 and len(y) > 1:
                raise ValueError(f"y must be 1-D when task_column is set, got shape {y.T.shape}.")
            y = y if y.ndim == 1 else column_or_1d(y.T, warn=True)
            self.tasks_, tasks = encode_labels(labels)
            task_rows = TaskRows(tasks, self.tasks_.size, columns)
        inputs = weigh_inputs(X, y, sample_weight)._replace(task_rows=task_rows)
        design = make_design(inputs.X, inputs.weights, center=center, standardize=standardize)
        return Prepared(inputs, design, self._formulate(), settings)

    def _problems(self, prepared: Prepared, n_passes: float) -> list[Regression]:
        inputs = prepared.inputs
        return [prepared.pose(make_tasks(prepared.design, inputs.y, inputs.task_rows))]

    def _folds(self, prepared: Prepared, splits: Splits, n_passes: float) -> Folds:
        return TaskFolds(prepared.design, prepared.inputs.y, prepared.inputs.task_rows, splits)

    def _store(
        self, problems: list[Regression], solutions: list[Solutions], inputs: Inputs
    ) -> None:
        super()._store(problems, solutions, inputs)
        self.intercept_ = solutions[0].intercepts[0].astype(inputs.dtype)
        factors = solutions[0].last
        mixing, values, modes = singular_vectors(factors.modes)
        left, values, turn = singular_vectors(matmul(factors.loadings, mixing * values))
        components = matmul(turn, modes)
        signs = np.sign(components[np.arange(values.size), np.abs(components).argmax(axis=1)])
        self.components_ = (components * signs[:, None]).astype(inputs.dtype)
        self.loadings_ = (left * (values * signs)).astype(inputs.dtype)
        self.singular_values_, self.rank_ = values.astype(inputs.dtype), values.size


@with_shared_parts
class TraceNormMultiTaskCV(_LowRankPredictor, PenalizedRegressorCV):
    """`TraceNormMultiTask` with ``alpha`` chosen by cross-validation.

    With ``task_column``, an integer ``cv`` deals the rows of each task to the folds in turn, and a
    splitter receives the tasks as its ``y``. A task with no row in a training set is predicted by
    the mean of all.

    Parameters
    ----------
    {task_column}
    {search}
    {model}
    {solver}
    {inert}

    Attributes
    ----------
    {chosen}
    {low_rank}
    {fitted}
    """

    _model = TraceNormMultiTask

    def __init__(
        self,
        *,
        task_column: int | str | None = None,
        eps: float = 1e-3,
        alphas: Any = 100,
        cv: Any = None,
        rule: str = "min",
        n_jobs: int | None = None,
        verbose: bool | int = False,
        fit_intercept: bool = True,
        standardize: bool = False,
        tol: float = 1e-6,
        max_iter: int = 1000,
        solver: str = "auto",
        precompute: Any = "auto",
        copy_X: bool = True,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self._set_parameters(locals())

    def _split(
        self, X: MatrixLike, inputs: Inputs, sample_weight: Any, params: dict[str, Any]
    ) -> Splits:
        if inputs.task_rows is None:
            return super()._split(X, inputs, sample_weight, params)
        tasks = inputs.task_rows.tasks
        splits = super()._split(X, inputs._replace(y=tasks), sample_weight, params)
        is_count = self.cv is None or isinstance(self.cv, Integral)
        return deal_by_task(tasks, len(list(splits))) if is_count else splits
