"""The penalty `Σ c_g |x_g|^q` with `1 < q < 2`, by Newton's method on the dual.

The penalty's curvature is infinite at zero, but its conjugate, a power above 2, is smooth:

    min_u  |u|² / 2 - <y, u> + Σ_g φ_g*(|A_gᵀu|),      x = ∇φ*(Aᵀu).
"""

from collections.abc import Iterator
from math import inf, sqrt

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.estimate import Estimate
from skvarpro.core.free import FreeColumns
from skvarpro.core.interpolation import rounding_of
from skvarpro.core.krylov import truncated_solve
from skvarpro.core.linalg import dot
from skvarpro.core.problem import Problem
from skvarpro.core.ridge import choose_ridge
from skvarpro.solvers.driver import Settings


class _Power:
    """`φ_g(t) = slopes_g scale (t / scale)^q / q`, whose slope at `t = scale` is `slopes_g`."""

    def __init__(self, q: float, slopes: Array, scale: float) -> None:
        self.q, self.slopes, self.scale = q, slopes, scale

    def sizes(self, pulls: Array) -> Array:
        """Return the derivative of the conjugate: the norms of `x` that balance these pulls."""
        with np.errstate(over="ignore"):
            return self.scale * (pulls / self.slopes) ** (1 / (self.q - 1))

    def conjugate(self, pulls: Array) -> float:
        """Return the sum of the conjugates."""
        with np.errstate(over="ignore"):
            return float((pulls * self.sizes(pulls)).sum()) * (1 - 1 / self.q)


