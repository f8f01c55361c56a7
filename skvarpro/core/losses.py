"""Losses in variational form: `loss(r) = min_w ½ <r, C(w)⁻¹ r> + h(w)`.

With a penalty in its own form, minimising over the coefficients leaves `h(w) + ½ <y, u>`, where

    u = K⁻¹ y,      K = C(w) + A diag(variances) Aᵀ.
"""

from abc import ABC, abstractmethod
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, svd, svdvals
from scipy.optimize import brentq

from skvarpro._typing import Array
from skvarpro.core.designs import Columns
from skvarpro.core.free import FreeColumns
from skvarpro.core.linalg import dot, gram_of_rows, matmul
from skvarpro.core.ridge import choose_ridge
from skvarpro.core.spectrum import spectrum_of

# `C` tends to a singular matrix. This share of the target's size keeps it from getting there.
_FLOOR = 1e-9


class InnerProblem(NamedTuple):
    """What a loss needs to eliminate the coefficients. `target` is orthogonal to `free`."""

    columns: Columns
    variances: Array
    target: Array
    free: FreeColumns
    linear_solver: str

    def solve(self, noise: Array | float) -> tuple[Array, Array]:
        """Return the coefficients and `u` for a diagonal `C`."""
        ridge = choose_ridge(self.columns, self.linear_solver)
        fit = ridge(self.columns, self.variances, noise, self.free.basis, None).solve(self.target)
        return fit.coef, fit.dual

    def diagonalize(self) -> tuple[Array, Array, Array, Array]:
        """Return the spectrum of `K - C`, and the target's coordinates in it and its rest."""
        rows = self.free.project(self.columns.to_rows()) * np.sqrt(self.variances)[:, None]
        values, basis = spectrum_of(rows)
        coordinates = matmul(self.target, basis.T)
        return values, basis, coordinates, self.target - matmul(coordinates, basis)

    def coefficients(self, dual: Array) -> Array:
        """Return the coefficients of a dual point."""
        return self.variances * self.columns.correlate(dual)


class Reduced(NamedTuple):
    """The solution of an inner problem, `h(w) + ½ <y, u>`, and its gradient in `w`."""

    coef: Array
    dual: Array
    value: float
    gradient: Array


class Loss(ABC):
    """A loss of the residual, whose samples lie along the last axis."""

    # Whether centring the data leaves the intercept to be found.
    needs_constant = False

    def start(self, target: Array) -> Array:
        """Return the best `w` for a residual about as large as `target`, flattened."""
        return np.empty(0)

    @abstractmethod
    def reduce(self, inner: InnerProblem, w: Array) -> Reduced:
        """Solve the inner problem at `w`."""


class SquaredLoss(Loss):
    """`|r|² / 2`: `C` is the identity."""

    def reduce(self, inner: InnerProblem, w: Array) -> Reduced:
        coef, dual = inner.solve(1.0)
        return Reduced(coef, dual, dot(inner.target, dual) / 2, w)


class EuclideanLoss(Loss):
    """`|r|`: `C = w² I` and `h = w² / 2`."""

    def start(self, target: Array) -> Array:
        return np.array([dot(target, target) ** 0.25])

    def reduce(self, inner: InnerProblem, w: Array) -> Reduced:
        noise = dot(w, w) + _FLOOR * sqrt(dot(inner.target, inner.target))
        coef, dual = inner.solve(noise)
        return Reduced(coef, dual, (noise + dot(inner.target, dual)) / 2, w * (1 - dot(dual, dual)))


class ResidualBound(Loss):
    """Zero if `|r| ≤ radius`, else infinite: `C = σI`, for the `σ` that meets the bound.

    With no radius, `K` is the Woodbury form at `lam = 0`.
    """

    def __init__(self, radius: float) -> None:
        self.radius = radius

    def reduce(self, inner: InnerProblem, w: Array) -> Reduced:
        values, basis, coordinates, rest = inner.diagonalize()
        squares = np.atleast_2d(coordinates**2).sum(axis=0)
        # The part of the target that no column reaches uses up some of the radius.
        room = max(self.radius**2 - dot(rest, rest), 0.0)

        def excess(log_noise: float) -> float:
            return dot(squares, (1 + values * np.exp(-log_noise)) ** -2.0) - room

        low, high = np.log(values.max() or 1.0) + np.array([-35, 35])
        if excess(low) < 0:
            low = brentq(excess, low, high) if excess(high) > 0 else high
        noise = np.exp(low)
        dual = matmul(coordinates / (values + noise), basis)
        value = dot(squares, 1 / (values + noise)) / 2 - room / (2 * noise)
        return Reduced(inner.coefficients(dual), dual, value, w)


class Norm(Loss):
    """A loss that is a norm, so that any point of its dual ball bounds the objective."""

    @abstractmethod
    def value(self, residual: Array) -> float:
        """Return the loss."""

    @abstractmethod
    def dual_norm(self, dual: Array) -> float:
        """Return the dual norm."""


class AbsoluteLoss(Norm):
    """`Σ weights_i |r_i|`: `C = diag(w² / weights)` and `h = Σ weights w² / 2`."""

    def __init__(self, weights: Array, needs_constant: bool) -> None:
        self.weights, self.needs_constant = weights, needs_constant

    def value(self, residual: Array) -> float:
        return dot(self.weights, np.abs(residual))

    def dual_norm(self, dual: Array) -> float:
        return float(np.abs(dual / self.weights).max())

    def start(self, target: Array) -> Array:
        return np.full(target.size, np.abs(target).mean() ** 0.5)

    def reduce(self, inner: InnerProblem, w: Array) -> Reduced:
        sizes = w**2 + _FLOOR * np.abs(inner.target).mean()
        coef, dual = inner.solve(sizes / self.weights)
        value = (dot(self.weights, sizes) + dot(inner.target, dual)) / 2
        return Reduced(coef, dual, value, w * (self.weights - dual**2 / self.weights))


class NuclearLoss(Norm):
    """The sum of the singular values: `C = wwᵀ` mixes the targets, and `h = |w|² / 2`."""

    def value(self, residual: Array) -> float:
        return float(svdvals(residual.T, check_finite=False).sum())

    def dual_norm(self, dual: Array) -> float:
        return float(svdvals(dual.T, check_finite=False)[0])

    def start(self, target: Array) -> Array:
        vectors, values, _ = svd(target, full_matrices=False)
        return (vectors * np.sqrt(values)).ravel()

    def reduce(self, inner: InnerProblem, w: Array) -> Reduced:
        factor = w.reshape(len(inner.target), -1)
        noises, rotation = eigh(gram_of_rows(factor), check_finite=False)
        noises = np.maximum(noises, 0) + _FLOOR * sqrt(dot(inner.target, inner.target))
        values, basis, coordinates, rest = inner.diagonalize()
        reached = matmul(matmul(rotation.T, coordinates) / (values + noises[:, None]), basis)
        reached = matmul(rotation, reached)
        dual = reached + matmul(rotation, matmul(rotation.T, rest) / noises[:, None])
        value = (noises.sum() + dot(inner.target, dual)) / 2
        gradient = factor - matmul(gram_of_rows(dual), factor)
        return Reduced(inner.coefficients(reached), dual, value, gradient.ravel())
