"""iRestNet as published by Bertocchi, Chouzenoux, Corbineau, Pesquet and Prato (2020)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skvarpro.proximal.smoothed_tv import SmoothedTV
from skvarpro.unrolled.network import Layer, Network, Step
from skvarpro.unrolled.noise import haar_noise
from skvarpro.unrolled.observation import Observation, convolve

_N_LAYERS = 40
_DELTA = 0.01


class BarrierWeight(nn.Module):
    """The small network that picks μ for each image."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 1, 5), nn.Conv2d(1, 1, 5)
        self.last = nn.Linear(256, 1)
        # Start with the barrier nearly off, and with μ insensitive to the 256 last weights.
        nn.init.constant_(self.second.bias, -3)  # type: ignore[arg-type]
        nn.init.constant_(self.last.bias, -13)

    def forward(self, x: Tensor) -> Tensor:
        for convolution in (self.first, self.second):
            # A 5 × 5 convolution and 4 × 4 mean pooling are one 8 × 8 convolution of stride 4.
            weight = F.avg_pool2d(F.pad(convolution.weight, (3, 3, 3, 3)), 4, stride=1)
            x = F.pad(x, (2, 2 + -x.shape[3] % 4, 2, 2 + -x.shape[2] % 4))
            x = F.softplus(F.conv2d(x, weight, convolution.bias, stride=4))
        # Pooling to 16 × 16 changes nothing on 256 × 256 pixels, and admits any other size.
        return F.softplus(self.last(F.adaptive_avg_pool2d(x, 16).flatten(1)))[..., None, None]


class PaperLayer(Layer):
    """A gradient step of learned length on the data term and the smoothed total variation."""

    def __init__(self) -> None:
        super().__init__()
        # These give a stable step, which training end to end needs.
        self.step_size, self.strength, self.offset = (
            nn.Parameter(torch.tensor(value)) for value in (1.0, -10.5, -5.0)
        )
        self.barrier_weight = BarrierWeight()

    def descend(self, x: Tensor, observation: Observation, memory: Any) -> Step:
        variation = SmoothedTV(x, _DELTA)
        differences = torch.cat([variation.across.flatten(1), variation.down.flatten(1)], dim=1)
        moments = (part.sum(1) / (2 * x[0].numel()) for part in (differences**2, differences))
        spread = (next(moments) - next(moments) ** 2 + 1e-12).sqrt()[:, None, None, None]
        lam = F.softplus(self.strength) * observation.level / (spread + F.softplus(self.offset))
        gamma = F.softplus(self.step_size)
        x_next = x - gamma * (memory(x) + lam * variation.gradient())
        return Step(x_next, gamma, self.barrier_weight(x), lam, memory)


class PaperNetwork(Network):
    """Forty layers, then a dilated convolutional network."""

    noise_patch = 256

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(PaperLayer() for _ in range(_N_LAYERS))
        self.post = nn.Sequential(nn.Conv2d(3, 64, 3, padding=1), nn.ReLU(inplace=True))
        for dilation in (2, 3, 4, 5, 4, 3, 2):
            self.post.append(nn.Conv2d(64, 64, 3, padding=dilation, dilation=dilation))
            self.post.extend(nn.Sequential(nn.BatchNorm2d(64), nn.ReLU(inplace=True)))
        self.post.append(nn.Conv2d(64, 3, 3, padding=1))

    def estimate_noise(self, observation: Observation) -> Tensor:
        return haar_noise(observation.blurred, observation.known)

    def start(self, observation: Observation, is_open: bool) -> Callable[[Tensor], Tensor]:
        """Return the gradient of the data term."""
        blurred, known, blur = observation.blurred, observation.known, observation.transfer
        adjoint = blur.conj().resolve_conj()
        if is_open:
            return lambda x: convolve(known * (convolve(x, blur) - blurred), adjoint)
        normal, target = blur * adjoint, convolve(blurred, adjoint)
        return lambda x: convolve(x, normal) - target

    def finish(self, x: Tensor) -> Tensor:
        return torch.sigmoid(x + self.post(x.contiguous(memory_format=torch.channels_last)))
