"""The test problems of Bertocchi et al. (2020), and the one judge of a restoration."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import signal
from skimage.metrics import structural_similarity

SIDE, FRAME = 256, 6
NOISE = {
    "GaussianA": (0.008, 0.008),
    "GaussianB": (0.01, 0.05),
    "GaussianC": (0.04, 0.04),
    "MotionA": (0.01, 0.01),
    "MotionB": (0.01, 0.01),
    "Square": (0.01, 0.01),
}
LEVIN = [f"levin{number}" for number in range(1, 9)]


class Problem(NamedTuple):
    sharp: np.ndarray
    blurred: np.ndarray


def load_kernel(data, name):
    """The stored kernels are for correlation."""
    return np.load(data / "kernels.npz")[name][::-1, ::-1]


def problems(
    data,
    name,
    *,
    split="test",
    first=0,
    count=200,
    boundary="periodic",
    mode="RGB",
    kernel=None,
    noise=0.01,
):
    """Yield the central crops, blurred circularly or, if open, with their true surroundings."""
    kernel = load_kernel(data, name) if name else kernel
    down, across = np.array(kernel.shape) // 2
    paths = sorted((data / "images" / split).glob("*.jpg"))
    for index, path in enumerate(paths[first : first + count], first):
        photo = np.atleast_3d(np.asarray(Image.open(path).convert(mode))) / 255
        top, left = ((length - SIDE) // 2 for length in photo.shape[:2])
        sharp = photo[top : top + SIDE, left : left + SIDE]
        if boundary == "open":
            scene = photo[top - down : top + SIDE + down, left - across : left + SIDE + across]
        else:
            scene = np.pad(sharp, [(down, down), (across, across), (0, 0)], mode="wrap")
        rng = np.random.default_rng(index)
        level = rng.uniform(*NOISE.get(name, (noise, noise)))
        errors = level * rng.standard_normal(sharp.shape[::-1]).transpose(1, 2, 0)
        yield Problem(sharp, signal.fftconvolve(scene, kernel[..., None], "valid") + errors)


def judge(restored, sharp):
    """Return SSIM and PSNR inside the frame."""
    restored, sharp = (image[FRAME:-FRAME, FRAME:-FRAME] for image in (restored, sharp))
    options = {"gaussian_weights": True, "data_range": 1, "channel_axis": -1}
    ssim = structural_similarity(restored.astype(float), sharp, **options)
    return ssim, -10 * np.log10(np.mean((restored - sharp) ** 2))


def mean_scores(restore, cases):
    return np.mean([judge(restore(case.blurred), case.sharp) for case in cases], axis=0)
