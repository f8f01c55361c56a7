"""The layer and the loop that both architectures share."""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from skvarpro.proximal.barriers import Box, Constraint
from skvarpro.unrolled.observation import Observation

# Keeps the barrier's terms within the range of float32.
_LEAST_ALPHA = 1e-20


class BarrierProx(torch.autograd.Function):
    """`constraint.prox(x, alpha)`, whose backward pass is the closed-form derivatives."""

    @staticmethod
    def forward(context: Any, constraint: Constraint, x: Tensor, alpha: Tensor) -> Tensor:
        prox = constraint.linearize(x, alpha)
        context.derivatives, context.shape = (prox.jacobian, prox.alpha_derivative), alpha.shape
        return prox.value

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:  # type: ignore[override]
        jacobian, alpha_derivative = context.derivatives
        return None, jacobian(gradient), (gradient * alpha_derivative()).sum_to_size(context.shape)


class Step(NamedTuple):
    """A layer's iterate, the parameters that it chose for each image, and what it hands on."""

    x: Tensor
    gamma: Tensor
    mu: Tensor
    lam: Tensor
    memory: Any


class Layer(nn.Module):
    """`x ← prox_{γμB}(x - P (Hᵀ(Hx - y) + λ ∇R(x)))`, with `B` the barrier of the box."""

    def descend(self, x: Tensor, observation: Observation, memory: Any) -> Step:
        """Take the gradient step."""
        raise NotImplementedError

    def forward(self, x: Tensor, observation: Observation, memory: Any) -> Step:
        step = self.descend(x, observation, memory)
        alpha = (step.gamma * step.mu).clamp(min=_LEAST_ALPHA)
        box = Box(observation.lower, observation.upper)
        return step._replace(x=BarrierProx.apply(box, step.x, alpha))


class Network(nn.Module):
    """Layers applied in turn to the blurred image. Call it as `network(observation, is_open)`."""

    #: The side of the patches on which `estimate_noise` works.
    noise_patch: ClassVar[int]
    layers: nn.ModuleList

    def estimate_noise(self, observation: Observation) -> Tensor:
        """Return a value for `observation.noise`."""
        raise NotImplementedError

    def start(self, observation: Observation, is_open: bool) -> Any:
        """Return the first layer's memory."""
        raise NotImplementedError

    def finish(self, x: Tensor) -> Tensor:
        """Post-process the last iterate."""
        return x

    def steps(self, observation: Observation, is_open: bool) -> Iterator[Step]:
        """Yield the result of each layer. `is_open` says whether the grid has a margin."""
        x, memory = observation.blurred, self.start(observation, is_open)
        for layer in self.layers:
            step = layer(x, observation, memory)
            x, memory = step.x, step.memory
            yield step

    def forward(self, observation: Observation, is_open: bool, depth: int | None = None) -> Tensor:
        """Restore a batch, or stop at the iterate after `depth` layers."""
        for count, step in enumerate(self.steps(observation, is_open), start=1):
            if count == depth:
                return step.x
        return self.finish(step.x)
