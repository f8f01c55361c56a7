"""The training loss, and one step of descent on it."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from skvarpro.unrolled.batches import Batch
from skvarpro.unrolled.network import Network
from skvarpro.unrolled.observation import Observation
from skvarpro.unrolled.optimizer import Optimizer
from skvarpro.unrolled.ssim import RADIUS, ssim_map

_WARM_UP_STEPS = 2


def loss(network: Network, batch: Batch, depth: int | None, is_simulated: bool) -> Tensor:
    """Return `1 - SSIM + RMSE` on the known pixels, and the error of a learned noise estimate."""
    observation, sharp, is_open = batch
    noise_error = sharp.new_zeros(())
    if is_simulated:
        truth, noise = observation.noise, network.estimate_noise(observation)
        if noise.shape == truth.shape:
            level_error = F.smooth_l1_loss(noise[:, 0].log(), truth[:, 0].log(), beta=0.05)
            noise_error = level_error + F.smooth_l1_loss(noise[:, 1:], truth[:, 1:], beta=0.1)
        observation = observation._replace(noise=noise.detach())
    restored, known = network(observation, is_open, depth), observation.known

    def mean(values: Tensor, weights: Tensor) -> Tensor:
        return (values * weights).mean((1, 2, 3)) / weights.mean((1, 2, 3))

    similarity = ssim_map(torch.lerp(sharp, restored, known), sharp)
    similarity = mean(similarity, known[..., RADIUS:-RADIUS, RADIUS:-RADIUS])
    error = (mean((restored - sharp) ** 2, known) + 1e-10).sqrt()
    return torch.stack([(1 - similarity + error).mean(), noise_error])


class Descent:
    """Takes optimiser steps on batches. On a GPU it replays them as CUDA graphs.

    The networks are many small operations, and launching each from Python would take several
    times as long as running it.
    """

    def __init__(self, objective: Callable[[Batch], Tensor], optimizer: Optimizer) -> None:
        self.objective, self.optimizer = objective, optimizer
        self.rate = optimizer.parameters[0].new_zeros(())
        self.graphs: dict[bool, tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}
        self.modes: list[bool] = []

    def expect(self, modes: list[bool]) -> None:
        """Discard the graphs if they were recorded with other modules in training mode."""
        if modes != self.modes:
            self.modes, self.graphs = modes, {}

    def _step(self, inputs: list[Tensor], is_open: bool) -> None:
        with torch.enable_grad():
            value = self.objective(Batch(Observation(*inputs[:-1]), inputs[-1], is_open))
            gradients = torch.autograd.grad(value[0] + 0.02 * value[1], self.optimizer.parameters)
        self.optimizer.step(gradients, self.rate)

    def _record(self, inputs: list[Tensor], is_open: bool) -> torch.cuda.CUDAGraph:
        self.rate.zero_()
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream), torch.backends.cudnn.flags(enabled=True, benchmark=True):
            for _ in range(_WARM_UP_STEPS):
                self._step(inputs, is_open)
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                self._step(inputs, is_open)
        return graph

    def __call__(self, batch: Batch, rate: float) -> None:
        inputs, is_open = [*batch.observation, batch.sharp], batch.is_open
        if not self.rate.is_cuda:
            self.rate.fill_(rate)
            self._step([tensor.to(self.rate.device) for tensor in inputs], is_open)
            return
        with torch.cuda.device(self.rate.device):
            if is_open not in self.graphs:
                slots = [tensor.to(self.rate.device) for tensor in inputs]
                self.graphs[is_open] = self._record(slots, is_open), slots
            graph, slots = self.graphs[is_open]
            for slot, tensor in zip(slots, inputs, strict=True):
                slot.copy_(tensor, non_blocking=True)
            self.rate.fill_(rate)
            graph.replay()
