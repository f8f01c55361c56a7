"""Checks of multi-task data: a column of task labels in `X`, or missing values in `y`."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from skvarpro._checks import refuse_dask
from skvarpro._typing import Array, MatrixLike
from skvarpro.linear_model.inputs import check_design, check_target
from skvarpro.linear_model.penalty_weights import Features


def split_task_column(
    X: MatrixLike, estimator: Any, reset: bool
) -> tuple[MatrixLike, Array, Array]:
    """Return a float matrix, the columns of it that are features, and each row's label.

    A float array is returned as it is, with the labels still in it, which spares a copy.
    """
    refuse_dask(X, "X", estimator)
    if isinstance(X, LinearOperator):
        raise ValueError("task_column needs an X that holds its columns, got a LinearOperator.")
    if not hasattr(X, "shape"):
        X = np.array(X, dtype=object)  # else numbers would turn into strings beside string labels
    if len(X.shape) != 2 or X.shape[1] < 2:
        raise ValueError(f"X must be 2-D, with task_column and a feature, got shape {X.shape}.")
    if is_numeric := issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind == "f"):
        X = check_design(X, estimator, reset)
    else:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    position, count = task_position(estimator), X.shape[1]
    columns = np.delete(np.arange(count), position)
    if is_numeric:
        return X, columns, X[:, [position]].toarray()[:, 0] if issparse(X) else X[:, position]
    table: Any = getattr(X, "iloc", X)
    features = check_design(table[:, columns.tolist()])
    return features, np.arange(count - 1), np.asarray(table[:, position])


def task_position(estimator: Any) -> int:
    """Return the position of the estimator's `task_column` among the columns that it has seen."""
    column, count = estimator.task_column, estimator.n_features_in_
    if isinstance(column, Integral) and -count <= int(column) < 0:
        column = count + column
    return Features(count, vars(estimator).get("feature_names_in_")).position(column, "task_column")


def encode_labels(labels: Array) -> tuple[Array, Array]:
    """Return the distinct labels in order, and the position of each row's among them."""
    if labels.dtype == object:  # hashing them is faster than sorting them
        positions: dict[Any, int] = {}
        codes = np.array([positions.setdefault(label, len(positions)) for label in labels.tolist()])
        distinct = np.fromiter(positions, dtype=object)
    else:
        distinct, codes = np.unique(labels, return_inverse=True)
    for index, label in enumerate(distinct):
        if label is None or not isinstance(label == label, (bool, np.bool_)) or label != label:
            row = int(np.argmax(codes == index))
            raise ValueError(f"task_column must have no missing label, got {label} in row {row}.")
    if labels.dtype != object:
        return distinct, codes
    order = sorted(range(distinct.size), key=lambda i: (isinstance(distinct[i], str), distinct[i]))
    return distinct[order], np.argsort(order)[codes]


def find_tasks(labels: Array, tasks: Array) -> Array:
    """Return the position of each label among the fitted `tasks`."""
    distinct, codes = encode_labels(labels)
    positions = {task: index for index, task in enumerate(tasks.tolist())}
    if unseen := [label for label in distinct.tolist() if label not in positions]:
        more = f" and {len(unseen) - 5} more" if len(unseen) > 5 else ""
        raise ValueError(
            "task_column must hold only tasks that were seen in fit, got"
            f" {', '.join(map(repr, unseen[:5]))}{more}."
        )
    return np.array([positions[label] for label in distinct.tolist()])[codes]


def check_task_targets(y: Any, n_samples: int, estimator: Any) -> Array:
    """Return a 2-D `y` with the tasks in rows. NaN, or a masked entry, marks a missing target."""
    if y is None or np.isscalar(y) or issparse(y):
        return check_target(y, n_samples, estimator)
    if np.ma.isMaskedArray(y):
        y = np.ma.filled(y.astype(np.float64), np.nan)
    if not (type(y) is np.ndarray and y.dtype == np.float64):
        y = check_array(
            y, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, input_name="y"
        )
    is_missing = np.isnan(y)
    if not is_missing.any():
        return check_target(y, n_samples, estimator)
    return np.where(is_missing.T, np.nan, check_target(np.where(is_missing, 0, y), n_samples))
