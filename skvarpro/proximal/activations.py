"""Activation functions, each with the convex function whose proximity operator it is.

They are from Combettes and Pesquet (2020). Vectors lie along the last axis.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from skvarpro._checks import check_number, check_positive
from skvarpro._typing import Array

_SQUASH = 8 / 27**0.5


class Activation(NamedTuple):
    """`apply(x)` minimises `potential(z) + ‖z - x‖² / 2`."""

    apply: Callable[[Array], Array]
    potential: Callable[[Array], Array]


def _total(values: Array, inside: Array) -> Array:
    return np.where(inside, values, np.inf).sum(axis=-1)


def _entropy(shares: Array) -> Array:
    return -special.entr(np.maximum(shares, 0))


def _sigmoid_potential(z: Array) -> Array:
    return _total(_entropy(0.5 + z) + _entropy(0.5 - z) - (z**2 + 0.25) / 2, abs(z) <= 0.5)


def _elliot_potential(z: Array) -> Array:
    return _total(-abs(z) - special.xlog1py(abs(z) < 1, -abs(z)) - z**2 / 2, abs(z) < 1)


def _softmax_potential(z: Array) -> Array:
    shares = z + 1 / z.shape[-1]
    on_simplex = (shares >= 0) & (abs(z.sum(axis=-1, keepdims=True)) <= 1e-9)
    return _total(_entropy(shares) - shares**2 / 2 + z / z.shape[-1], on_simplex)


def _squash(x: Array) -> Array:
    norm = np.linalg.norm(x, axis=-1, keepdims=True)
    return _SQUASH * norm / (1 + norm**2) * x


def _squash_potential(z: Array) -> Array:
    norm = np.linalg.norm(z, axis=-1, keepdims=True)
    root, rest = np.sqrt(norm), np.sqrt(np.maximum(_SQUASH - norm, 0))
    return _total(_SQUASH * np.arctan2(root, rest) - root * rest - norm**2 / 2, norm <= _SQUASH)


def prelu(slope: float) -> Activation:
    """Return the parametric rectifier with a slope in (0, 1] below zero."""
    slope = check_number(check_positive(slope, "slope"), "slope", 1)
    return Activation(
        lambda x: np.maximum(x, slope * x),
        lambda z: (1 / slope - 1) / 2 * (np.minimum(z, 0) ** 2).sum(axis=-1),
    )


#: The projection on the non-negative numbers.
relu = Activation(lambda x: np.maximum(x, 0), lambda z: _total(0 * z, z >= 0))
#: The logistic function, less 1/2.
sigmoid = Activation(lambda x: special.expit(x) - 0.5, _sigmoid_potential)
#: `x / (1 + |x|)`.
elliot = Activation(lambda x: x / (1 + abs(x)), _elliot_potential)
#: The softmax, less its value at zero.
softmax = Activation(lambda x: special.softmax(x, axis=-1) - 1 / x.shape[-1], _softmax_potential)
#: The squashing function of capsule networks, scaled to be nonexpansive.
squash = Activation(_squash, _squash_potential)
