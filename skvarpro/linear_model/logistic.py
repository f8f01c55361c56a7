"""Logistic regression with an elastic-net or a group penalty."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import check_scoring

from skvarpro._checks import check_flag, check_number
from skvarpro._typing import Array, MatrixLike
from skvarpro.core.logistic.loss import LogLoss
from skvarpro.linear_model.base import LinearModel, Pose, Prepared
from skvarpro.linear_model.class_folds import ClassFolds, ScoredFolds
from skvarpro.linear_model.cv import PenalizedModelCV
from skvarpro.linear_model.docstrings import with_shared_parts
from skvarpro.linear_model.folds import Folds, Splits
from skvarpro.linear_model.grouped import GroupedModel, ReportsGroups
from skvarpro.linear_model.inputs import Inputs, check_design, weigh_inputs
from skvarpro.linear_model.labels import check_labels, weigh_classes
from skvarpro.solvers import Regression, Solutions
from skvarpro.solvers.logistic.regression import LogisticRegression


class _LogisticPredictor(ClassifierMixin, LinearModel):
    """Classes and their probabilities, from linear scores."""

    classes_: Array

    def decision_function(self, X: MatrixLike) -> Array:
        """Return a score for each class, or with two classes the log-odds of the second."""
        scores = self._apply(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: MatrixLike) -> Array:
        """Return the likeliest class of each sample."""
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def predict_proba(self, X: MatrixLike) -> Array:
        """Return the probability of each of ``classes_``, in a row for each sample."""
        scores = self._apply(X)
        return expit(np.hstack([-scores, scores])) if scores.shape[1] == 1 else softmax(scores, 1)

    def predict_log_proba(self, X: MatrixLike) -> Array:
        """Return the logarithm of `predict_proba`, which is finite even where that is 0."""
        scores = self._apply(X)
        if scores.shape[1] == 1:
            return log_expit(np.hstack([-scores, scores]))
        return log_softmax(scores, axis=1)


@with_shared_parts
class SparseLogisticRegression(_LogisticPredictor, GroupedModel):
    """A linear classifier that selects features, or groups of them.

    It minimises the weighted mean of the log-loss, plus::

        alpha Σ_g c_g (l1_ratio |w_g|₂ + (1 - l1_ratio) |w_g|₂² / 2)

    Without ``groups`` each coefficient is its own group, which gives the elastic net. With more
    than two classes the loss is multinomial, and a group spans all classes.

    Parameters
    ----------
    alpha : float, default=0.01
        Strength of the penalty, at least 0. It is ``1 / (C n)`` in scikit-learn's terms.
    l1_ratio : float, default=1
        The share of the penalty that selects; the rest is a ridge.
    {class_weight}
    {groups}
    {common}
    {positive}
    {warm_start}

    Attributes
    ----------
    {classes}
    {fitted_groups}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from skvarpro import SparseLogisticRegression
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> SparseLogisticRegression(0.1, standardize=True).fit(X, y).active_groups_
    array([ 7, 20, 21, 27])
    """

    l1_ratio: float
    class_weight: Any
    positive: bool

    _couples_targets = True

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        l1_ratio: float = 1,
        groups: Any = None,
        class_weight: Any = None,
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

    def _check_inputs(self, X: MatrixLike, y: Any, sample_weight: Any) -> Inputs:
        X = check_design(X, self)
        self.classes_, labels = check_labels(y, X.shape[0], self)
        inputs = weigh_inputs(X, labels, sample_weight)
        weights = weigh_classes(self.class_weight, self.classes_, labels, inputs.weights)
        return inputs._replace(weights=weights)

    def _formulate(self) -> Pose:
        penalty = self._group_penalty(
            positive=check_flag(self.positive, "positive"),
            threshold=check_number(self.l1_ratio, "l1_ratio", upper=1),
            keeps_groups=self.groups is not None and self.classes_.size > 2,
        )
        return partial(LogisticRegression, penalty=penalty)

    def _loss(self, prepared: Prepared) -> LogLoss:
        return LogLoss(prepared.design, prepared.inputs.y, self.classes_.size)

    def _problems(self, prepared: Prepared, n_passes: float) -> list[Regression]:
        return [prepared.pose(self._loss(prepared))]

    def _coef_shape(self, problems: list[Regression], inputs: Inputs) -> tuple[int, ...]:
        return (1, *problems[0].shape)[-2:]

    def _store(
        self, problems: list[Regression], solutions: list[Solutions], inputs: Inputs
    ) -> None:
        super()._store(problems, solutions, inputs)
        self.coef_ = np.atleast_2d(self.coef_)
        if not self.fit_intercept:
            self.intercept_ = np.zeros(len(self.coef_), inputs.dtype)


@with_shared_parts
class SparseLogisticRegressionCV(ReportsGroups, _LogisticPredictor, PenalizedModelCV):
    """`SparseLogisticRegression` with ``alpha`` chosen on stratified folds.

    Parameters
    ----------
    l1_ratio : float or list of float, default=1
        The share of the penalty that selects. From a list, the one that scores best is chosen.
    scoring : str or callable, default=None
        A scikit-learn scorer, which receives ``sample_weight``. By default the score is the
        negative log-loss, weighted as in training, which is much faster to compute.
    {class_weight}
    {groups}
    {search}
    {common}
    {positive}
    {inert}

    Attributes
    ----------
    alpha_ : float
        The chosen value: ``alpha_min_`` or ``alpha_1se_``.
    alpha_min_, alpha_1se_ : float
        The choice of each ``rule``.
    alphas_ : ndarray of shape (n_alphas,)
        The grid, in decreasing order.
    scores_ : ndarray of shape (n_alphas, n_folds)
        The held-out scores.
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        ``-scores_``: the held-out errors, under the name that the regressors give them.
    {chosen_ratio}
    {classes}
    {fitted_groups}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skvarpro import SparseLogisticRegressionCV
    >>> X, y = load_iris(return_X_y=True)
    >>> SparseLogisticRegressionCV().fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """

    scoring: Any

    _model = SparseLogisticRegression

    def __init__(
        self,
        *,
        l1_ratio: Any = 1,
        scoring: Any = None,
        groups: Any = None,
        class_weight: Any = None,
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

    @property
    def scores_(self) -> Array:
        """The held-out scores."""
        return -self.mse_path_

    def _folds(
        self, model: Any, prepared: Prepared, splits: Splits, n_passes: float, sample_weight: Any
    ) -> Folds:
        loss, labels = model._loss(prepared), prepared.inputs.y
        if self.scoring is None:
            return ClassFolds(loss, labels, splits)
        if not (isinstance(self.scoring, str) or callable(self.scoring)):
            raise ValueError(f"scoring must be None, a name or a callable, got {self.scoring!r}.")
        scorer, y = check_scoring(model, self.scoring), model.classes_[labels]
        return ScoredFolds(loss, labels, splits, partial(_score, scorer, model, y, sample_weight))


def _score(
    scorer: Any,
    model: Any,
    y: Array,
    sample_weight: Any,
    coef: Array,
    intercept: Array,
    X: MatrixLike,
    rows: Array,
) -> float:
    model = copy(model)
    model.coef_, model.intercept_ = coef, intercept
    vars(model).pop("feature_names_in_", None)  # X is an array by now
    if np.ndim(sample_weight) == 0:
        return scorer(model, X, y[rows])
    return scorer(model, X, y[rows], sample_weight=np.asarray(sample_weight)[rows])
