"""Our extension of iRestNet: a Fourier-preconditioned step and a learned regulariser."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from skvarpro.core.operators.blur import roughness
from skvarpro.unrolled.network import Layer, Network, Step
from skvarpro.unrolled.noise import N_CELLS, NOISE_SIZE, NoiseEstimator, cell_means
from skvarpro.unrolled.observation import NOISE_FLOOR, RESPONSE_SIDE, Observation, convolve
from skvarpro.unrolled.regularizer import Regularizer

_N_LAYERS = 6
_N_CONDITIONS = 48
# Luminance, and two axes of chrominance.
_COLORS = [[3**-0.5] * 3, [2**-0.5, 0, -(2**-0.5)], [6**-0.5, -2 * 6**-0.5, 6**-0.5]]
_MAX_MARGIN_STEPS = 60


class _Memory(NamedTuple):
    colors: Tensor
    condition: Tensor  # what the layers know of the blur and the noise
    is_open: bool
    spectrum: Tensor  # of the blurred image, with the latest guess of its margin
    change: Tensor  # made by the last data step
    features: list[Tensor]


def _mix(matrix: Tensor, images: Tensor) -> Tensor:
    return (matrix @ images.flatten(2)).view_as(images)


@torch.no_grad()
def _margin_change(
    misfit: Tensor, weights: Tensor, observation: Observation, n_steps: int | None
) -> Tensor:
    """Return the change of the unseen margin that best explains the image, as a spectrum.

    Conjugate gradients minimise `Σ weights |misfit + change|²`. The inverse square root of the
    weights preconditions them far better than the inverse does. Without `n_steps`, they go on
    until a step gains much less than the noise in the margin would.
    """

    def dot(left: Tensor, right: Tensor) -> Tensor:
        return (left * right).sum((2, 3), keepdim=True) + 1e-30

    unknown, preconditioner = 1 - observation.known, weights.rsqrt()
    negligible = 2e-3 * observation.level**2 * dot(unknown, unknown)
    residual = -unknown * torch.fft.irfft2(weights * misfit, unknown.shape[2:])
    change, direction, size = torch.zeros_like(residual), residual, None
    for _ in range(n_steps or _MAX_MARGIN_STEPS):
        gradient = unknown * convolve(residual, preconditioner)
        previous, size = size, dot(residual, gradient)
        direction = gradient if previous is None else gradient + size / previous * direction
        image = unknown * convolve(direction, weights)
        length = size / dot(direction, image)
        change, residual = change + length * direction, residual - length * image
        if n_steps is None and (length * size <= negligible).all():
            break
    return torch.fft.rfft2(change)


class FastLayer(Layer):
    """A step with `P = (HᵀH + ρ)⁻¹` and `λ∇R = ρ N(x)`, where `ρ = σ²(a + b DᵀD)`.

    That is a correction by the network `N`, then the proximity operator of the data term. The
    first layer has no `N`, and is a Wiener filter.
    """

    def __init__(self, is_first: bool) -> None:
        super().__init__()
        self.regularizer = None if is_first else Regularizer(7, _N_CONDITIONS)
        # The logarithms of `a` and of `b` for each colour axis, and of μ / σ².
        start = [0, 2, 2, 4, 6, 6, -5] if is_first else [5.5, 7, 7, 4, 6, 6, -5]
        self.logs = nn.Parameter(torch.tensor(start, dtype=torch.float32))
        self.adapt = nn.Linear(_N_CONDITIONS, len(start), bias=False)
        nn.init.zeros_(self.adapt.weight)

    def descend(self, x: Tensor, observation: Observation, memory: _Memory) -> Step:
        blur, features = observation.transfer, memory.features
        x = _mix(memory.colors, x - 0.5)
        if self.regularizer:
            planes = torch.cat([2 * x, 8 * memory.change, 1 - observation.known], dim=1)
            correction, features = self.regularizer(planes, memory.condition, features)
            x = torch.sub(x, correction, alpha=0.05)

        logs = (self.logs + self.adapt(memory.condition))[..., None, None]
        a, b, mu = (observation.level**2 * logs.exp()).split(3, dim=1)
        rho = a + b * observation.roughness
        inverse = 1 / (blur.real**2 + blur.imag**2 + rho)
        spectrum = memory.spectrum
        misfit = spectrum - blur * torch.fft.rfft2(x)
        if memory.is_open:
            n_steps = (3 if self.regularizer else 8) if self.training else None
            margin = _margin_change(misfit, rho * inverse, observation, n_steps)
            spectrum, misfit = spectrum + margin, misfit + margin
        change = torch.fft.irfft2(misfit * blur.conj() * inverse, x.shape[2:])
        memory = memory._replace(spectrum=spectrum, change=change, features=features)
        return Step(
            _mix(memory.colors.T, x + change) + 0.5, torch.ones_like(mu), mu, a[:, :1], memory
        )


class FastNetwork(Network):
    """One set of weights for every kernel and noise level, which are inputs."""

    noise_patch = RESPONSE_SIDE
    colors: Tensor
    roughness: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(FastLayer(index == 0) for index in range(_N_LAYERS))
        self.noise_estimator = NoiseEstimator()
        self.describe = nn.Sequential(
            nn.Linear(N_CELLS + NOISE_SIZE, 96), nn.SiLU(), nn.Linear(96, _N_CONDITIONS), nn.Tanh()
        )
        for name, value in ("colors", _COLORS), ("roughness", roughness((RESPONSE_SIDE,) * 2)):
            self.register_buffer(name, torch.tensor(value).float(), persistent=False)

    def estimate_noise(self, observation: Observation) -> Tensor:
        return self.noise_estimator(observation)

    def start(self, observation: Observation, is_open: bool) -> _Memory:
        # The share of each band of frequencies that a Wiener filter would recover.
        response, level = observation.response, observation.level
        recovered = cell_means(response / (response + level**2 * (1 + 100 * self.roughness)))
        noise = observation.noise
        log_level = (noise[:, :1] / (10 * NOISE_FLOOR)).log()
        condition = self.describe(torch.cat([recovered[:, 0] / 2, log_level, noise[:, 1:] / 2], 1))
        x = _mix(self.colors, observation.blurred - 0.5)
        return _Memory(self.colors, condition / 2, is_open, torch.fft.rfft2(x), x, [])
