"""Convex sets with the proximity operators of their logarithmic barriers.

The formulas are those of Bertocchi et al. (2020), rearranged so that nothing cancels. They use
only what NumPy arrays and torch tensors have in common, and the network runs this same code.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import inf
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from skvarpro._checks import check_positive
from skvarpro._typing import ArrayOrTensor


class Prox(NamedTuple):
    """The value of a proximity operator, and its derivatives on demand."""

    value: ArrayOrTensor
    #: Multiplies a vector by the Jacobian in `x`, which is symmetric.
    jacobian: Callable[[ArrayOrTensor], ArrayOrTensor]
    #: Returns the derivative in `alpha`.
    alpha_derivative: Callable[[], ArrayOrTensor]


def _dot(left: ArrayOrTensor, right: ArrayOrTensor) -> ArrayOrTensor:
    return (left * right).sum(axis=-1, keepdims=True)


def _positive_root(slope: ArrayOrTensor, offset: ArrayOrTensor) -> ArrayOrTensor:
    """Solve `g² = slope g + offset` for `g > 0`."""
    return slope.clip(min=0) + 2 * offset / (abs(slope) + (slope * slope + 4 * offset) ** 0.5)


def _clearance(depth: ArrayOrTensor, width: ArrayOrTensor, alpha: ArrayOrTensor) -> ArrayOrTensor:
    """Return the distance from the prox to the nearer end of an interval.

    `depth` is how far the input lies inside that end. Cardano's formula loses half the digits
    next to a bound, so the cubic is solved from a quadratic that is at most 17% off.
    """
    near = _positive_root(depth - 2 * alpha / width, alpha)
    for _ in range(3 if near.itemsize < 8 else 5):
        far = width - near
        push, pull = alpha / near, alpha / far
        near = near - (near - depth - push + pull) / (1 + push / near + pull / far)
    return near


def _as_float(value: Any) -> ArrayOrTensor:
    """Make floating arrays of lists and integers; leave tensors and Python numbers alone."""
    if isinstance(value, Real):
        return float(value)
    return np.asarray(value) + 0.0 if isinstance(value, (list, tuple, np.ndarray)) else value


def _check_bounds(lower: Any, upper: Any) -> tuple[ArrayOrTensor, ArrayOrTensor]:
    width = _as_float(upper) - _as_float(lower)
    # Reading a tensor would stall the device that holds it.
    if isinstance(width, (float, np.ndarray)) and not np.all((width > 0) & (width < inf)):
        raise ValueError(f"lower must be below upper and both finite, got {lower} and {upper}.")
    return _as_float(lower), _as_float(upper)


class Constraint(ABC):
    """A convex set `{x : c(x) >= 0}` with its barrier `B(x) = -Σ log c(x)`.

    Vectors lie along the last axis, and leading axes are a batch. `alpha` is a positive number,
    or an array that broadcasts against `x`.
    """

    @abstractmethod
    def slacks(self, x: ArrayOrTensor) -> list[ArrayOrTensor]:
        """Return the values of the constraints `c(x)`."""

    @abstractmethod
    def project(self, x: ArrayOrTensor) -> ArrayOrTensor:
        """Return the nearest point of the set, which is the limit of `prox` as `alpha → 0`."""

    @abstractmethod
    def _prox(self, x: ArrayOrTensor, alpha: ArrayOrTensor) -> Prox: ...

    def linearize(self, x: ArrayOrTensor, alpha: ArrayOrTensor) -> Prox:
        """Return `prox(x, alpha)` with its derivatives."""
        x, alpha = _as_float(x), _as_float(alpha)
        if isinstance(alpha, (float, np.ndarray)):
            for extreme in (np.min(alpha), np.max(alpha)):
                check_positive(float(extreme), "alpha")
        return self._prox(np.asarray(x) if isinstance(x, float) else x, alpha)

    def prox(self, x: ArrayOrTensor, alpha: ArrayOrTensor) -> ArrayOrTensor:
        """Return the minimiser of `alpha B(z) + ‖z - x‖² / 2`."""
        return self.linearize(x, alpha).value

    def barrier(self, x: ArrayOrTensor) -> float:
        """Return `B(x)` for an array: infinite unless `x` is in the interior."""
        slacks = self.slacks(_as_float(x))
        if not all(np.all(slack > 0) for slack in slacks):
            return inf
        return -float(sum(np.log(slack).sum() for slack in slacks))


class Box(Constraint):
    """The set `lower <= x <= upper`, entry by entry.

    Examples
    --------
    >>> Box(0, 1).prox([-1.0, 0.5, 0.9], 0.01).round(4)
    array([0.0098, 0.5   , 0.8466])
    """

    def __init__(self, lower: ArrayOrTensor = 0.0, upper: ArrayOrTensor = 1.0) -> None:
        self.lower, self.upper = _check_bounds(lower, upper)

    def slacks(self, x: ArrayOrTensor) -> list[ArrayOrTensor]:
        return [x - self.lower, self.upper - x]

    def project(self, x: ArrayOrTensor) -> ArrayOrTensor:
        return _as_float(x).clip(min=self.lower).clip(max=self.upper)

    def _prox(self, x: ArrayOrTensor, alpha: ArrayOrTensor) -> Prox:
        width = self.upper - self.lower
        above, below = self.slacks(x)
        near = _clearance(above.clip(max=below), width, alpha)
        high = near * 0 + (below < above)
        side = 1 - 2 * high

        def slope() -> ArrayOrTensor:
            return 1 / (1 + alpha / near / near + alpha / (width - near) ** 2)

        return Prox(
            (1 - high) * self.lower + high * self.upper + side * near,
            lambda vector: slope() * vector,
            lambda: slope() * side * (1 / near - 1 / (width - near)),
        )


class _Ridge(Constraint):
    """A set that bounds `normal @ x` alone."""

    def __init__(self, normal: ArrayOrTensor) -> None:
        self.normal = _as_float(normal)
        self.length2 = float((self.normal * self.normal).sum())
        if self.normal.ndim != 1 or not 0 < self.length2 < inf:
            raise ValueError(f"normal must be a finite, non-zero vector, got {normal!r}.")

    @abstractmethod
    def _scalar_prox(self, height: ArrayOrTensor, alpha: ArrayOrTensor) -> Prox: ...

    def _move(self, x: ArrayOrTensor, change: ArrayOrTensor) -> ArrayOrTensor:
        return x + change / self.length2 * self.normal

    def _prox(self, x: ArrayOrTensor, alpha: ArrayOrTensor) -> Prox:
        height = _dot(self.normal, x)
        scalar = self._scalar_prox(height, alpha * self.length2)

        def jacobian(vector: ArrayOrTensor) -> ArrayOrTensor:
            along = _dot(self.normal, vector)
            return self._move(vector, scalar.jacobian(along) - along)

        return Prox(
            self._move(x, scalar.value - height),
            jacobian,
            lambda: scalar.alpha_derivative() * self.normal,
        )


class HalfSpace(_Ridge):
    """The set `normal @ x <= upper`."""

    def __init__(self, normal: ArrayOrTensor, upper: float) -> None:
        super().__init__(normal)
        if not (isinstance(upper, Real) and abs(upper) < inf):
            raise ValueError(f"upper must be a finite number, got {upper!r}.")
        self.upper: float = float(upper)

    def slacks(self, x: ArrayOrTensor) -> list[ArrayOrTensor]:
        return [self.upper - _dot(self.normal, x)]

    def project(self, x: ArrayOrTensor) -> ArrayOrTensor:
        return self._move(x, self.slacks(x)[0].clip(max=0))

    def _scalar_prox(self, height: ArrayOrTensor, alpha: ArrayOrTensor) -> Prox:
        near = _positive_root(self.upper - height, alpha)
        slope = 1 / (1 + alpha / near / near)
        return Prox(self.upper - near, lambda vector: slope * vector, lambda: -slope / near)


class Hyperslab(_Ridge):
    """The set `lower <= normal @ x <= upper`."""

    def __init__(self, normal: ArrayOrTensor, lower: float, upper: float) -> None:
        super().__init__(normal)
        self.interval = Box(lower, upper)

    def slacks(self, x: ArrayOrTensor) -> list[ArrayOrTensor]:
        return self.interval.slacks(_dot(self.normal, x))

    def project(self, x: ArrayOrTensor) -> ArrayOrTensor:
        height = _dot(self.normal, x)
        return self._move(x, self.interval.project(height) - height)

    def _scalar_prox(self, height: ArrayOrTensor, alpha: ArrayOrTensor) -> Prox:
        return self.interval._prox(height, alpha)


class Ball(Constraint):
    """The set `‖x - center‖ <= radius`, with the barrier `-log(radius² - ‖x - center‖²)`."""

    def __init__(self, center: ArrayOrTensor = 0.0, radius: float = 1.0) -> None:
        self.center, self.radius = _as_float(center), check_positive(radius, "radius")

    def slacks(self, x: ArrayOrTensor) -> list[ArrayOrTensor]:
        return [self.radius**2 - _dot(x - self.center, x - self.center)]

    def project(self, x: ArrayOrTensor) -> ArrayOrTensor:
        offset = _as_float(x) - self.center
        return self.center + offset / (_dot(offset, offset) ** 0.5 / self.radius).clip(min=1)

    def _prox(self, x: ArrayOrTensor, alpha: ArrayOrTensor) -> Prox:
        # Along the ray through `x` the barrier is that of the interval [-radius, radius].
        offset, width = x - self.center, 2 * self.radius
        distance = _dot(offset, offset) ** 0.5
        near = _clearance(self.radius - distance, width, alpha)
        slack = near * (width - near)
        ratio = slack / (slack + 2 * alpha)
        radial = 1 / (1 + alpha / near / near + alpha / (width - near) ** 2)

        def jacobian(vector: ArrayOrTensor) -> ArrayOrTensor:
            unit = offset / (distance + (distance == 0))
            return ratio * vector + (radial - ratio) * _dot(unit, vector) * unit

        return Prox(
            self.center + ratio * offset,
            jacobian,
            lambda: -2 * radial / (slack + 2 * alpha) * offset,
        )
