"""The parameters `penalty_weights` and `unpenalized`, and columns given by name."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.linalg import ones


class Features:
    """The columns of a fitted `X`, to be looked up by position or by name."""

    def __init__(self, count: int, names: Array | None) -> None:
        self.count, self.names = count, names

    @lazy
    def _positions(self) -> dict[str, int]:
        return {} if self.names is None else {name: j for j, name in enumerate(self.names)}

    def position(self, column: Any, argument: str) -> int:
        """Return the position of one column that `argument` refers to."""
        if isinstance(column, str):
            if column not in self._positions:
                why = "X has no column names" if self.names is None else "X has no such column"
                raise ValueError(f"{argument} names the column {str(column)!r}, but {why}.")
            return self._positions[column]
        if isinstance(column, bool) or not isinstance(column, Integral):
            raise ValueError(f"{argument} must hold column indices or names, got {column!r}.")
        if not 0 <= int(column) < self.count:
            raise ValueError(
                f"{argument} must hold column indices from 0 to {self.count - 1}, got {column}."
            )
        return int(column)

    def positions(self, columns: Any, argument: str) -> Array:
        """Return the positions of a list of columns, or of a boolean mask."""
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            raise ValueError(f"{argument} must be a list of columns, got {columns!r}.")
        columns = list(columns)
        if len(columns) == self.count and all(isinstance(c, (bool, np.bool_)) for c in columns):
            return np.flatnonzero(columns)
        return np.array([self.position(column, argument) for column in columns], dtype=np.intp)


def as_mapping(value: Any) -> Mapping[Hashable, Any] | None:
    """Return a dict as it is, and a pandas Series with string labels as a dict."""
    if isinstance(value, Mapping):
        return value
    if hasattr(value, "items") and all(isinstance(key, str) for key, _ in value.items()):
        return dict(value.items())
    return None


def check_penalty_weights(value: Any, sizes: Array, index_of: Any) -> Array:
    """Return a new array with the weight of each term; `index_of` finds a term by its key."""
    if value is None:
        return np.ones(sizes.size)
    if isinstance(value, str) and value == "sqrt_size":
        return np.sqrt(sizes)
    forms = "an array of numbers, a dict or 'sqrt_size'"
    if (mapping := as_mapping(value)) is not None:
        weights = np.ones(sizes.size)
        for key, weight in mapping.items():
            if not isinstance(weight, Real):
                raise ValueError(f"penalty_weights[{key!r}] must be a number, got {weight!r}.")
            weights[index_of(key)] = weight
    elif isinstance(value, str) or not (isinstance(value, Sequence) or hasattr(value, "__array__")):
        raise ValueError(f"penalty_weights must be {forms}, got {value!r}.")
    else:
        weights = np.asarray(value)
        if weights.dtype.kind not in "biuf":
            raise ValueError(f"penalty_weights must be {forms}, got {value!r}.")
        weights = weights.astype(np.float64)
        if weights.shape != sizes.shape:
            raise ValueError(f"penalty_weights must have shape {sizes.shape}, got {weights.shape}.")
    if not weights.min() >= 0:
        raise ValueError(f"penalty_weights must be >= 0, got {weights.min()}.")
    return weights


def column_weights(penalty_weights: Any, unpenalized: Any, features: Features) -> Array:
    """Return the weight of each column, for a penalty with one term for each."""
    weights = ones(features.count)
    if penalty_weights is not None:
        weights = check_penalty_weights(
            penalty_weights, weights, lambda key: features.position(key, "penalty_weights")
        )
    if unpenalized is not None:
        weights[features.positions(unpenalized, "unpenalized")] = 0
    return weights
