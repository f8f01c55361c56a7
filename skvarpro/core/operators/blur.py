"""Convolution on a periodic grid, and the margin that gives it open borders."""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from skvarpro._checks import check_real_array
from skvarpro._typing import Array

BOUNDARIES = ("open", "periodic")


def normalized_kernel(kernel: Any, ndim: int = 2) -> Array:
    """Return a user's kernel, scaled to sum to 1."""
    kernel = check_real_array(kernel, "kernel")
    if kernel.ndim != ndim:
        raise ValueError(f"kernel must have {ndim} axes, got shape {kernel.shape}.")
    if abs(kernel.sum()) <= 1e-6 * np.abs(kernel).sum():
        raise ValueError(f"kernel must not sum to zero, got a sum of {kernel.sum():.3g}.")
    return kernel / kernel.sum()


def centered_kernel(kernel: Array, center: Any = None) -> Array:
    """Return the smallest kernel of odd sides that blurs alike and is centred in its middle."""
    index = np.array(kernel.shape) // 2 if center is None else np.asarray(center)
    is_index = index.shape == (kernel.ndim,) and index.dtype.kind in "iu"
    if not (is_index and (index >= 0).all() and (index < kernel.shape).all()):
        raise ValueError(
            f"kernel_center must be an index into a kernel of shape {kernel.shape}, got {center!r}."
        )
    offsets = np.argwhere(kernel) - index.astype(np.intp)
    radii = np.abs(offsets).max(axis=0)
    centered = np.zeros(2 * radii + 1)
    centered[tuple((offsets + radii).T)] = kernel[kernel != 0]
    return centered


def check_kernel_fits(kernel: Array, shape: tuple[int, ...]) -> None:
    """Refuse a kernel that is larger than the image."""
    if any(np.greater(kernel.shape, shape)):
        raise ValueError(
            f"kernel must not be larger than the image, got shapes {kernel.shape} and {shape}."
        )


def transfer(kernel: Array, shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
    """Return the blur's eigenvalues on a periodic grid, laid out as by `rfftn`."""
    impulse = np.zeros(shape, dtype)
    places = [(np.arange(k) - k // 2) % n for k, n in zip(kernel.shape, shape, strict=True)]
    np.add.at(impulse, np.ix_(*places), kernel.astype(dtype))
    return fft.rfftn(impulse)


def roughness(shape: tuple[int, ...]) -> Array:
    """Return the eigenvalues of `DᵀD` for periodic differences, laid out as by `rfftn`."""
    frequencies = [*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1])]
    return np.asarray(sum(4 * np.sin(np.pi * f) ** 2 for f in np.ix_(*frequencies)))


def convolve(images: Array, eigenvalues: Array) -> Array:
    """Apply a periodic filter to the last axes."""
    axes = range(-eigenvalues.ndim, 0)
    return fft.irfftn(fft.rfftn(images, axes=axes) * eigenvalues, images.shape[axes[0] :], axes)


class Frame(NamedTuple):
    """An image in the middle of a periodic grid, whose margin stands for the unseen scene."""

    shape: tuple[int, ...]
    grid: tuple[int, ...]

    @classmethod
    def around(cls, shape: tuple[int, ...], kernel: Array, multiple: int = 1) -> "Frame":
        """Leave room for the kernel on a grid that is quick to transform."""
        least = np.add(shape, kernel.shape) - 1
        grid = (multiple * fft.next_fast_len(-(-int(n) // multiple), real=True) for n in least)
        return cls(shape, tuple(grid))

    @property
    def window(self) -> tuple[Any, ...]:
        """The index of the image in the grid."""
        pairs = zip(self.shape, self.grid, strict=True)
        return (..., *(slice((g - n) // 2, (g - n) // 2 + n) for n, g in pairs))

    def known(self) -> Array:
        """Return where the grid is observed."""
        known = np.zeros(self.grid, dtype=bool)
        known[self.window] = True
        return known

    def embed(self, images: Array) -> Array:
        """Return images on the grid, with a margin that fades from each edge to the opposite."""
        for axis in range(-len(self.shape), 0):
            if width := self.grid[axis] - self.shape[axis]:
                ends = images.take(-1, axis), images.take(0, axis)
                margin = np.linspace(*ends, width + 2, axis=axis, dtype=images.dtype)
                _, after, before, _ = np.split(margin, [1, width + 1 - width // 2, -1], axis)
                images = np.concatenate([before, images, after], axis)
        return images


class Identity:
    """What is observed of a scene when there is no blur."""

    #: The index of the observed image in the scene.
    window: tuple[Any, ...] = (...,)

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.scene_shape = shape

    def apply(self, scene: Array) -> Array:
        return scene

    def adjoint(self, image: Array) -> Array:
        return image


class Blur(Identity):
    """A blur. With open borders, the scene is larger than the image by the kernel's reach."""

    def __init__(self, shape: tuple[int, ...], kernel: Array, is_open: bool) -> None:
        self.radii = [side // 2 * is_open for side in kernel.shape]
        super().__init__(tuple(n + 2 * r for n, r in zip(shape, self.radii, strict=True)))
        self.window = Frame(shape, self.scene_shape).window
        self.grid = Frame.around(shape, kernel).grid if is_open else shape
        #: The index of the scene in the periodic grid.
        self.scene: tuple[Any, ...] = (..., *map(slice, self.scene_shape))
        self.eigenvalues = transfer(kernel, self.grid)

    def on_grid(self, values: Array, index: tuple[Any, ...]) -> Array:
        """Return the scene or the image on the grid, with zeros around."""
        padded = np.zeros((len(values), *self.grid))
        padded[index] = values
        return padded

    def apply(self, scene: Array) -> Array:
        return convolve(self.on_grid(scene, self.scene), self.eigenvalues)[self.window]

    def adjoint(self, image: Array) -> Array:
        return convolve(self.on_grid(image, self.window), self.eigenvalues.conj())[self.scene]
