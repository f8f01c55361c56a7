"""Muon (Jordan et al., 2024) on matrices and Adam (Kingma and Ba, 2015) on the rest."""

from collections import defaultdict
from collections.abc import Sequence
from math import log

import torch
from torch import Tensor

_MOMENTUM, _SQUARE_MOMENTUM = 0.95, 0.99
_WEIGHT_DECAY = 0.04
# Adam's rate over Muon's: for the layers' few logarithms of γ, μ, λ and ρ, and for the rest.
_SCALAR_RATE, _OTHER_RATE = 2.0, 0.25


def _orthogonalize(matrices: Tensor) -> Tensor:
    """Bring all singular values near 1 by a Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT).mT * (matrices.shape[1] / matrices.shape[2]) ** 0.5
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x


class Optimizer:
    """Updates all parameters of one shape at once, and never waits for the device.

    torch's own Muon takes neither convolutions nor batches. All that changes is in `state`.
    """

    def __init__(self, parameters: Sequence[Tensor]) -> None:
        self.parameters = parameters
        self.groups: dict[str, list[int]] = defaultdict(list)
        for index, parameter in enumerate(parameters):
            self.groups[str(list(parameter.shape))].append(index)
        self.state = {"count": parameters[0].new_zeros(())}
        for key, indices in self.groups.items():
            first = parameters[indices[0]]
            is_matrix = first.ndim in (2, 4) and min(len(first), first[0].numel()) > 8
            for moment in ("mean",) if is_matrix else ("mean", "square"):
                self.state[moment + key] = first.new_zeros((len(indices), *first.shape))

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        """Move along gradients that are first normalised, or dropped if they overflowed."""
        stacks = [torch.stack([gradients[i] for i in group]) for group in self.groups.values()]
        norm = torch.stack([stack.norm() for stack in stacks]).norm()
        count = self.state["count"].add_(1)
        unbias = (1 - (log(_SQUARE_MOMENTUM) * count).exp()).sqrt() / (
            1 - (log(_MOMENTUM) * count).exp()
        )
        for (key, indices), stack in zip(self.groups.items(), stacks, strict=True):
            parameters = [self.parameters[index] for index in indices]
            gradient = (stack / norm).nan_to_num_(0, 0, 0)
            mean = self.state["mean" + key].lerp_(gradient, 1 - _MOMENTUM)
            if (square := self.state.get("square" + key)) is None:
                update = _orthogonalize(gradient.lerp(mean, _MOMENTUM).flatten(2)).view_as(mean)
                update = update + _WEIGHT_DECAY * torch.stack(parameters)
            else:
                square.lerp_(gradient**2, 1 - _SQUARE_MOMENTUM)
                is_scalar = mean.ndim <= 2 and mean[0].numel() <= 8
                update = mean / (square.sqrt() + 1e-12) * unbias
                update *= _SCALAR_RATE if is_scalar else _OTHER_RATE
            for parameter, change in zip(parameters, rate * update, strict=True):
                parameter -= change
