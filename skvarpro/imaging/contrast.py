"""The range of values in which the networks see an image."""

from typing import NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.noise import MEANS, haar_band, noise_deviation

# An image with a narrower range than this is stretched, like any not in [0, 1], to the second.
_LEAST_SPAN, _STRETCHED_SPAN = 0.25, 0.7


def is_in_unit_range(planes: Array) -> bool:
    """Return whether an image lies in [0, 1] but for its noise."""
    if planes.min() >= 0 and planes.max() <= 1:
        return True
    means = haar_band(haar_band(planes, MEANS), MEANS) / 4
    slack = min(1e-3 + 1.5 * noise_deviation(planes), 0.25)  # six deviations of a mean of 16 pixels
    return bool(-slack <= means.min() and means.max() <= 1 + slack and planes.max() < 2)


class Contrast(NamedTuple):
    """The map `(planes - offset) / scale`, and the bounds after it, if there are any."""

    offset: Array
    scale: float
    is_bounded: bool

    @classmethod
    def of(cls, planes: Array) -> "Contrast":
        """Leave an ordinary photograph alone, and make anything else look like one."""
        low, high = planes.min(axis=(1, 2), keepdims=True), planes.max(axis=(1, 2), keepdims=True)
        span, is_bounded = float((high - low).max()), is_in_unit_range(planes)
        if is_bounded and span >= _LEAST_SPAN:
            return cls(np.zeros_like(low), 1.0, True)
        rounding = 16 * np.finfo(planes.dtype).eps * float(max(-low.min(), high.max()))
        scale = float(max(span, rounding, 1e-30)) / _STRETCHED_SPAN
        return cls((low + high - scale) / 2, scale, is_bounded)

    def apply(self, planes: Array) -> Array:
        """Return the float32 planes that a network takes."""
        result = np.empty(planes.shape, np.float32)
        for plane, offset, out in zip(planes, self.offset, result, strict=True):
            np.divide(plane - offset, self.scale, out=out)
        return result

    def box(self, widest: tuple[float, float]) -> Array:
        """Return the lower and the upper bound of each channel, within `widest`."""
        bounds = np.reshape((0, 1) if self.is_bounded else (-np.inf, np.inf), (2, 1))
        return ((bounds - self.offset.ravel()) / self.scale).clip(*widest)

    def undo(self, planes: Array) -> Array:
        """Return a network's answer on the original scale, overwriting it."""
        planes = planes.astype(self.offset.dtype, copy=False)
        planes *= self.scale
        planes += self.offset
        return planes.clip(0, 1, out=planes) if self.is_bounded else planes
