"""Blur kernels. Each has odd sides, sums to 1 and has its centre of mass in the middle."""

from math import ceil
from typing import Any

import numpy as np

from skvarpro._checks import check_count, check_number, check_positive, check_real_array
from skvarpro._typing import Array
from skvarpro.core.operators.blur import centered_kernel

_MAX_EXTENT = 1000
_SUBPIXELS = 8


def _check_extent(value: Any, name: str) -> float:
    return check_number(check_positive(value, name), name, _MAX_EXTENT)


def _direction(angle: Any) -> complex:
    """Return a unit step as `column + 1j * row`; rows run downwards."""
    return np.exp(-1j * np.radians(check_real_array(angle, "angle").item()))


def _plane(radius: int, subpixels: int = 1) -> Array:
    line = (np.arange((2 * radius + 1) * subpixels) + 0.5) / subpixels - radius - 0.5
    return line + 1j * line[:, None]


def gaussian_kernel(sigma: float | tuple[float, float], *, angle: float = 0.0) -> Array:
    """Return a sampled Gaussian, cut at four standard deviations.

    Parameters
    ----------
    sigma : float or pair of floats
        The standard deviation in pixels, or those along and across `angle`.
    angle : float, default=0
        Degrees anticlockwise from the horizontal.

    Examples
    --------
    >>> gaussian_kernel(1.6).shape
    (15, 15)
    """
    pair = sigma if isinstance(sigma, (tuple, list)) and len(sigma) == 2 else (sigma, sigma)
    along, across = (_check_extent(value, "sigma") for value in pair)
    points = _plane(ceil(4 * max(along, across))) / _direction(angle)
    kernel = np.exp(-0.5 * ((points.real / along) ** 2 + (points.imag / across) ** 2))
    return kernel / kernel.sum()


def disc_kernel(radius: float) -> Array:
    """Return the blur of a lens that is out of focus: a disc of this radius in pixels.

    Examples
    --------
    >>> disc_kernel(3).shape
    (7, 7)
    """
    radius = max(_check_extent(radius, "radius"), 0.5)
    side = 2 * ceil(radius) + 1
    inside = np.abs(_plane(side // 2, _SUBPIXELS)) <= radius
    kernel = inside.reshape(side, _SUBPIXELS, side, _SUBPIXELS).sum(axis=(1, 3))
    return centered_kernel(kernel / kernel.sum())


def _trace(points: Array) -> Array:
    """Spread each point of a path over its four nearest pixels."""
    points = np.round(points - points.mean(), 9)
    radius = ceil(max(np.abs(points.real).max(), np.abs(points.imag).max()))
    pixels = np.arange(-radius, radius + 1)[:, None]
    rows, columns = (
        np.maximum(1 - np.abs(pixels - part), 0) for part in (points.imag, points.real)
    )
    return centered_kernel(rows @ columns.T / points.size)


def motion_kernel(length: float, angle: float = 0.0) -> Array:
    """Return the blur of a steady, straight motion.

    Parameters
    ----------
    length : float
        The distance moved, in pixels.
    angle : float, default=0
        Degrees anticlockwise from the horizontal.

    Examples
    --------
    >>> motion_kernel(8, angle=90).shape
    (9, 1)
    """
    length = _check_extent(length, "length")
    count = _SUBPIXELS * ceil(length)
    return _trace(length * _direction(angle) * (np.arange(count) + 0.5) / count)


def shake_kernel(size: int, random_state: Any = None) -> Array:
    """Return the blur of a random, smooth camera shake that fits in `size` × `size` pixels.

    Examples
    --------
    >>> max(shake_kernel(15, random_state=0).shape)
    15
    """
    radius = (int(_check_extent(check_count(size, "size"), "size")) - 1) // 2
    rng = np.random.default_rng(random_state)
    jolts = rng.standard_normal((rng.integers(3, 14), 2)) @ [1, 1j]
    velocities = jolts + rng.uniform() * (jolts.cumsum() - jolts)
    times = np.linspace(0, jolts.size - 1, 16 * radius + 16)
    points = np.interp(times, np.arange(jolts.size), velocities).cumsum()
    points -= points.mean()
    return _trace(points * radius / np.abs(points.view(float)).max())
