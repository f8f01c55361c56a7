"""The columns behind the coefficients of a classifier.

Coefficients are numbered `feature * n_rows + row`, with a row for each class that has a score.
"""

from typing import Self

import numpy as np

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.designs import Columns, Design
from skvarpro.core.least_squares import NO_INDICES


class Slots:
    """Some coefficients, by their `numbers`. Those of one feature share its column."""

    def __init__(
        self, design: Design, n_rows: int, numbers: Array, features: Array, columns: Columns
    ) -> None:
        self.design, self.n_rows, self.numbers = design, n_rows, numbers
        self.features, self.columns = features, columns
        if n_rows > 1:
            self.rows, order = numbers % n_rows, features.argsort()
            self.positions = order[features.searchsorted(numbers // n_rows, sorter=order)]

    @classmethod
    def empty(cls, design: Design, n_rows: int) -> Self:
        """Return no coefficients."""
        return cls(design, n_rows, NO_INDICES, NO_INDICES, design.take(NO_INDICES))

    def changed(self, kept: Array, new: Array) -> Self:
        """Keep the slots at the sorted positions `kept`, and append the numbers `new`."""
        numbers = np.concatenate((self.numbers[kept], new))
        if self.n_rows > 1:
            kept = np.unique(self.positions[kept])
            new = np.setdiff1d(new // self.n_rows, self.features[kept])
        features = np.concatenate((self.features[kept], new))
        columns = self.design.take(new, self.columns, kept)
        return type(self)(self.design, self.n_rows, numbers, features, columns)

    def select(self, slots: Array) -> Self:
        """Return the slots at these positions."""
        used = slots if self.n_rows == 1 else np.unique(self.positions[slots])
        parts = self.numbers[slots], self.features[used], self.columns.select(used)
        return type(self)(self.design, self.n_rows, *parts)

    def spread(self, coef: Array) -> Array:
        """Return coefficients with a row for each score and an entry for each of `features`."""
        if self.n_rows == 1:
            return coef[..., None, :]
        matrix = np.zeros((*coef.shape[:-1], self.n_rows, self.features.size))
        if self._has_repeats:
            np.add.at(matrix.T, (self.positions, self.rows), coef.T)
        else:
            matrix[..., self.rows, self.positions] = coef
        return matrix

    @lazy
    def _has_repeats(self) -> bool:
        return np.unique(self.numbers).size < self.numbers.size

    def predict(self, coef: Array) -> Array:
        """Return the scores of `coef`."""
        if self.n_rows == 1:
            return self.columns.predict(coef)[..., None, :]
        return self.columns.predict(self.spread(coef))

    def correlate(self, residuals: Array) -> Array:
        """Apply the transpose of `predict`."""
        if self.n_rows == 1:
            return self.columns.correlate(residuals[..., 0, :])
        return self.columns.correlate(residuals)[..., self.rows, self.positions]
