"""Total-variation restoration, `loss(Ax - y) + alpha Σ ‖∇x‖` within bounds, and its dual."""

from typing import NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.analysis.base import Candidate
from skvarpro.core.linalg import EPS
from skvarpro.core.operators.blur import Identity
from skvarpro.core.operators.differences import Gradient


class Restoration(NamedTuple):
    """Channels come first. `y` is NaN where it is unknown, and otherwise within ±1/2."""

    y: Array
    alpha: float
    is_l1: bool
    forward: Identity
    gradient: Gradient
    # For each channel, with axes to broadcast. Either may be infinite.
    lower: Array
    upper: Array

    @property
    def floor(self) -> float:
        """The gap that rounding the scene to float64 can cause."""
        return EPS * self.y.size * (self.alpha * sum(self.gradient.scales) + (self.is_l1 or EPS))

    def misfit(self, x: Array) -> Array:
        """Return `Ax - y`, with zeros where `y` is unknown."""
        return np.nan_to_num(self.forward.apply(x) - self.y, copy=False)

    def loss(self, x: Array) -> float:
        """Return the data term."""
        misfit = self.misfit(x)
        return float(np.abs(misfit).sum() if self.is_l1 else (misfit**2).sum() / 2)

    def certify(self, x: Array, q: Array, u: Array, pressure: Array | float = 0.0) -> Candidate:
        """Bound the gap at `x` from guesses of the multipliers of `∇x`, `Ax` and the bounds.

        They must satisfy `Dᵀq + Aᵀu + pressure = 0`. A shift of `u` and a Poisson solve make that
        so, and a common factor then brings `q` and `u` into their balls.
        """
        gradient, known = self.gradient, ~np.isnan(self.y)
        x = x.clip(self.lower, self.upper)
        objective = self.loss(x) + self.alpha * float(gradient.norms(gradient.apply(x)).sum())

        pressure = np.broadcast_to(pressure, x.shape)
        net, count = (part.sum(gradient.axes, keepdims=True) for part in (u, known))
        u = u - known * (net + pressure.sum(gradient.axes, keepdims=True)) / count
        q = q - gradient.least_field(gradient.adjoint(q) + self.forward.adjoint(u) + pressure)
        excess = max(gradient.norms(q).max() / self.alpha, np.abs(u).max() * self.is_l1, 1)
        bounds = np.where(pressure > 0, self.upper, np.where(pressure < 0, self.lower, 0))
        dual = -(np.nansum(u * self.y) + (pressure * bounds).sum()) / excess
        dual -= 0 if self.is_l1 else (u**2).sum() / (2 * excess**2)
        return Candidate(x, objective, objective - max(float(dual), 0), 8 * self.floor)

    def flat(self) -> Candidate:
        """Return the best constant scene, which a large `alpha` makes the solution."""
        average = np.nanmedian if self.is_l1 else np.nanmean
        level = average(self.y.astype(np.float64), self.gradient.axes, keepdims=True)
        x = np.empty((len(self.y), *self.gradient.shape))
        x[:] = inside = level.clip(self.lower, self.upper)
        u = np.nan_to_num(inside - self.y)
        u = np.sign(u) if self.is_l1 else u
        net = u.sum(self.gradient.axes, keepdims=True)
        if self.is_l1:  # pixels at the median balance the others
            ties = self.y == level
            u -= (
                ties * (inside == level) * net / ties.sum(self.gradient.axes, keepdims=True).clip(1)
            )
        pressure = -net * (inside != level) / self.gradient.size
        return self.certify(x, self.gradient.apply(x), u, pressure)
