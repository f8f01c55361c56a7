"""Minimising a smooth convex function over a set: from inside it, or by projection."""

import warnings
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skvarpro._checks import check_count, check_number, check_positive, check_real_array
from skvarpro._typing import Array
from skvarpro.proximal.barriers import Constraint

Gradient = Callable[[Array], Array]
_MAX_INNER_STEPS = 200


class Minimum(NamedTuple):
    """The last iterate, with its projected gradient relative to that of the start."""

    x: Array
    residual: float
    n_iter: int


class _Iterate(NamedTuple):
    x: Array
    slope: Array
    step: float


def _inner(left: Array, right: Array) -> float:
    return float(np.vdot(left, right))


def _forward_backward(
    gradient: Gradient, start: _Iterate, backward: Callable[[Array, float], Array], adapts: bool
) -> _Iterate:
    """Take one step. If it `adapts`, try a longer one, and halve it until it surely descends."""
    step = start.step * 1.25 if adapts else start.step
    while True:
        x = backward(start.x - step * start.slope, step)
        slope, move = gradient(x), x - start.x
        if not adapts or step * _inner(slope - start.slope, move) <= 0.9 * _inner(move, move):
            return _Iterate(x, slope, step if move.any() else start.step)
        if not (step := step / 2):
            raise ValueError("gradient must be finite on the feasible set.")


def _start(gradient: Gradient, x0: Array, constraint: Constraint, step: float | None) -> _Iterate:
    dtype = np.float32 if np.asarray(x0).dtype == np.float32 else np.float64
    x = constraint.project(check_real_array(x0, "x0")).astype(dtype)
    slope = gradient(x)
    if check_real_array(slope, "gradient(x0)").shape != x.shape:
        raise ValueError(f"gradient(x0) must have shape {x.shape}, got {np.shape(slope)}.")
    if step is None:  # the inverse of the curvature along the gradient
        move = constraint.project(x - 1e-3 * (abs(x).max() or 1) * np.sign(slope)) - x
        bend = _inner(gradient(x + move) - slope, move)
        step = _inner(move, move) / bend if bend > 0 else 1.0
    return _Iterate(x, slope, check_positive(step, "step"))


def _converge(
    start: _Iterate, iterates: Iterator[_Iterate], constraint: Constraint, tol: float, max_iter: int
) -> Minimum:
    def stationarity(point: _Iterate) -> float:
        return float(
            np.linalg.norm(point.x - constraint.project(point.x - start.step * point.slope))
        )

    tol, max_iter = check_number(tol, "tol"), check_count(max_iter, "max_iter")
    point, first, residual, n_iter = start, stationarity(start), 1.0, 0
    rounding = 4 * np.finfo(start.x.dtype).eps
    while residual * first > max(tol * first, rounding * np.linalg.norm(point.x)):
        if n_iter == max_iter:
            message = f"The residual is {residual:.1e}, above tol={tol:g}, after {max_iter=} steps."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
            break
        point, n_iter = next(iterates), n_iter + 1
        residual = stationarity(point) / first
        if not np.isfinite(residual):
            raise ValueError(f"step must be small enough to converge, got {point.step}.")
    return Minimum(point.x, residual if first else 0.0, n_iter)


def projected_gradient(
    gradient: Gradient,
    x0: Array,
    constraint: Constraint,
    *,
    step: float | None = None,
    accelerated: bool = True,
    tol: float = 1e-6,
    max_iter: int = 10_000,
) -> Minimum:
    """Minimise a smooth convex `F` over a set by `x ← project(x - step ∇F(x))`.

    Parameters
    ----------
    gradient : callable
        Returns `∇F(x)`.
    x0 : array-like
        The start, which is projected on the set.
    constraint : Constraint
        The set.
    step : float, default=None
        A fixed step, at most the inverse of the Lipschitz constant of `∇F`. By default it adapts.
    accelerated : bool, default=True
        Whether to add Nesterov's momentum, with restarts. `F` is then evaluated outside the set.
    tol : float, default=1e-6
        Stop when the projected gradient has shrunk by this factor, or to rounding.
    max_iter : int, default=10000
        Stop, and warn, after this many steps.
    """

    def iterates(point: _Iterate) -> Iterator[_Iterate]:
        ahead, age = point, 0
        while True:
            new = _forward_backward(
                gradient, ahead, lambda x, _: constraint.project(x), step is None
            )
            yield new
            move = new.x - point.x
            age = age + 1 if accelerated and _inner(new.x - ahead.x, move) > 0 else 0
            point = ahead = new
            if age:
                x = new.x + age / (age + 3) * move
                ahead = _Iterate(x, gradient(x), new.step)

    start = _start(gradient, x0, constraint, step)
    return _converge(start, iterates(start), constraint, tol, max_iter)


def interior_point(
    gradient: Gradient,
    x0: Array,
    constraint: Constraint,
    *,
    step: float | None = None,
    mu: Callable[[int], float] | None = None,
    exact: bool = False,
    tol: float = 1e-6,
    max_iter: int = 10_000,
) -> Minimum:
    """Minimise a smooth convex `F` over a set by `x ← prox_{γμB}(x - γ ∇F(x))`, with `μ → 0`.

    This is the forward-backward proximal interior-point method of Bertocchi et al. (2020). For a
    data term and a regulariser, `∇F(x) = Hᵀ∇f(Hx, y) + λ∇R(x)`. `F` is evaluated only in the set.

    Parameters
    ----------
    gradient, x0, constraint, tol, max_iter
        As for `projected_gradient`.
    step : float, default=None
        A fixed `γ`, below 2 over the Lipschitz constant of `∇F` unless `exact`. By default it
        adapts; with `exact`, it is a hundred times a safe gradient step.
    mu : callable, default=None
        Returns the barrier weight for step `k = 0, 1, …`. By default it falls by a tenth each step.
    exact : bool, default=False
        Whether to take the steps `x ← prox_{γ(F + μB)}(x)` of Kaplan and Tichatschke (1998). They
        have no closed form, and are solved by forward-backward steps.

    Examples
    --------
    >>> from skvarpro.proximal import Box
    >>> target = np.array([-1.0, 0.25, 2.0])
    >>> interior_point(lambda x: x - target, np.full(3, 0.5), Box(0, 1)).x.round(4)
    array([0.  , 0.25, 1.  ])
    """
    start = _start(gradient, x0, constraint, step)
    gamma = 100 * start.step if step is None else start.step
    first_weight = 0.01 * start.step * float(np.mean(start.slope**2))
    tiny = float(np.finfo(start.x.dtype).tiny) ** 0.5

    def advance(point: _Iterate, weight: float) -> _Iterate:
        def backward(x: Array, length: float) -> Array:
            # The exact step adds ‖x - point‖² / 2γ, which only shifts and rescales the prox.
            pull = length / gamma if exact else 0.0
            alpha = max(length * weight / (1 + pull), tiny)
            return constraint.prox((x + pull * point.x) / (1 + pull), alpha)

        new = _forward_backward(gradient, point, backward, exact or step is None)
        for _ in range(_MAX_INNER_STEPS if exact else 0):
            old, new = new, _forward_backward(gradient, new, backward, True)
            if np.linalg.norm(new.x - old.x) * gamma <= 1e-3 * new.step * np.linalg.norm(
                new.x - point.x
            ):
                break
        return new

    def iterates(point: _Iterate) -> Iterator[_Iterate]:
        for k in count():
            point = advance(point, check_number(mu(k), "mu(k)") if mu else first_weight * 0.9**k)
            yield point

    return _converge(start, iterates(start), constraint, tol, max_iter)
