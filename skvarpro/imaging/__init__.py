"""Image restoration. Importing this does not import torch."""

from skvarpro.core.operators.kernels import (
    disc_kernel,
    gaussian_kernel,
    motion_kernel,
    shake_kernel,
)
from skvarpro.imaging.deblur import IRestNetDeblur
from skvarpro.imaging.simulation import simulate_blur

__all__ = [
    "IRestNetDeblur",
    "disc_kernel",
    "gaussian_kernel",
    "motion_kernel",
    "shake_kernel",
    "simulate_blur",
]
