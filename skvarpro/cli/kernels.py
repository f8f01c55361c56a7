"""The `--kernel` option."""

from pathlib import Path
from typing import Any

import numpy as np

from skvarpro._checks import check_count
from skvarpro._typing import Array
from skvarpro.cli.files import ImageFile
from skvarpro.imaging import disc_kernel, gaussian_kernel, motion_kernel

HELP = "gaussian:SIGMA, disc:RADIUS, motion:LENGTH[,DEGREES], box:SIDE, or a .npy or image file"
_SHAPES: dict[str, Any] = {
    "gaussian": gaussian_kernel,
    "disc": disc_kernel,
    "motion": motion_kernel,
    "box": lambda side: np.ones((check_count(int(side) if side % 1 == 0 else side, "SIDE"),) * 2),
}


def parse_kernel(text: str) -> Array:
    """Return the kernel that the option describes."""
    shape, _, numbers = text.partition(":")
    try:
        if shape in _SHAPES:
            return _SHAPES[shape](*map(float, numbers.split(",")))
        if text.endswith(".npy"):
            return np.load(text)
        pixels = ImageFile(Path(text)).pixels
        return pixels[..., : 3 if pixels.shape[2] > 2 else 1].mean(axis=2)
    except (EOFError, MemoryError, OSError, TypeError, ValueError) as error:
        raise ValueError(f"--kernel must be {HELP}, got {text!r}: {error}") from error
