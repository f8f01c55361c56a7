"""The finest Haar coefficients of an image, and the noise that they show."""

import numpy as np

from skvarpro._typing import Array, ArrayOrTensor

MEANS, DIAGONAL = (1, 1), (-1, -1)
_RUN = 16
# The median of a mean of `_RUN` squared standard normal variables.
_MEDIAN_SQUARE = 0.9587
_FLAT_SHARE = 0.2


def haar_band(images: ArrayOrTensor, signs: tuple[int, ...]) -> ArrayOrTensor:
    """Return the sums (1) or differences (-1) of pairs along each of the last axes.

    White noise keeps its variance in every band, and the bands are independent. An axis of length
    1 is left alone. This takes arrays and tensors alike.
    """
    for axis, sign in enumerate(reversed(signs)):
        if (length := images.shape[-1 - axis]) > 1:
            rest = (slice(None),) * axis
            even, odd = (images[(..., slice(i, length - 1 + i, 2), *rest)] for i in (0, 1))
            images = (even + odd if sign > 0 else even - odd) * 0.5**0.5
    return images


def noise_deviation(planes: Array) -> float:
    """Return the deviation of white noise in channels of pixels, some of which may be NaN.

    Texture would pass for noise, so the diagonal band is read only where other bands are quiet.
    """
    ndim = planes.ndim - 1
    noise = haar_band(planes, (-1,) * ndim).ravel() ** 2
    is_known = np.isfinite(noise)
    if planes[0].size == 1 or not is_known.any():
        return 0.0
    noise, run = noise[is_known], min(_RUN, int(is_known.sum()))

    def run_means(squares: Array) -> Array:
        return squares[: squares.size // run * run].reshape(-1, run).mean(axis=1)

    noise = run_means(noise)
    if min(planes.shape[1:]) > 1:
        edges = (haar_band(planes, tuple(signs)).ravel() ** 2 for signs in 1 - 2 * np.eye(ndim))
        texture = run_means(sum(edges)[is_known])  # type: ignore[index]
        # Areas that are black or burnt out hold no noise.
        noise, texture = noise[texture > 0], texture[texture > 0]
        noise = noise[np.argsort(texture)[: max(_RUN, int(_FLAT_SHARE * noise.size))]]
    return float(np.median(noise) / _MEDIAN_SQUARE) ** 0.5 if noise.size else 0.0
