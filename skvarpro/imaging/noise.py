"""The noise in an image, and the strength of total variation that suits it."""

from typing import Any

from skvarpro._typing import Array
from skvarpro.core.noise import haar_deviation
from skvarpro.imaging.conventions import read_picture


def estimate_noise(
    image: Any, *, channel_axis: Any = "auto", data_range: float | None = None
) -> float:
    """Return the standard deviation of white noise in an image or volume, in scaled units.

    It is the median magnitude of the finest diagonal Haar coefficients over 0.6745, with NaN left
    out. Fine texture raises it, and JPEG compression, which removes fine noise, lowers it.

    Examples
    --------
    >>> noisy = 0.1 * np.random.default_rng(0).standard_normal((200, 200))
    >>> round(estimate_noise(noisy), 2)
    0.1
    """
    picture = read_picture(image, "image", channel_axis, data_range, ndims=(2, 3), allow_nan=True)
    return haar_deviation(picture.planes)


def automatic_alpha(
    y: Array, kernel: Array | None, is_l1: bool, scales: tuple[float, ...]
) -> float:
    return 0.1
