"""The noise estimate of Donoho and Johnstone (1994), for arrays and tensors alike."""

import numpy as np

from skvarpro._typing import Array, ArrayOrTensor

# The median magnitude of a standard normal variable.
MEDIAN_MAGNITUDE = 0.6745


def haar_band(images: ArrayOrTensor, ndim: int = 2, sign: int = -1) -> ArrayOrTensor:
    """Return the finest diagonal Haar coefficients over the last axes; with `sign=1`, the means.

    White noise keeps its variance in either band. An axis of length 1 is left alone.
    """
    for axis in range(ndim):
        if (length := images.shape[-1 - axis]) > 1:
            rest = (slice(None),) * axis
            even, odd = (images[(..., slice(i, length - 1 + i, 2), *rest)] for i in (0, 1))
            images = (even + sign * odd) * 0.5**0.5
    return images


def haar_deviation(planes: Array) -> float:
    """Return the noise's standard deviation from channels of pixels, some of which may be NaN."""
    details = np.abs(haar_band(planes, planes.ndim - 1)) if planes[0].size > 1 else 0 * planes
    details = details[np.isfinite(details)]
    return (
        float(np.median(details, overwrite_input=True)) / MEDIAN_MAGNITUDE if details.size else 0.0
    )
