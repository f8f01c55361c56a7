"""Least squares on columns that are already at hand: those of a quadratic model."""

from typing import Any

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.designs.base import Columns, Design
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.linalg import dot


class _GivenDesign(Design):
    """See `Design`. It neither centres, weights nor scales."""

    def __init__(self, columns: Columns) -> None:
        super().__init__(columns, None, False, False)
        self.columns = columns

    @property
    def pass_cost(self) -> float:
        return self.columns.pass_cost

    def _multiply(self, vectors: Array) -> Array:
        return self.columns.correlate(vectors)

    def _squared_norms(self) -> Array:
        return self.columns.squared_norms

    def take(self, indices: Array, after: Any = None, kept: Array | None = None) -> Columns:
        """Return all the columns: a working set on them holds every term, in order."""
        assert indices.size == self.n_features
        return self.columns

    def check_finite(self) -> None:
        """Do nothing: they were made from checked columns."""


class GivenLeastSquares(LeastSquares):
    """It skips the first pass over the design, which would only check the data again."""

    def __init__(self, columns: Columns, target: Array) -> None:
        self.design, self.offset, self.gram = _GivenDesign(columns), np.zeros(()), None
        self.target, self.squared_norm = target, dot(target, target)
