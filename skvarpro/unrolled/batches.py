"""Training batches. Each is a function of its seed and index, so that a run can be resumed."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from skvarpro._typing import Array
from skvarpro.core.operators.blur import Frame, convolve, transfer
from skvarpro.unrolled.inference import Scene
from skvarpro.unrolled.noise import describe_noise
from skvarpro.unrolled.observation import NO_BOUNDS, Observation
from skvarpro.unrolled.regularizer import STRIDE
from skvarpro.unrolled.simulation import (
    add_camera_noise,
    brighten_highlights,
    random_crop,
    random_kernel,
)


class Batch(NamedTuple):
    """Problems with their answers, which are on the same grid."""

    observation: Observation
    sharp: Tensor
    is_open: bool


@dataclass(kw_only=True)
class Batches(Dataset[Batch]):
    """An endless sequence of batches of `size` crops, `side` pixels wide at most."""

    size: int
    side: int
    seed: int
    #: Whether `observation.noise` is the truth, which a network must estimate, or an estimate.
    is_simulated = False

    def sample(self, rng: Generator, is_open: bool) -> tuple[Observation, Array]:
        raise NotImplementedError

    def is_open(self, index: int) -> bool:
        return True

    def identity(self) -> Any:
        """Return what a resumed run must share with the first."""
        return vars(self)

    def __getitem__(self, index: int) -> Batch:
        rng, is_open = np.random.default_rng([self.seed, index]), self.is_open(index)
        observations, sharp = zip(
            *(self.sample(rng, is_open) for _ in range(self.size)), strict=True
        )
        rgb = np.stack([np.broadcast_to(image, (3, *image.shape[1:])) for image in sharp])
        return Batch(Observation.join(list(observations)), torch.from_numpy(rgb), is_open)


@dataclass(kw_only=True)
class SimulatedBatches(Batches):
    """Crops of 8-bit RGB photographs, blurred anew each time.

    Without a `kernel`, or a range of white `noise`, each crop draws its own kind.
    """

    photos: list[Array]
    kernel: Array | None = None
    noise: tuple[float, float] | None = None
    is_simulated = True

    def is_open(self, index: int) -> bool:
        return index % 3 == 2

    def sample(self, rng: Generator, is_open: bool) -> tuple[Observation, Array]:
        grid = (self.side, self.side)
        sharp = random_crop(rng, self.photos[rng.integers(len(self.photos))], self.side)
        kernel = random_kernel(rng, self.side) if self.kernel is None else self.kernel
        is_burnt = self.noise is None and rng.uniform() < 0.04
        scene = brighten_highlights(rng, sharp) if is_burnt else sharp
        clean = convolve(scene, transfer(kernel, grid, np.float32))
        if is_burnt:
            sharp, clean = scene.clip(max=1), clean.clip(max=1)
        if self.noise is None:
            blurred = add_camera_noise(rng, clean)
        else:
            blurred = clean + rng.uniform(*self.noise) * rng.standard_normal(
                clean.shape, np.float32
            )
        # Hiding the band that wraps round leaves what a camera would have seen.
        margins = np.add(kernel.shape, rng.integers(self.side // 8, size=2)) * is_open
        frame = Frame(tuple((self.side - margins).tolist()), grid)
        box = np.array(NO_BOUNDS if rng.uniform() < 0.06 else (0, 1))
        noise = describe_noise((blurred - clean)[frame.window])
        return Observation.of(blurred[frame.window], kernel, frame, box, noise), sharp


@dataclass(kw_only=True)
class PairBatches(Batches):
    """Crops of given pairs. A crop has open borders, whatever those of its image are."""

    pairs: list[tuple[Scene, Array]]
    kernel: Array

    def __post_init__(self) -> None:
        shape = np.min([sharp.shape[1:] for _, sharp in self.pairs], axis=0).clip(max=self.side)
        self.frame = Frame.around(tuple(shape.tolist()), self.kernel, STRIDE)

    def identity(self) -> Any:
        # The estimates of the noise vary with the device.
        return vars(self) | {"pairs": [(scene.planes, sharp) for scene, sharp in self.pairs]}

    def sample(self, rng: Generator, is_open: bool) -> tuple[Observation, Array]:
        (blurred, box, noise), sharp = self.pairs[rng.integers(len(self.pairs))]
        height, width = self.frame.shape
        top, left = rng.integers(np.subtract(sharp.shape[1:], self.frame.shape) + 1)
        crop = np.s_[:, top : top + height, left : left + width]
        observation = Observation.of(blurred[crop], self.kernel, self.frame, box, noise)
        return observation, self.frame.embed(sharp[crop])
