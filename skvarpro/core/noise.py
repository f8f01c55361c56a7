"""The noise estimate of Donoho and Johnstone (1994), for arrays and tensors alike."""

from skvarpro._typing import ArrayOrTensor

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
