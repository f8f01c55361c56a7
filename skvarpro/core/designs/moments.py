"""Sums over rows that determine a least-squares problem."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skvarpro._kernels.dense import subtract_outer
from skvarpro._typing import Array
from skvarpro.core.linalg import matmul

# A variance below this share of the sum it was subtracted from has lost too many digits.
_CANCELLATION = 1e-5


@dataclass(frozen=True)
class Moments:
    """Weighted products of `X - shift` and of the probes: the targets, then a column of ones.

    Moments of disjoint rows add, so a fold's are the total less those of its held-out rows.
    """

    shift: Array
    gram: Array  # (n_features, n_features)
    cross: Array  # (n_probes, n_features)
    probe_sums: Array
    probe_squares: Array

    @classmethod
    def of(cls, shift: Array, gram: Array, cross: Array, probes: Array) -> Self:
        """Complete the products of `X` with those of the probes."""
        sums = np.einsum("ij,j->i", probes, probes[-1])
        return cls(shift, gram, cross, sums, np.einsum("ij,ij->i", probes, probes))

    def __add__(self, other: Self) -> Self:
        return self._combine(np.add, other)

    def __sub__(self, other: Self) -> Self:
        return self._combine(np.subtract, other)

    def _combine(self, operation: np.ufunc, other: Self) -> Self:
        names = ("gram", "cross", "probe_sums", "probe_squares")
        sums = (operation(getattr(self, name), getattr(other, name)) for name in names)
        return type(self)(self.shift, *sums)

    def shifted(self, shift: Array) -> Self:
        """Return the same moments about another shift."""
        change, gram = shift - self.shift, self.gram.copy()
        cross = self.cross - np.outer(self.probe_sums, change)
        subtract_outer(gram, change, cross[-1])
        subtract_outer(gram, np.ascontiguousarray(self.cross[-1]), change)
        return replace(self, shift=shift, gram=gram, cross=cross)

    def with_targets_raised(self, change: Array) -> Self:
        """Return the moments after adding a constant to each target."""
        change = np.append(change, 0)
        return replace(
            self,
            cross=self.cross + np.outer(change, self.cross[-1]),
            probe_sums=self.probe_sums + change * self.weight,
            probe_squares=self.probe_squares
            + change * (2 * self.probe_sums + change * self.weight),
        )

    @property
    def weight(self) -> float:
        """The total weight of the rows."""
        return float(self.probe_sums[-1])

    @property
    def means(self) -> Array:
        """The mean of each column of `X`."""
        return self.shift + self.cross[-1] / self.weight

    def is_accurate(self, center: bool, total: Self) -> bool:
        """Whether centring, and subtracting from `total`, left every column enough digits."""
        squares = np.concatenate([self.gram.diagonal(), self.probe_squares[:-1]])
        if center:
            squares -= np.concatenate([self.cross[-1], self.probe_sums[:-1]]) ** 2 / self.weight
        original = np.concatenate([total.gram.diagonal(), total.probe_squares[:-1]])
        return bool(np.all(squares >= _CANCELLATION * original))

    def mean_squared_errors(self, columns: Array, coefs: Array, intercepts: Array) -> Array | None:
        """Return the errors of models on these columns, or None if they are lost to rounding."""
        gram, cross = self.gram[np.ix_(columns, columns)], self.cross[:, columns]
        constants = intercepts + matmul(coefs, self.shift[columns, None])[..., 0]
        linear = matmul(coefs, gram) - 2 * cross[:-1] + 2 * constants[..., None] * cross[-1]
        errors = self.probe_squares[:-1] + (linear * coefs).sum(axis=-1)
        errors += constants * (constants * self.weight - 2 * self.probe_sums[:-1])
        sizes = self.probe_squares[:-1] + (np.abs(coefs) * np.sqrt(gram.diagonal())).sum(-1) ** 2
        return errors / self.weight if np.all(errors >= _CANCELLATION * sizes / 10) else None

    def products(self, center: bool, weight: float) -> tuple[Array, Array, Array]:
        """Return `X.T @ X`, `y @ X` and `|y|²` with the weights scaled to this total."""
        factor = weight / self.weight
        gram, cross = factor * self.gram, factor * self.cross[:-1]
        squares = factor * self.probe_squares[:-1]
        if center:
            root = np.sqrt(factor / self.weight)
            columns, targets = root * self.cross[-1], root * self.probe_sums[:-1]
            subtract_outer(gram, columns, columns)
            subtract_outer(cross, targets, columns)
            squares -= targets**2
        return gram, cross, squares
