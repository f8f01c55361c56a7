"""Images as users hold them, turned into scaled planes and back."""

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from skvarpro._checks import check_n_jobs, check_positive, refuse_dask
from skvarpro._typing import Array

_MAX_AUTO_CHANNELS = 4
# Pillow modes whose arrays do not hold intensities.
_INDIRECT_MODES = ("P", "PA", "CMYK", "HSV", "LAB", "YCbCr")


class Picture(NamedTuple):
    """An image or a volume, with what is needed to answer in the same form."""

    planes: Array  # a scaled copy, channels first; float32 if the input was, else float64
    alpha: Array | None
    channel_axis: int | None
    unit: float  # of the answer

    @property
    def shape(self) -> tuple[int, ...]:
        """The size in pixels."""
        return self.planes.shape[1:]

    def like(self, planes: Array) -> Array:
        """Return planes in the layout and on the scale of the input, with its alpha channel."""
        colors = len(planes)
        shape = [*self.shape]
        shape.insert(self.channel_axis or 0, colors + (self.alpha is not None))
        image = np.empty(shape, self.planes.dtype)
        channels = np.moveaxis(image, self.channel_axis or 0, 0)
        np.multiply(planes, self.unit, out=channels[:colors])
        if self.alpha is not None:
            channels[colors] = self.alpha
        return image[0] if self.channel_axis is None else image


def _as_array(image: Any, name: str) -> Array:
    if (mode := getattr(image, "mode", None)) in _INDIRECT_MODES:
        raise ValueError(f"{name} must be grey or RGB, got mode {mode!r}: call convert('RGB').")
    refuse_dask(image, name)
    array = np.asarray(image)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be an array of real numbers, got dtype {array.dtype}.")
    if not array.size:
        raise ValueError(f"{name} must not be empty, got shape {array.shape}.")
    return array


def _channel_axis(channel_axis: Any, shape: tuple[int, ...]) -> int | None:
    ndim = len(shape)
    if isinstance(channel_axis, str) and channel_axis == "auto":
        return ndim - 1 if ndim > 2 and shape[-1] <= _MAX_AUTO_CHANNELS else None
    if channel_axis is None:
        return None
    if isinstance(channel_axis, bool) or not (
        isinstance(channel_axis, Integral) and -ndim <= int(channel_axis) < ndim
    ):
        raise ValueError(
            f"channel_axis must be 'auto', None or an axis of shape {shape}, got {channel_axis!r}."
        )
    return int(channel_axis) % ndim


def _type_range(dtype: np.dtype, name: str) -> float:
    if dtype.kind in "bf":
        return 1.0
    if dtype.itemsize > 2:
        raise ValueError(
            f"{name} has dtype {dtype}, which does not say what white is: give data_range, or "
            "convert it to uint8, uint16 or float."
        )
    return float(np.iinfo(dtype).max)


def read_picture(
    image: Any,
    name: str,
    channel_axis: Any,
    data_range: float | None,
    *,
    ndims: tuple[int, ...] = (2,),
    allow_nan: bool = False,
) -> Picture:
    """Validate an image with one of `ndims` spatial axes. Masked pixels count as NaN."""
    array = _as_array(image, name)
    axis = _channel_axis(channel_axis, array.shape)
    if array.ndim - (axis is not None) not in ndims:
        raise ValueError(
            f"{name} must have {' or '.join(map(str, ndims))} axes besides channels, got shape "
            f"{array.shape} with channel_axis={channel_axis!r}."
        )
    is_float = array.dtype.kind == "f"
    scale = _type_range(array.dtype, name) if data_range is None else data_range
    scale = check_positive(scale, "data_range")
    dtype = np.float32 if is_float and array.itemsize <= 4 else np.float64

    def channels_first(values: Array) -> Array:
        return values[None] if axis is None else np.moveaxis(values, axis, 0)

    planes: Array = channels_first(array).astype(dtype, order="C")
    alpha = None
    if np.ma.is_masked(image):
        planes[channels_first(image.mask)] = np.nan
    if isinstance(channel_axis, str) and len(planes) in (2, 4):
        planes, alpha = planes[:-1], planes[-1] / (1 if is_float else scale)
    if scale != 1:
        planes /= scale
    if not allow_nan and not (np.isfinite(planes.min()) and np.isfinite(planes.max())):
        count = np.count_nonzero(~np.isfinite(planes))
        raise ValueError(f"{name} must be finite, got {count} NaN or infinite values.")
    return Picture(planes, alpha, axis, scale if is_float else 1.0)


def split_images(
    X: Any, name: str, channel_axis: Any, ndim: int = 2
) -> tuple[list[Any], Callable[[list[Array]], Any]]:
    """Return the images of one image, a stack or a list, and how to put answers in that form."""
    is_list = isinstance(X, (list, tuple)) and not (X and isinstance(X[0], (list, tuple)))
    if is_list or (isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1):
        if not len(X):
            raise ValueError(f"{name} must not be empty, got {X!r}.")
        if np.ndim(X[0]) > 1:
            return list(X), list
    shape = _as_array(X, name).shape
    if len(shape) - (_channel_axis(channel_axis, shape) is not None) == ndim + 1:
        return list(np.asanyarray(X)), np.stack
    return [X], lambda images: images[0]


def map_images(function: Callable[[Any], Any], images: list[Any], n_jobs: Any) -> Iterator[Any]:
    """Yield the answer for each image, from joblib's current backend or else from threads."""
    parallel = Parallel(check_n_jobs(n_jobs), prefer="threads", return_as="generator")
    return parallel(map(delayed(function), images))
