"""The noise in an image, and the strength of total variation that suits it."""

from typing import Any

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.noise import haar_band, noise_deviation
from skvarpro.imaging.conventions import read_picture

_LEAST_NOISE = 2e-3
_LEAST_INPAINTING = 1e-4


def estimate_noise(
    image: Any, *, channel_axis: Any = "auto", data_range: float | None = None
) -> float:
    """Return the standard deviation of white noise in an image or volume, in scaled units.

    It is read from the finest diagonal Haar coefficients in the flattest fifth of the image, with
    NaN left out. Texture that covers the whole image raises it, and JPEG compression lowers it.

    Examples
    --------
    >>> noisy = 0.1 * np.random.default_rng(0).standard_normal((200, 200))
    >>> round(estimate_noise(noisy), 2)
    0.1
    """
    picture = read_picture(image, "image", channel_axis, data_range, ndims=(2, 3), allow_nan=True)
    return noise_deviation(picture.planes)


def automatic_alpha(
    y: Array, kernel: Array | None, is_l1: bool, scales: tuple[float, ...]
) -> float:
    """Return the strength for values that span 1. The constants were fitted to photographs."""
    size = (2 * len(y) / sum(scale**2 for scale in scales)) ** 0.5
    # The share of the variance of white noise that the blur keeps.
    kept = 1.0 if kernel is None else float((kernel**2).sum())
    if is_l1:
        return 0.7 * size * kept**0.7
    noise, coarse = noise_deviation(y), haar_band(y, (1,) * (y.ndim - 1))
    if (
        kernel is not None
    ):  # JPEG leaves little noise in the finest band, and blur little signal in the next
        noise = max(noise, noise_deviation(coarse) / 2, _LEAST_NOISE)
    squares = np.concatenate([np.diff(coarse, axis=axis).ravel() ** 2 for axis in range(1, y.ndim)])
    squares = squares[np.isfinite(squares)]
    contrast = max(squares.mean() - 2 * noise**2, 0) / 2 ** (y.ndim - 1) if squares.size else 0.0
    alpha = size * kept**0.3 * noise**2 / (0.6 * noise + 1.3 * float(contrast) ** 0.5 + 1e-30)
    share = np.count_nonzero(np.isfinite(y)) / y.size
    return alpha if share == 1 else max(share * alpha, _LEAST_INPAINTING)
