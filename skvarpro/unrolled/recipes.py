"""The two ways to train: on a user's pairs, and on sharp photographs with simulated blur."""

from dataclasses import replace

import numpy as np
import torch

from skvarpro._typing import Array
from skvarpro.unrolled.batches import PairBatches, SimulatedBatches
from skvarpro.unrolled.inference import Deblurrer, Scene
from skvarpro.unrolled.ssim import RADIUS
from skvarpro.unrolled.training import Plan, Training
from skvarpro.unrolled.weights import Weights

_PAIR_BATCH, _PAIR_SIDE = 4, 64
_VALIDATION_CROPS = 96


def train_on_pairs(
    start: Weights,
    deblurrer: Deblurrer,
    pairs: list[tuple[Scene, Array]],
    validation_fraction: float,
    plan: Plan,
    seed: int,
) -> tuple[Weights, list[tuple[int, float]]]:
    """Return the trained weights, and the step and loss of each validation."""
    if (side := min(min(sharp.shape[1:]) for _, sharp in pairs)) <= 2 * RADIUS:
        raise ValueError(f"Training needs images of at least 11 × 11 pixels, got a side of {side}.")
    pairs = [pairs[index] for index in np.random.default_rng(seed).permutation(len(pairs))]
    n_held = int(validation_fraction * len(pairs))
    kernel = deblurrer.kernel
    side = max(_PAIR_SIDE, 2 * max(kernel.shape))
    batches = PairBatches(
        pairs=pairs[n_held:], kernel=kernel, size=_PAIR_BATCH, side=side, seed=seed
    )
    held = replace(batches, pairs=pairs[:n_held] or pairs, seed=seed + 1)
    validation = [held[index] for index in range(min(4, 1 + int(plan.max_steps) // 20))]
    training = Training(start.network(deblurrer.device), kernel, batches, validation, plan)
    return training.run(), training.position.validations


def train_on_photos(
    start: Weights,
    batches: SimulatedBatches,
    held_out: list[Array],
    plan: Plan,
    device: torch.device,
) -> tuple[Weights, list[tuple[int, float]]]:
    """Train likewise on simulated blur, and validate on the `held_out` photographs, if any."""
    held = replace(batches, photos=held_out, size=_VALIDATION_CROPS // 6, seed=batches.seed + 1)
    validation = [held[index] for index in range(6 if held_out else 0)]
    training = Training(start.network(device), batches.kernel, batches, validation, plan)
    return training.run(), training.position.validations
