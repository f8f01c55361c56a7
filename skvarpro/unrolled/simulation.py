"""Random crops, blurs and noise, from which the networks learn."""

from io import BytesIO

import numpy as np
from numpy.random import Generator
from PIL import Image

from skvarpro._typing import Array
from skvarpro.core.operators.blur import centered_kernel, convolve, transfer
from skvarpro.core.operators.kernels import (
    disc_kernel,
    gaussian_kernel,
    motion_kernel,
    shake_kernel,
)

_MAX_KERNEL_SIDE = 65


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.uniform()


def random_crop(rng: Generator, photo: Array, side: int) -> Array:
    """Return a grey or RGB piece of an 8-bit RGB photograph, channels first, in [0, 1]."""
    zoom = _log_uniform(rng, 0.6, 2.2) if rng.uniform() < 0.3 else 1
    extent = min(round(side * zoom), *photo.shape[:2])
    top, left = (rng.integers(length - extent + 1) for length in photo.shape[:2])
    piece = Image.fromarray(photo[top : top + extent, left : left + extent])
    piece = piece.resize((side, side), Image.Resampling.LANCZOS)
    if rng.uniform() < 0.12:
        piece = piece.convert("L")
    pixels = np.atleast_3d(np.asarray(piece))[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
    crop = pixels.transpose(2, *rng.permutation(2)).astype(np.float32, order="C") / 255
    if rng.uniform() < 0.15:
        crop = rng.permutation(crop)
    if rng.uniform() < 0.35:
        gain = _log_uniform(rng, 0.55, 1.35)
        crop = (gain * crop + rng.uniform() * (1 - gain)).clip(0, 1)
    return crop


def brighten_highlights(rng: Generator, crop: Array) -> Array:
    """Return a scene whose brightest parts are beyond white, as lamps and the sky are."""
    knee = float(np.quantile(crop[:, ::4, ::4], 1 - _log_uniform(rng, 0.003, 0.3))) + 1e-3
    scene = crop / max(knee, 0.5)
    return (scene + _log_uniform(rng, 0.5, 10) * (scene - 1).clip(min=0)).clip(max=4)


def random_kernel(rng: Generator, image_side: int) -> Array:
    """Return a Gaussian, box, disc, straight or shaken blur, from 3 to 65 pixels wide."""
    largest = min(_MAX_KERNEL_SIDE, image_side // 2 + 1)
    size = (
        rng.uniform(3, min(31, largest)) if rng.uniform() < 0.75 else _log_uniform(rng, 3, largest)
    )
    kind = rng.choice(5, p=[0.36, 0.1, 0.1, 0.08, 0.36])
    if kind == 0:
        across = size / 8 * (1 if rng.uniform() < 0.7 else rng.uniform(0.3, 1))
        return gaussian_kernel((size / 8, across), angle=rng.uniform(0, 180))
    if kind == 1:
        height = max(2, round(size / 2))
        box = np.ones((height, height if rng.uniform() < 0.7 else rng.integers(1, height + 1)))
        return centered_kernel((box if rng.uniform() < 0.5 else box.T) / box.size)
    if kind == 2:
        return disc_kernel((size - 1) / rng.uniform(2, 4))
    if kind == 3:
        angle = rng.uniform(0, 180) if rng.uniform() < 0.7 else 90 * int(rng.integers(2))
        return motion_kernel(size - 1, angle)
    # A lens softens the path of a shake, and a measured kernel is uneven.
    kernel = shake_kernel(round(size), rng)
    if size + 2 <= largest:
        kernel, spread = np.pad(kernel, 1), rng.uniform(0, 0.15)
        for axis in (0, 1):
            kernel += spread * (np.roll(kernel, 1, axis) + np.roll(kernel, -1, axis) - 2 * kernel)
    kernel *= rng.uniform(rng.uniform(0.3, 1), 1, kernel.shape)
    return kernel / kernel.sum()


def _through_jpeg(rng: Generator, image: Array) -> Array:
    shift = rng.integers(16, size=2)
    pixels = np.roll(image * 255, shift, (1, 2)).round().astype(np.uint8).transpose(1, 2, 0)
    file, quality = BytesIO(), round(101 - _log_uniform(rng, 3, 50))
    options = {"quality": quality, "subsampling": int(rng.choice([0, 1, 2, 2]))}
    Image.fromarray(pixels.squeeze()).save(file, "JPEG", **options)
    pixels = np.atleast_3d(np.asarray(Image.open(file))).transpose(2, 0, 1)
    return np.roll(pixels, -shift, (1, 2)).astype(np.float32) / 255


def add_camera_noise(rng: Generator, image: Array) -> Array:
    """Add white noise or a camera's, from none to 0.12, and store some images as files do."""
    draw = rng.uniform()
    level = (
        0 if draw < 0.06 else _log_uniform(rng, *((0.006, 0.055) if draw < 0.7 else (1e-3, 0.12)))
    )
    noise = level * rng.standard_normal(image.shape, np.float32)
    if rng.uniform() < 0.62:
        return image + noise
    if rng.uniform() < 0.25:  # shot noise grows with the light
        noise *= np.sqrt(0.3 + 1.4 * image.clip(0))
    if rng.uniform() < 0.25:  # demosaicing correlates neighbours and channels
        noise += rng.uniform(0, 1.5) * noise.mean(axis=0)
        soften = gaussian_kernel(rng.uniform(0.35, 0.8))
        noise = convolve(noise, transfer(soften, image.shape[1:], np.float32))
    image = (image + noise).clip(0, 1)
    return _through_jpeg(rng, image) if rng.uniform() < 0.5 else (image * 255).round() / 255
