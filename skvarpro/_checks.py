"""Checks of arguments. Each error names the argument, the rule and the value."""

from collections.abc import Collection
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from skvarpro._typing import Array


def check_number(value: Any, name: str, upper: float = inf) -> float:
    """Return `value` if it is a finite number from 0 to `upper`."""
    is_number = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    if not (is_number and 0 <= value <= upper and value < inf):
        rule = "a finite number >= 0" if upper == inf else f"a number from 0 to {upper:g}"
        raise ValueError(f"{name} must be {rule}, got {value!r}.")
    return float(value)


def check_count(value: Any, name: str) -> int:
    """Return `value` if it is an integer of at least 1."""
    is_int = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not (is_int and value >= 1):
        raise ValueError(f"{name} must be an integer >= 1, got {value!r}.")
    return int(value)


def check_flag(value: Any, name: str) -> bool:
    """Return `value` if it is a boolean."""
    if not isinstance(value, (bool, np.bool_)):
        raise ValueError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def check_option(value: Any, name: str, options: Collection[str]) -> str:
    """Return `value` if it is one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, got {value!r}.")
    return value


def check_positive(value: Any, name: str) -> float:
    """Return `value` if it is a finite number above 0."""
    if not (isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < inf):
        raise ValueError(f"{name} must be a finite number > 0, got {value!r}.")
    return float(value)


def check_n_jobs(value: Any) -> int | None:
    """Return `value` if joblib can take it as `n_jobs`."""
    if not (value is None or (isinstance(value, Integral) and value)):
        raise ValueError(f"n_jobs must be None or a non-zero integer, got {value!r}.")
    return value  # type: ignore[return-value]


def is_dask(value: Any) -> bool:
    """Whether `value` is a Dask collection. Asking does not import Dask."""
    return hasattr(type(value), "__dask_graph__")


def refuse_dask(value: Any, name: str, estimator: Any = None) -> None:
    """Raise for a Dask collection, which converting to an array would load whole."""
    if is_dask(value):
        user = "here" if estimator is None else f"for {type(estimator).__name__}"
        raise ValueError(
            f"{name} must be in memory {user}, got a Dask collection: call compute() if it fits."
            " Only the Lasso, the elastic net, and the group and multi-task Lasso read chunks."
        )


def check_real_array(value: Any, name: str) -> Array:
    """Return `value` as a float64 array, if it holds finite real numbers and is not empty."""
    refuse_dask(value, name)
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, got dtype {array.dtype}.")
    if not array.size:
        raise ValueError(f"{name} must not be empty, got shape {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, got {array[~np.isfinite(array)][0]}.")
    return array.astype(np.float64, copy=False)
