"""Restoration with blur: primal-dual steps in a metric that the FFT inverts.

The metric is `σ_u HᵀH + σ_q DᵀD + σ_b I` with periodic `H` and `D`. Masks and borders only remove
terms from it, so one method serves them all (Almeida and Figueiredo, 2013).
"""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from skvarpro.core.analysis.base import Candidate
from skvarpro.core.analysis.restoration import Restoration
from skvarpro.core.operators.blur import Blur, convolve, roughness

_RELAXATION = 1.8


def deblurring_iterates(
    problem: Restoration, blur: Blur, max_iter: int
) -> Iterator[tuple[Candidate, int]]:
    """Yield candidates at growing intervals."""
    yield problem.flat(), 1
    gradient, alpha, known = problem.gradient, problem.alpha, ~np.isnan(problem.y)
    y, axes, eigenvalues = np.nan_to_num(problem.y), gradient.axes, blur.eigenvalues
    is_bounded = np.isfinite(problem.lower).any() or np.isfinite(problem.upper).any()
    # Any positive dual steps converge. These were the quickest on photographs.
    sigma_q = (5 if problem.is_l1 else 1.8) * alpha**0.7
    sigma_u = 15 if problem.is_l1 else 0.5 * sigma_q**0.5
    sigma_b = is_bounded * 5 * sigma_q
    metric = sigma_u * np.abs(eigenvalues) ** 2 + sigma_q * roughness(blur.grid) + sigma_b

    margins = [(r, g - n - r) for r, g, n in zip(blur.radii, blur.grid, y.shape[1:], strict=True)]
    x = np.pad(y.astype(np.float64), [(0, 0), *margins], mode="edge")
    scene, image = x[blur.scene], convolve(x, eigenvalues)[blur.window]
    q, u, pressure = 0 * gradient.apply(scene), np.zeros(y.shape), 0 * scene
    new_pressure, next_check = pressure, 20
    for n_iter in range(2, max_iter + 1):
        new_q = q + sigma_q * gradient.apply(scene)
        new_q *= alpha / np.maximum(gradient.norms(new_q), alpha)
        new_u = known * (u + sigma_u * (image - y))
        new_u = new_u.clip(-1, 1) if problem.is_l1 else new_u / (1 + sigma_u)
        force = gradient.adjoint(2 * new_q - q)
        if is_bounded:
            reach = pressure / sigma_b + scene
            new_pressure = sigma_b * (reach - reach.clip(problem.lower, problem.upper))
            force += 2 * new_pressure - pressure
            pressure = pressure + _RELAXATION * (new_pressure - pressure)
        if n_iter >= min(next_check, max_iter):
            yield problem.certify(scene, new_q, new_u, new_pressure), n_iter
            next_check = n_iter + max(10, n_iter // 10)

        move = fft.rfftn(blur.on_grid(2 * new_u - u, blur.window), axes=axes) * eigenvalues.conj()
        move += fft.rfftn(blur.on_grid(force, blur.scene), axes=axes)
        move *= _RELAXATION / metric
        x -= fft.irfftn(move, blur.grid, axes)
        image -= fft.irfftn(move * eigenvalues, blur.grid, axes)[blur.window]
        q += _RELAXATION * (new_q - q)
        u += _RELAXATION * (new_u - u)
