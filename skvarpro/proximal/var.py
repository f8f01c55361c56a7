"""The variational problem that iRestNet unrolls, solved to convergence."""

import numpy as np

from skvarpro._checks import check_number, check_positive, check_real_array
from skvarpro._typing import Array
from skvarpro.core.operators.blur import (
    centered_kernel,
    check_kernel_fits,
    convolve,
    normalized_kernel,
    transfer,
)
from skvarpro.proximal.barriers import Box
from skvarpro.proximal.descent import projected_gradient
from skvarpro.proximal.smoothed_tv import SmoothedTV


def var_deblur(
    blurred: Array, kernel: Array, lam: float, delta: float = 0.01, *, tol: float = 1e-3
) -> Array:
    """Minimise `½‖Hx - y‖² + lam Σ √(‖∇x‖² / delta² + 1)` over `0 <= x <= 1`.

    This is the baseline that Bertocchi et al. (2020) call VAR. The blur `H` is periodic and acts
    on the last two axes, so channels come first. `tol` is that of `projected_gradient`.
    """
    dtype = np.float32 if np.asarray(blurred).dtype == np.float32 else np.float64
    blurred, kernel = check_real_array(blurred, "blurred").astype(dtype), normalized_kernel(kernel)
    lam, delta = check_number(lam, "lam"), check_positive(delta, "delta")
    if blurred.ndim < 2:
        raise ValueError(f"blurred must have at least 2 axes, got shape {blurred.shape}.")
    check_kernel_fits(kernel, blurred.shape[-2:])
    blur = transfer(centered_kernel(kernel), blurred.shape[-2:], dtype)
    normal, target = np.abs(blur) ** 2, convolve(blurred, blur.conj())

    def gradient(x: Array) -> Array:
        return convolve(x, normal) - target + lam * SmoothedTV(x, delta).gradient()

    step = 1 / (float(normal.max()) + 8 * lam / delta**2)
    return projected_gradient(gradient, blurred, Box(0, 1), step=step, tol=tol).x
