"""The Hessian `H = RᵀR` of the log-loss in the scores, and the columns that it weighs."""

from typing import Self

import numpy as np

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.designs import Columns
from skvarpro.core.designs.dense import DenseColumns
from skvarpro.core.linalg import Cholesky, dot, gram_of_rows, matmul
from skvarpro.core.logistic.loss import Evaluation, LogLoss
from skvarpro.core.logistic.slots import Slots

# The least probability assumed for a sample's own class, by whose root its residual is divided,
# and for any other.
_LEAST_RIGHT, _LEAST = 1e-9, 1e-100
# This share of a Gram matrix is lost when the intercepts are eliminated from it.
_CANCELLATION = 1e-14
# Without a Gram matrix, descent takes proximal steps, of which this many gain about as much as a
# sweep does.
_STEPS_PER_SWEEP = 20


class Curvature:
    """`R = diag(√p)(I - 1pᵀ)` for each sample's probabilities `p`; for two classes, `√(p₀p₁)`."""

    def __init__(self, loss: LogLoss, at: Evaluation) -> None:
        self.roots, self.is_binary = loss.roots, loss.n_rows == 1
        self.has_intercept = loss.design.center
        shares = at.probabilities
        if shares.min() < _LEAST_RIGHT:
            is_right = loss.labels == np.arange(loss.n_classes)[:, None]
            shares = np.maximum(shares, np.where(is_right, _LEAST_RIGHT, _LEAST))
            shares /= shares.sum(axis=0)
        self.shares = shares
        self.factors = np.sqrt(shares[:1] * shares[1:] if self.is_binary else shares)

    @lazy
    def diagonal(self) -> Array:
        """`p(1 - p)`."""
        if self.is_binary:
            return self.factors**2
        return self.shares * matmul(1 - np.eye(len(self.shares)), self.shares)

    def root(self, scores: Array) -> Array:
        """Apply `R`."""
        if not self.is_binary:
            scores = scores - np.einsum("...cn,cn->...n", scores, self.shares)[..., None, :]
        return scores * self.factors

    def root_transposed(self, vectors: Array) -> Array:
        """Apply `Rᵀ`."""
        vectors = vectors * self.factors
        return vectors if self.is_binary else vectors - self.shares * vectors.sum(-2, keepdims=True)

    def times(self, scores: Array) -> Array:
        """Apply `H`."""
        return scores * self.diagonal if self.is_binary else self.root_transposed(self.root(scores))

    @lazy
    def _intercepts(self) -> tuple[Array, Cholesky]:
        """All classes but one, since a common shift changes nothing, and their Hessian."""
        totals = matmul(self.diagonal, self.roots[:, None] ** 2)[:, 0]
        hessian = -gram_of_rows(self.shares * self.roots)
        np.fill_diagonal(hessian, totals)
        moving = np.delete(np.arange(totals.size), totals.argmax())
        return moving, Cholesky(hessian[np.ix_(moving, moving)])

    @lazy
    def _unit(self) -> tuple[Array, float]:
        """For two classes, the intercept's weighted column as a unit vector, and its norm."""
        column = self.factors[0] * self.roots
        norm = dot(column, column) ** 0.5
        return column / norm, norm

    def project(self, vectors: Array) -> tuple[Array, Array]:
        """Return what `R` times the intercepts leaves of `vectors`, and those intercepts."""
        intercepts = np.zeros(vectors.shape[:-1])
        if not self.has_intercept:
            return vectors, intercepts
        if self.is_binary:
            unit, norm = self._unit
            along = matmul(vectors, unit[:, None])
            return vectors - along * unit, along[..., 0] / norm
        moving, hessian = self._intercepts
        pulls = matmul(self.root_transposed(vectors), self.roots[:, None])[..., moving, 0]
        intercepts[..., moving] = hessian.solve(pulls)
        return vectors - self.root(intercepts[..., None] * self.roots), intercepts

    def weigh(self, slots: Slots) -> Columns:
        """Return `R` times the columns of these slots, projected off the intercepts."""
        columns = slots.columns.for_many_products()
        if not self.is_binary or columns.storage is None:
            curved = CurvedColumns(slots, self)
            # Unless they are so few that their Gram matrix is smaller, they are best stored.
            is_wide = curved.n_samples < 3 * curved.size and curved.fits_densely
            return (
                DenseColumns(curved.to_rows())
                if is_wide and isinstance(columns, DenseColumns)
                else curved
            )
        return columns.scaled(self.factors, unit=self._unit[0] if self.has_intercept else None)

    def gram(self, slots: Slots) -> Array:
        """Return the Gram matrix of `weigh(slots)`, for more than two classes."""
        columns = slots.columns.for_many_products().select(slots.positions)
        mixed = columns.scaled(self.shares, slots.rows)
        gram = -mixed.gram()
        cross = -mixed.correlate(self.shares * self.roots)
        # Within a class that difference would cancel.
        for row in np.unique(slots.rows):
            own, factors = np.flatnonzero(slots.rows == row), np.sqrt(self.diagonal[row])
            scaled = columns.select(own).scaled(factors[None])
            gram[np.ix_(own, own)] = scaled.gram()
            cross[row, own] = scaled.correlate(factors * self.roots)
        if self.has_intercept:
            moving, hessian = self._intercepts
            least = _CANCELLATION * gram.diagonal()
            gram -= gram_of_rows(hessian.half_solve(np.ascontiguousarray(cross[moving].T)))
            np.fill_diagonal(gram, gram.diagonal() + least)
        return gram


