"""Checks of class labels and of their weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from skvarpro._checks import check_number
from skvarpro._typing import Array
from skvarpro.linear_model.inputs import check_target_given, check_target_size


def check_labels(y: Any, n_samples: int, estimator: Any) -> tuple[Array, Array]:
    """Return the sorted classes, and the position of each sample's among them."""
    if not (type(y) is np.ndarray and y.ndim == 1):
        check_target_given(y, estimator)
        y = column_or_1d(y, warn=True)
    check_target_size(y, n_samples)
    try:
        classes = np.unique(y)
    except TypeError as error:
        raise ValueError(f"y must hold labels of one kind, none missing: {error}") from None
    # scikit-learn's checks take longer than a small fit, so plain labels skip them.
    is_whole = y.dtype.kind == "f" and np.isfinite(classes).all() and not (classes % 1).any()
    if not (y.dtype.kind in "biuU" or is_whole):
        assert_all_finite(classes, input_name="y")
        check_classification_targets(classes)
    return classes, classes.searchsorted(y)


def weigh_classes(
    class_weight: Any, classes: Array, labels: Array, weights: Array | None
) -> Array | None:
    """Return the sample weights, each multiplied by that of its class."""
    totals = np.bincount(labels, weights, classes.size)
    if class_weight is None:
        factors = None
    elif isinstance(class_weight, str) and class_weight == "balanced":
        factors = 1 / np.where(totals > 0, totals, np.inf)
    elif isinstance(class_weight, Mapping):
        names = classes.tolist()
        # A fold may lack a class, so a spare key is refused only if it could be a misspelling.
        unknown = [key for key in class_weight if key not in names]
        if unknown and not all(name in class_weight for name in names):
            raise ValueError(f"class_weight must have keys among {names}, got {unknown}.")
        factors = np.array(
            [check_number(class_weight.get(name, 1), f"class_weight[{name!r}]") for name in names]
        )
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, got {class_weight!r}.")
    present = classes[(totals if factors is None else totals * factors) > 0]
    if present.size < 2:
        raise ValueError(
            "y must hold at least 2 classes of positive weight, got"
            f" {present.size} class: {present.tolist()}."
        )
    if factors is None:
        return weights
    return factors[labels] / factors.max() * (1.0 if weights is None else weights)
