"""The training loss."""

import torch
from torch import Tensor
from torch.nn import functional as F

from skvarpro.unrolled.batches import Batch
from skvarpro.unrolled.network import Network
from skvarpro.unrolled.ssim import RADIUS, ssim_map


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
