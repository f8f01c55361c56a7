"""Image files, read upright and written with their bit depth and metadata."""

from pathlib import Path

import numpy as np
import pyvips

from skvarpro._typing import Array

MAX_PIXELS = 128 * 10**6
_INTENSITIES = ("b-w", "grey16", "srgb", "rgb", "rgb16", "scrgb", "multiband")
# For each suffix: the pixel types that it holds, whether it holds alpha, and how it is saved.
_JPEG = (("uchar",), False, {"Q": 95})
_TIFF = (("uchar", "ushort", "float"), True, {"compression": "deflate"})
_FORMATS: dict[str, tuple[tuple[str, ...], bool, dict]] = {
    ".png": (("uchar", "ushort"), True, {}),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": (("uchar",), True, {"lossless": True}),
}
SUFFIXES = tuple(_FORMATS)


class ImageFile:
    """A grey or RGB image, with or without alpha, turned as its EXIF orientation says."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            source = pyvips.Source.new_from_file(str(path))
            image = pyvips.Image.new_from_source(source, "", fail_on="error")
            self._check_header(image)
            self.image = image.autorot()
            self.pixels: Array = self.image.numpy().reshape(self.image.height, self.image.width, -1)
        except pyvips.Error as error:
            reason = (error.detail or error.message).strip().splitlines()[0]
            raise ValueError(f"{path} is not a readable image: {reason}") from error

    def _check_header(self, image: pyvips.Image) -> None:
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(
                f"{self.path} must have at most {MAX_PIXELS // 10**6} million pixels, "
                f"got {image.width} × {image.height}."
            )
        if image.interpretation not in _INTENSITIES or image.bands > 4:
            kind = f"{image.bands} {image.interpretation} channels"
            raise ValueError(f"{self.path} must be grey or RGB, got {kind}.")
        if image.get_n_pages() > 1:
            raise ValueError(f"{self.path} must hold one image, got {image.get_n_pages()}.")

    def rgb8(self) -> Array:
        """Return the pixels as 8-bit RGB."""
        return self.image.colourspace("srgb")[:3].numpy()

    def check_writable_as(self, path: Path) -> None:
        """Refuse a format that would lose bits or transparency."""
        suitable = [
            suffix
            for suffix, (kinds, has_alpha, _) in _FORMATS.items()
            if self.image.format in kinds and (has_alpha or self.image.bands % 2)
        ]
        if path.suffix.lower() not in suitable:
            raise ValueError(
                f"{path} must end in one of {suitable}, to hold the {self.image.bands} "
                f"{self.pixels.dtype} channels of {self.path}."
            )

    def write_like(self, path: Path, pixels: Array) -> None:
        """Write other pixels, in the units of these, with this file's type and metadata."""
        if self.pixels.dtype.kind == "u":
            pixels = pixels.round().clip(0, np.iinfo(self.pixels.dtype).max)
        content = pyvips.Image.new_from_array(pixels.astype(self.pixels.dtype))
        suffix = path.suffix.lower()
        image = self.image.insert(content, 0, 0)
        path.write_bytes(image.write_to_buffer(suffix, **_FORMATS[suffix][2]))
