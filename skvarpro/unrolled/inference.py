"""Running a trained network on grey or RGB planes of any size."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
import torch

from skvarpro._typing import Array
from skvarpro.core.operators.blur import Frame
from skvarpro.unrolled.network import Network
from skvarpro.unrolled.observation import NO_BOUNDS, NOISE_FLOOR, Observation
from skvarpro.unrolled.regularizer import STRIDE
from skvarpro.unrolled.ssim import RADIUS, ssim_map

# Larger tiles leave the processor's cache, and smaller ones are mostly overlap.
AUTO_TILE = 640
_FADE = 16
_MAX_PATCHES_ACROSS = 6


class Scene(NamedTuple):
    """A blurred image with what a network must know of it, as `Observation.of` takes them."""

    planes: Array
    box: Array
    noise: Array


def check_device(device: Any) -> torch.device:
    """Return `device` if torch can compute on it."""
    try:
        return torch.empty(0, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise ValueError(f"device must be one that torch can use, got {device!r}.") from error


def _spans(length: int, tile: int, halo: int) -> list[tuple[slice, Array]]:
    """Return overlapping pieces of an axis, with weights that cross-fade and sum to 1."""
    cuts = np.linspace(0, length, max(1, -((2 * halo - length) // tile)) + 1).round().astype(int)
    spans = []
    for start, stop in pairwise(cuts):
        piece = slice(max(start - halo, 0), min(stop + halo, length))
        centers = np.arange(piece.start, piece.stop, dtype=np.float32) + 0.5
        rise, fall = (
            ((centers - int(cut)) / (2 * _FADE) + 0.5).clip(0, 1) for cut in (start, stop)
        )
        spans.append((piece, np.maximum(rise, start == 0) - fall * (stop < length)))
    return spans


class Deblurrer(NamedTuple):
    """A network with a centred kernel."""

    network: Network
    kernel: Array
    is_open: bool
    device: torch.device

    @torch.inference_mode()
    def estimate_noise(self, planes: Array, level: float | None) -> Array:
        """Describe the noise from patches spread over the image, and then impose any `level`."""
        side = self.network.noise_patch
        height, width = shape = (min(planes.shape[1], side), min(planes.shape[2], side))
        starts = (
            np.linspace(0, n - size, min(-(-n // side), _MAX_PATCHES_ACROSS)).astype(int)
            for n, size in zip(planes.shape[1:], shape, strict=True)
        )
        patches = [planes[:, i : i + height, j : j + width] for i, j in product(*starts)]
        frame, box = Frame(shape, shape), np.array(NO_BOUNDS)
        batch = Observation.join([Observation.of(p, self.kernel, frame, box, box) for p in patches])
        estimates = self.network.estimate_noise(batch.to(self.device)).numpy(force=True)
        # Black or burnt-out areas hold no noise, and too low an estimate does the most harm.
        typical = np.quantile(estimates[:, 0], 0.8, method="lower")
        noise = estimates[estimates[:, 0] >= 0.7 * typical].mean(axis=0)
        if level is not None:
            noise[0] = np.hypot(level, NOISE_FLOOR)
        return noise

    def _observe(self, scene: Scene) -> tuple[Observation, Frame]:
        shape = scene.planes.shape[1:]
        # A little more margin than the kernel needs keeps opposite borders apart.
        grid = Frame.around((shape[0] + 4, shape[1] + 4), self.kernel, STRIDE).grid
        frame = Frame(shape, grid if self.is_open else shape)
        observation = Observation.of(scene.planes, self.kernel, frame, scene.box, scene.noise)
        return observation.to(self.device), frame

    @staticmethod
    def _planes(x: torch.Tensor, frame: Frame, scene: Scene) -> Array:
        rgb = x[0].numpy(force=True)[frame.window]
        return rgb if len(scene.planes) == 3 else rgb.mean(axis=0, keepdims=True)

    @torch.inference_mode()
    def restore(
        self, scene: Scene, tile: int, advance: Callable[[float], Any], work: float
    ) -> Array:
        """Restore tile by tile, and tell `advance` each tile's share of the `work`."""
        planes, halo = scene.planes, _FADE + 12 + max(self.kernel.shape)
        tiles = list(product(*(_spans(length, tile, halo) for length in planes.shape[1:])))
        if len(tiles) > 1 and not self.is_open:
            wrapped = np.pad(planes, [(0, 0), (halo, halo), (halo, halo)], mode="wrap")
            scene = scene._replace(planes=wrapped)
            whole = self._replace(is_open=True).restore(scene, tile, advance, work)
            return whole[:, halo:-halo, halo:-halo]
        restored = np.zeros_like(planes)
        for (rows, row_weights), (columns, column_weights) in tiles:
            observation, frame = self._observe(scene._replace(planes=planes[:, rows, columns]))
            piece = self._planes(self.network(observation, self.is_open), frame, scene)
            restored[:, rows, columns] += piece * np.outer(row_weights, column_weights)
            advance(work / len(tiles))
        return restored

    @torch.inference_mode()
    def layers(self, scene: Scene) -> Iterator[tuple[Array, float, float, float]]:
        """Yield each layer's iterate, γ, μ and λ."""
        observation, frame = self._observe(scene)
        for x, gamma, mu, lam, _ in self.network.steps(observation, self.is_open):
            yield self._planes(x, frame, scene).copy(), gamma.item(), mu.item(), lam.item()


@torch.inference_mode()
def mean_ssim(first: Array, second: Array) -> float:
    """Return the SSIM of two images of planes on a scale of 1, in strips to save memory."""
    if min(first.shape[1:]) <= 2 * RADIUS:
        raise ValueError(f"SSIM needs images of at least 11 × 11 pixels, got {first.shape[1:]}.")
    total, count = 0.0, 0
    for top in range(0, first.shape[1] - 2 * RADIUS, AUTO_TILE):
        strips = (planes[None, :, top : top + AUTO_TILE + 2 * RADIUS] for planes in (first, second))
        values = ssim_map(*(torch.tensor(strip, dtype=torch.float32) for strip in strips))
        total, count = total + float(values.sum(dtype=torch.float64)), count + values.numel()
    return total / count
