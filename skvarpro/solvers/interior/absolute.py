"""Least absolute deviations with an ℓ1 penalty: a linear programme, solved on the same `K`."""

from math import nan

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.designs import Design
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.linalg import dot, matmul
from skvarpro.core.losses import AbsoluteLoss
from skvarpro.core.penalties import Penalty
from skvarpro.core.problem import Problem, WorkingSet
from skvarpro.core.ridge import choose_ridge
from skvarpro.solvers.driver import Settings
from skvarpro.solvers.interior.rounds import Candidate, InteriorPoint, InteriorRounds, largest_step
from skvarpro.solvers.pointwise import PointwiseRegression

_SIGNS = np.array([[1.0], [-1.0]])


class _Mehrotra(InteriorPoint):
    """Predictor-corrector steps on `Σ caps |e|`, where `e` stacks the residual and `x`.

    The dual stacks `u` and `Aᵀu`, and lies within `±caps`. `parts` holds the positive and the
    negative part of `e`, and `slacks` the dual's distance from each bound. Their ratios are the
    variational weights of both the loss and the penalty.
    """

    def __init__(
        self, working_set: WorkingSet, strength: float, border: Array, linear_solver: str
    ) -> None:
        data, penalty = working_set.data, working_set.penalty
        self.design, self.target, self.border = data.whole.design, data.whole.target, border
        self.columns, self.n = data.columns.for_many_products(), self.target.size
        self.linear_solver = linear_solver
        self.ridge = choose_ridge(self.columns, linear_solver)
        self.caps = np.concatenate([self.design.roots, strength * penalty.weights])
        # A non-negative coefficient has no negative part, and its dual no lower bound.
        self.exists = np.ones((2, self.caps.size))
        self.exists[1, self.n :] = not penalty.positive
        self.size = dot(self.design.roots, np.abs(self.target)) or 1.0
        stacked = np.append(self.target, np.zeros(data.size))
        self.parts = np.maximum(_SIGNS * stacked, 0) + self.size / self.n / self.caps
        self.slacks = np.array([self.caps, self.caps])
        self.free = np.zeros(len(border))
        self.is_nonzero, self.variances = np.ones(self.caps.size, dtype=bool), self.caps

    def _stacked(self) -> tuple[Array, Array]:
        return self.parts[0] - self.exists[1] * self.parts[1], self.caps - self.slacks[0]

    def _residual(self, coef: Array) -> Array:
        return self.target - matmul(self.free, self.border) - self.columns.predict(coef)

    def step(self) -> float:
        n, parts, slacks, exists = self.n, self.parts, self.slacks, self.exists
        stacked, dual = self._stacked()
        ratios, products = exists * parts / slacks, exists * parts * slacks
        variances = ratios[0] + ratios[1]
        ridge = self.ridge(self.columns, variances[n:], variances[:n], self.border, None)
        # What rounding has left of the equations.
        miss = self._residual(stacked[n:]) - stacked[:n]
        drift = self.columns.correlate(dual[:n]) - dual[n:]
        leak = matmul(dual[:n], self.border.T)

        def direction(changes: Array) -> tuple[Array, Array, Array]:
            """Return the steps that change the products of parts and slacks by `changes`."""
            shifts = changes / slacks
            shift = shifts[0] - shifts[1]
            offset = shift[n:] / variances[n:]
            fit = ridge.solve(miss - shift[:n], np.concatenate([offset + drift, leak]))
            moves = _SIGNS * np.concatenate([fit.dual, fit.coef / variances[n:] - offset])
            return shifts + ratios * moves, -exists * moves, fit.free

        d_parts, d_slacks, _ = direction(-products)
        is_nonzero = (exists * (d_parts * slacks - d_slacks * parts) > 0).any(axis=0)
        primal, dual_step = (
            min(largest_step(parts, d_parts), 1),
            min(largest_step(slacks, d_slacks), 1),
        )
        gap = float(products.sum())
        predicted = dot(exists * (parts + primal * d_parts), slacks + dual_step * d_slacks)
        centre = (predicted / gap) ** 3 * gap / (2 * self.caps.size)
        d_parts, d_slacks, d_free = direction(exists * centre - products - d_parts * d_slacks)
        if not np.isfinite(d_parts).all():
            return nan
        primal = min(0.999 * largest_step(parts, d_parts), 1)
        self.parts, self.free = parts + primal * d_parts, self.free + primal * d_free
        self.slacks = slacks + min(0.999 * largest_step(slacks, d_slacks), 1) * d_slacks
        self.is_nonzero, self.variances = is_nonzero, variances
        # Outliers must not make the gap look small while the coefficients are still moving.
        costs = self.caps * np.abs(self._stacked()[0])
        limit = 100 * np.partition(costs[:n], 3 * n // 4)[3 * n // 4]
        objective = float(np.minimum(costs[:n], limit).sum() + costs[n:].sum())
        return dot(exists * self.parts, self.slacks) / max(objective, 1e-7 * self.size)

    def candidate(self, is_rough: bool) -> Candidate:
        (stacked, dual), n = self._stacked(), self.n
        coef, free_fit = stacked[n:] * self.is_nonzero[n:], matmul(self.free, self.border)
        if not is_rough:  # move to the vertex: fit exactly the samples whose residuals vanish
            slots = np.flatnonzero(coef)
            columns = self.columns.select(slots)
            ridge = choose_ridge(columns, self.linear_solver)(
                columns, self.variances[n:][slots], self.variances[:n], self.border, None
            )
            fit = ridge.solve(self._residual(coef) * ~self.is_nonzero[:n])
            coef[slots] += fit.coef
            coef = np.where(self.exists[1, n:], coef, np.maximum(coef, 0))
            free_fit = free_fit + matmul(fit.free, self.border)
        residual = self.target - free_fit - self.columns.predict(coef)
        return Candidate(coef, free_fit + _median_fit(residual, self.design), dual[:n])


def _median_fit(residual: Array, design: Design) -> Array:
    """Return the best multiple of the intercept's column; of several, the middle one."""
    if not design.center:
        return 0 * residual
    values = residual / design.roots
    if design.weights is None:
        return np.median(values) * design.roots
    order = values.argsort()
    totals = np.cumsum(design.roots[order] ** 2)
    ends = totals.searchsorted(totals[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))
    return values[order[ends]].mean() * design.roots


class _AbsoluteRounds(InteriorRounds):
    least, accuracy = 80, 0.03

    def _interior_point(self, working_set: WorkingSet, strength: float) -> InteriorPoint:
        return _Mehrotra(working_set, strength, self.free.basis, self.settings.linear_solver)

    def _null_candidate(self, empty: WorkingSet) -> tuple[Candidate, bool]:
        target, design = self.problem.data.target, self.problem.data.design
        if self.free.columns.size:
            point = self._interior_point(empty, 1.0)
            for _ in range(100):
                if not point.step() > 1e-11:
                    break
            return point.candidate(False), False
        fit = _median_fit(target, design)
        ties = np.abs(target - fit) <= 1e-14 * (np.abs(fit) + np.abs(target))
        dual = np.where(ties, 0, design.roots * np.sign(target - fit))
        if design.center and ties.any():
            shares = design.roots * ties
            dual -= shares * (dot(dual, design.roots) / dot(shares, shares))
        return Candidate(empty.zeros(), fit, dual), int(np.count_nonzero(ties)) <= design.center


class AbsoluteRegression(PointwiseRegression):
    """Minimise `|y - Ax|₁ / n + alpha Ω(x)`, for a penalty with one term for each column."""

    loss: AbsoluteLoss

    def __init__(self, data: LeastSquares, penalty: Penalty) -> None:
        super().__init__(data, penalty)
        # The design has scaled each row by the root of its weight already.
        self.loss = AbsoluteLoss(data.design.roots, data.design.center)
        self.unit = data.design.n_samples

    def alpha_max(self) -> float:
        return self._method(self.problem, Settings(), None).largest_strength() / self.unit

    def _method(self, problem: Problem, settings: Settings, start: Array | None) -> InteriorRounds:
        problem.refuse_free_bounds()
        return _AbsoluteRounds(problem, self.loss, settings, start)
