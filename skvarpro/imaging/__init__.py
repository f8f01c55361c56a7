"""Image restoration. Importing this does not import torch."""

from skvarpro.core.operators.kernels import (
    disc_kernel,
    gaussian_kernel,
    motion_kernel,
    shake_kernel,
)
from skvarpro.imaging.deblur import IRestNetDeblur
from skvarpro.imaging.noise import estimate_noise
from skvarpro.imaging.simulation import simulate_blur
from skvarpro.imaging.total_variation import TVRestoration, tv_restore

__all__ = [
    "IRestNetDeblur",
    "TVRestoration",
    "disc_kernel",
    "estimate_noise",
    "gaussian_kernel",
    "motion_kernel",
    "shake_kernel",
    "simulate_blur",
    "tv_restore",
]
