"""What a network is given: blurred images on a periodic grid, with their blur."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skvarpro._typing import Array
from skvarpro.core.operators.blur import Frame, roughness, transfer

# The side of the grid on which the networks read a kernel's frequency response.
RESPONSE_SIDE = 128
# Noise below this, about that of 8-bit rounding, is treated as this.
NOISE_FLOOR = 1e-3
# Bounds that stand for none. Wider ones would cost the barrier its float32 accuracy.
NO_BOUNDS = (-500.0, 500.0)


class Observation(NamedTuple):
    """A batch of problems. Every field has four axes, or two for `noise`; the batch comes first."""

    blurred: Tensor  # RGB, with a guess in the margin
    known: Tensor  # 1 on the image, 0 in the margin
    transfer: Tensor  # the blur's eigenvalues
    response: Tensor  # their squared magnitudes on the fixed grid
    roughness: Tensor  # the eigenvalues of DᵀD
    lower: Tensor
    upper: Tensor
    noise: Tensor  # the standard deviation, then whatever else the network asks for

    @classmethod
    def of(
        cls, blurred: Array, kernel: Array, frame: Frame, box: Array, noise: Array
    ) -> "Observation":
        """Describe one grey or RGB image, channels first. `box` holds its two bounds."""
        eigenvalues = transfer(kernel, frame.grid, np.float32)
        fixed = (RESPONSE_SIDE,) * 2
        response = eigenvalues if frame.grid == fixed else transfer(kernel, fixed, np.float32)
        fields = (
            np.broadcast_to(frame.embed(blurred), (3, *frame.grid)),
            frame.known()[None],
            eigenvalues[None],
            np.abs(response[None]) ** 2,
            roughness(frame.grid)[None],
            *np.broadcast_to(np.reshape(box, (2, -1, 1, 1)), (2, 3, 1, 1)),
            noise,
        )
        kinds = (np.complex64 if field.dtype.kind == "c" else np.float32 for field in fields)
        copies = (np.array(f[None], kind, order="C") for f, kind in zip(fields, kinds, strict=True))
        return cls(*map(torch.from_numpy, copies))

    @classmethod
    def join(cls, observations: list["Observation"]) -> "Observation":
        """Return one batch of observations that share a grid."""
        batch = cls(*map(torch.cat, zip(*observations, strict=True)))
        return batch._replace(roughness=observations[0].roughness)

    def to(self, device: torch.device) -> "Observation":
        return Observation(*(field.to(device, non_blocking=True) for field in self))

    @property
    def level(self) -> Tensor:
        """The standard deviation of the noise."""
        return self.noise[:, :1, None, None]


def convolve(images: Tensor, eigenvalues: Tensor) -> Tensor:
    """Apply a periodic filter."""
    return torch.fft.irfft2(torch.fft.rfft2(images) * eigenvalues, images.shape[-2:])
