"""Blurring an image on purpose."""

from typing import Any

import numpy as np

from skvarpro._checks import check_number, check_option
from skvarpro._typing import Array
from skvarpro.core.operators.blur import (
    BOUNDARIES,
    Frame,
    centered_kernel,
    check_kernel_fits,
    convolve,
    normalized_kernel,
    transfer,
)
from skvarpro.imaging.conventions import read_picture


def simulate_blur(
    image: Any,
    kernel: Any,
    noise_level: float = 0.0,
    *,
    boundary: str = "open",
    kernel_center: tuple[int, int] | None = None,
    channel_axis: Any = "auto",
    data_range: float | None = None,
    random_state: Any = None,
) -> Array:
    """Convolve an image with a kernel and add white Gaussian noise, without clipping.

    Parameters
    ----------
    image, kernel, kernel_center, channel_axis, data_range
        As for `IRestNetDeblur`, with one image.
    noise_level : float, default=0
        The standard deviation of the noise, in scaled units.
    boundary : {"open", "periodic"}, default="open"
        Whether the scene beyond the frame is the image's mirror image, or its repetition.
    random_state : int or Generator, default=None
        Seeds the noise.

    Examples
    --------
    >>> simulate_blur(np.eye(3), [[1, 1]], boundary="periodic").round(9) + 0
    array([[0.5, 0. , 0.5],
           [0.5, 0.5, 0. ],
           [0. , 0.5, 0.5]])
    """
    picture = read_picture(image, "image", channel_axis, data_range)
    kernel, noise_level = normalized_kernel(kernel), check_number(noise_level, "noise_level")
    check_kernel_fits(kernel, picture.shape)
    kernel, planes = centered_kernel(kernel, kernel_center), picture.planes
    is_open = check_option(boundary, "boundary", BOUNDARIES) == "open"
    frame = Frame.around(picture.shape, kernel) if is_open else Frame(picture.shape, picture.shape)
    margins = [
        (part.start, n - part.stop) for part, n in zip(frame.window[1:], frame.grid, strict=True)
    ]
    scene = np.pad(planes, [(0, 0), *margins], mode="symmetric")
    blurred = convolve(scene, transfer(kernel, frame.grid, planes.dtype))[frame.window]
    if noise_level:
        blurred += noise_level * np.random.default_rng(random_state).standard_normal(planes.shape)
    return picture.like(blurred)