class DualNewton:
    """Newton steps on all terms, since none is zero.

    As `q` nears 1 the conjugate becomes a wall, so the steps follow exponents that fall to `q`.
    """

    def __init__(self, problem: Problem, q: float, settings: Settings, start: Array | None) -> None:
        weights = problem.penalty.weights
        self.working_set = problem.restrict(np.flatnonzero((weights > 0) & (weights < inf)))
        self.q, self.penalty, data = q, self.working_set.penalty, self.working_set.data
        self.free, self.columns = FreeColumns(problem), data.columns.for_many_products()
        self.target = self.free.project(problem.data.target)
        self.ridge = choose_ridge(self.columns, settings.linear_solver)
        self.gram = data.gram if self.ridge.needs_gram else None
        self.dual, self.coef = self.target, self.working_set.zeros()
        if start is not None and not problem.penalty.overlaps:
            self.coef = start[data.indices]
            self.dual = self.free.project(data.residual(self.coef))

    def _correlate(self, dual: Array) -> Array:
        xi = self.columns.correlate(dual)
        return np.maximum(xi, 0) if self.penalty.positive else xi

    def _value(self, power: _Power, dual: Array, pulls: Array) -> float:
        return dot(dual, dual / 2 - self.target) + power.conjugate(pulls)

    def iterates(self, strength: float) -> Iterator[Estimate]:
        """Yield an estimate for each step."""
        q, penalty = self.q, self.penalty
        true = _Power(q, q * strength * penalty.weights, 1.0)
        level = q if self.coef.any() else max(q, 1.5)
        best, idle, power = self._certify(true, self.coef), 0, None
        if best.meets(0):
            yield best
        while idle < 5:
            if power is None:
                power = self._power(true, level)
            decrement = self._step(power)
            estimate = self._certify(true, self.coef)
            idle = idle + 1 if level == q and decrement < 1e-14 * estimate.objective else 0
            if level > q and decrement < 1e-2 * (level - 1) * estimate.objective:
                level, power = max(q, 1 + (level - 1) / 3), None
            best = estimate if estimate.gap < best.gap else best
            # One more step costs little, and squares the error of the coefficients.
            if not best.meets(1e-4) or decrement < 1e-10 * best.objective or level > q:
                yield best

    def _power(self, true: _Power, q: float) -> _Power:
        """Return the penalty of exponent `q` that agrees with ours on the largest coefficients.

        The dual point is scaled to its best multiple, so that it starts clear of the wall.
        """
        xi = self._correlate(self.dual)
        pulls, scale = self.penalty.norms(xi), self.penalty.norms(self.coef).max()
        if not scale:
            image = self.columns.predict(xi)
            scale = pulls.max() * dot(xi, xi) / (dot(image, image) or 1.0) or 1.0
        power = _Power(q, true.slopes * scale ** (true.q - 1), scale)
        self.dual = self.dual * self._search(power, 0 * self.dual, self.dual)
        return power

    def _search(self, power: _Power, dual: Array, step: Array) -> float:
        """Return nearly the length that minimises along `step`, by bisection on the slope."""
        xi, change = self.columns.correlate(np.array([dual, step]))
        linear, square = dot(step, dual - self.target), dot(step, step)

        def slope(length: float) -> float:
            moved = xi + length * change
            moved = np.maximum(moved, 0) if self.penalty.positive else moved
            with np.errstate(over="ignore", invalid="ignore"):
                return linear + length * square + dot(self._primal(power, moved)[0], change)

        first, low, high, length = slope(0.0), 0.0, inf, 1.0
        for _ in range(200):
            current = slope(length)
            if abs(current) <= -0.1 * first or high - low < 1e-3 * low or first >= 0:
                return length if first < 0 else 0.0
            low, high = (length, high) if current < 0 else (low, length)
            length = 2 * low if high == inf else sqrt(low * high) if low else high / 8
        return low

    def _primal(self, power: _Power, xi: Array) -> tuple[Array, Array, Array]:
        """Return `x`, the ratio of its norms to those of `xi`, and the unit directions."""
        pulls = self.penalty.norms(xi)
        inverse = 1 / np.where(pulls > 0, pulls, inf)
        ratios = self.penalty.spread(power.sizes(pulls) * inverse)
        return ratios * xi, ratios, xi * self.penalty.spread(inverse)

    def _step(self, power: _Power) -> float:
        """Move the dual point and the coefficients; return the squared Newton decrement."""
        penalty, columns = self.penalty, self.columns
        xi = self._correlate(self.dual)
        coef, ratios, units = self._primal(power, xi)
        ratios = ratios * (xi != 0) if penalty.positive else ratios
        # The conjugate is `stretch` times as curved along a term's direction as across it.
        stretch, residual = 1 / (power.q - 1), self.target - self.dual - columns.predict(coef)
        factors = penalty.spread(np.where(penalty.sizes > 1, sqrt(stretch), stretch))
        variances = np.maximum(factors * ratios, 1e-200)
        ridge = self.ridge(columns, variances, 1.0, self.free.basis, self.gram)

        def curve(change: Array) -> Array:
            along = penalty.sums(units * change)
            return ratios * (change + (stretch - 1) * units * penalty.spread(along))

        if penalty.is_separable:
            change, _, step = ridge.solve(residual)
            step = self.free.project(step)
        else:  # the ridge is the same in all directions of a group, so it only preconditions
            step = truncated_solve(
                lambda dual: dual + columns.predict(curve(columns.correlate(dual))),
                lambda rest: self.free.project(ridge.solve(rest).dual),
                residual,
                lambda energy: 1e-10 * energy,
            )
            change = curve(columns.correlate(step))
        length = self._search(power, self.dual, step)
        self.dual, self.coef = self.dual + length * step, coef + min(length or 1, 1) * change
        if penalty.positive:
            self.coef = np.maximum(self.coef, 0)
        return dot(residual, step)

    def _certify(self, true: _Power, coef: Array) -> Estimate:
        working_set, q = self.working_set, true.q
        residual = working_set.data.whole.target - self.columns.predict(coef)
        free_values, residual = self.free.regress(residual), self.free.project(residual)
        objective = (
            dot(residual, residual) / 2 + dot(true.slopes, self.penalty.norms(coef) ** q) / q
        )
        pulls = self.penalty.norms(self._correlate(self.dual))
        bound = -self._value(true, self.dual, pulls)
        support = self.free.support(working_set, coef, free_values)
        rounding = rounding_of(working_set, coef)
        floor = rounding * (sqrt(dot(residual, residual)) + rounding)
        return Estimate.bounded(support, objective, bound)._replace(floor=floor)