class CurvedColumns(Columns):
    """The result of `Curvature.weigh` where it is not stored. It has a row for each score."""

    def __init__(self, slots: Slots, curvature: Curvature) -> None:
        self.slots, self.curvature, self.layout = slots, curvature, curvature.factors.shape
        self.size, self.n_samples = slots.numbers.size, curvature.factors.size
        product = slots.columns.pass_cost * max(1, slots.n_rows / 4) + 20 * self.n_samples
        self.pass_cost = _STEPS_PER_SWEEP * product

    def predict(self, coef: Array) -> Array:
        product = self.curvature.project(self.curvature.root(self.slots.predict(coef)))[0]
        return product.reshape(*coef.shape[:-1], self.n_samples)

    def correlate(self, residual: Array) -> Array:
        vectors = self.curvature.project(residual.reshape(*residual.shape[:-1], *self.layout))[0]
        return self.slots.correlate(self.curvature.root_transposed(vectors))

    @lazy
    def squared_norms(self) -> Array:
        """An estimate, which is all that step sizes and rounding floors need."""
        norms, means = self.slots.columns.squared_norms, self.curvature.diagonal.mean(axis=1)
        if self.slots.n_rows == 1:
            return norms * means
        return norms[self.slots.positions] * means[self.slots.rows]

    def select(self, positions: Array) -> Self:
        return type(self)(self.slots.select(positions), self.curvature)

    def to_rows(self) -> Array:
        slots, curvature = self.slots, self.curvature
        rows = slots.columns.to_rows()[:, None]
        if slots.n_rows == 1:
            rows = rows * curvature.factors
        else:
            units = curvature.root(np.eye(slots.n_rows)[..., None] + 0 * curvature.roots)
            rows = rows[slots.positions] * units[slots.rows]
        return curvature.project(rows)[0].reshape(self.size, self.n_samples)

    def complete_gram(self, gram: Array, known: int) -> None:
        if self.slots.columns.storage or self.slots.columns.fits_densely:
            gram[:] = self.curvature.gram(self.slots)
        else:
            for slot in range(self.size):
                gram[slot] = self.correlate(self.predict(np.eye(1, self.size, slot)[0]))

    def gram_cost(self, known: int) -> float:
        columns = self.slots.columns
        return columns.gram_cost(0) * (self.size / max(columns.size, 1)) ** 2

    def outer(self, variances: Array) -> Array:
        return gram_of_rows(self.to_rows().T * np.sqrt(variances))
