"""The folds of a classifier's cross-validation."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import eye_array
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from skvarpro._typing import Array
from skvarpro.core.logistic.loss import LogLoss
from skvarpro.linear_model.folds import Fold, Folds, Splits

# Scores that are held at once.
_MAX_SCORES = 2**21


class ClassFolds(Folds):
    """Judged by the held-out log-loss, with the weights of training."""

    whole: LogLoss

    def __init__(self, whole: LogLoss, labels: Array, splits: Splits) -> None:
        super().__init__(whole.design, splits)
        self.whole, self.labels = whole, labels

    def _training_data(self, fold: Fold) -> LogLoss:
        return LogLoss(self._training_design(fold), self.labels, self.whole.n_classes)

    def _errors(self, fold: Fold, columns: Array, coefs: Array, intercepts: Array) -> Array:
        design = self._test_design(fold)
        loss, held_out = LogLoss(design, self.labels, self.whole.n_classes), design.take(columns)
        errors, step = [], max(1, _MAX_SCORES // (loss.n_rows * design.n_samples))
        for start in range(0, len(coefs), step):
            part = slice(start, start + step)
            scores = held_out.predict(coefs[part]) + intercepts[part, ..., None] * design.roots
            errors += [loss(each.reshape(loss.n_rows, -1)).value for each in scores]
        return np.array(errors) / design.n_samples


class ScoredFolds(ClassFolds):
    """Judged by `score(coef, intercept, X, rows)` on the held-out rows; higher is better."""

    def __init__(
        self, whole: LogLoss, labels: Array, splits: Splits, score: Callable[..., float]
    ) -> None:
        super().__init__(whole, labels, splits)
        self.score = score

    def _errors(self, fold: Fold, columns: Array, coefs: Array, intercepts: Array) -> Array:
        X: Any = self.design.X
        if isinstance(X, LinearOperator):
            X = aslinearoperator(eye_array(X.shape[0], format="csr")[fold.test]) @ X
        else:
            X = X[fold.test]
        errors = []
        for values, intercept in zip(coefs, intercepts, strict=True):
            coef = np.zeros((self.whole.n_rows, X.shape[1]))
            coef[:, columns] = values
            errors.append(-self.score(coef, np.atleast_1d(intercept), X, fold.test))
        return np.array(errors)
