"""How much noise a blurred image holds, and of what kind."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skvarpro._typing import Array
from skvarpro.core.noise import DIAGONAL, MEANS, haar_band
from skvarpro.unrolled.observation import NOISE_FLOOR, RESPONSE_SIDE, Observation

# The level, then the logarithms of three ratios: chrominance to all noise, and fine to coarse
# noise in luminance and in chrominance. JPEG leaves little fine noise, and grey no chrominance.
NOISE_SIZE = 4
# The median magnitude of a standard normal variable.
_MEDIAN_MAGNITUDE = 0.6745
_CELL = 8
N_CELLS = RESPONSE_SIDE**2 // (2 * _CELL**2)


def describe_noise(noise: Array) -> Array:
    """Return what `NoiseEstimator` should find in an image with this grey or RGB noise."""
    bands = (haar_band(noise, signs) for signs in (MEANS, DIAGONAL))
    powers = [(np.mean(band**2), np.mean(band.mean(axis=0) ** 2)) for band in bands]
    (coarse, coarse_luma), (fine, fine_luma) = powers
    total, luma, chroma, fine_luma, fine_chroma = NOISE_FLOOR**2 + np.array(
        [
            coarse,
            3 * coarse_luma,
            1.5 * (coarse - coarse_luma),
            3 * fine_luma,
            1.5 * (fine - fine_luma),
        ]
    )
    return np.array(
        [total**0.5, *np.log([chroma / total, fine_luma / luma, fine_chroma / chroma]) / 2]
    )


def haar_noise(images: Tensor, known: Tensor) -> Tensor:
    """Return the estimate of Donoho and Johnstone (1994) for each image, in a column."""
    details = haar_band(images.masked_fill(known == 0, torch.nan), DIAGONAL).abs().flatten(1)
    return details.nanmedian(dim=1, keepdim=True).values / _MEDIAN_MAGNITUDE


def cell_means(spectra: Tensor) -> Tensor:
    """Average over square cells of frequencies, which then lie along the last axis."""
    return F.avg_pool2d(spectra[..., :-1], _CELL).flatten(2)


def _periodogram(images: Tensor, known: Tensor) -> Tensor:
    """Return the power at each frequency, under a Hann window on the known rectangle."""
    tapers = []
    for axis in (2, 3):
        inside = known.amax(dim=5 - axis, keepdim=True)
        position = (inside.cumsum(axis) - 0.5) / inside.sum(axis, keepdim=True)
        tapers.append(inside * torch.sin(torch.pi * position) ** 2)
    window = tapers[0] * tapers[1]
    mean = (images * window).sum((2, 3), keepdim=True) / window.sum((2, 3), keepdim=True)
    power = torch.fft.rfft2((images - mean) * window).abs() ** 2
    return power / (window**2).sum((2, 3), keepdim=True)


class NoiseEstimator(nn.Module):
    """Reads the noise at the frequencies that the blur has emptied.

    The Haar estimate reads high under motion blur, which leaves detail at the finest scale, and
    low on a JPEG, which removes noise there. This weighs all cells of frequencies instead.
    """

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.position = nn.Parameter(torch.zeros(N_CELLS, 1, width))
        self.local = nn.Sequential(nn.Linear(8, width), nn.SiLU(), nn.Linear(width, width))
        self.context = nn.Sequential(
            nn.Linear(2 * width, width), nn.SiLU(), nn.Linear(width, width)
        )
        self.vote = nn.Sequential(
            nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 1 + NOISE_SIZE)
        )

    def forward(self, observation: Observation) -> Tensor:
        height, width = observation.known.shape[2:]
        margins = (0, RESPONSE_SIDE - width, 0, RESPONSE_SIDE - height)
        images, known = F.pad(observation.blurred, margins), F.pad(observation.known, margins)
        grey = images.mean(dim=1, keepdim=True)
        power = _periodogram(torch.cat([grey, images - grey], dim=1), known)
        power = torch.cat([power[:, :1], power[:, 1:].mean(dim=1, keepdim=True)], dim=1)
        response = F.avg_pool2d(observation.response, 3, 1, 1, count_include_pad=False)
        spectra, emptiness = torch.cat([power, response], dim=1), 1 / (response + 1e-5)
        quiet = cell_means(spectra * emptiness) / cell_means(emptiness)
        haar = haar_noise(images, known).nan_to_num()[..., None].expand(-1, 1, N_CELLS) ** 2
        features = torch.cat(
            [quiet[:, :2].sum(1, keepdim=True), quiet, cell_means(spectra), haar], 1
        )
        logs = (features + NOISE_FLOOR**2).log().mT / 2

        cells = F.silu(self.local(logs / 2 + 2) + self.position[:, 0])
        cells = cells + self.context(torch.cat([cells.mean(1), cells.amax(1)], dim=1))[:, None]
        votes = self.vote(cells)
        weights = (votes[..., :1] - 2 * logs[..., :1]).softmax(dim=1)
        level = (weights * (logs[..., :1] + votes[..., 1:2])).sum(dim=1).exp()
        return torch.cat([level.clamp(min=NOISE_FLOOR / 2), votes[..., 2:].mean(dim=1)], dim=1)
