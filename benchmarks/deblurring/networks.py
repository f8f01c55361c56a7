"""The pretrained networks, with the noise level unknown."""

from io import BytesIO

import numpy as np
from PIL import Image

from benchmarks.deblurring.protocol import NOISE, load_kernel, mean_scores, problems
from benchmarks.memory import in_fresh_process
from benchmarks.tables import duration, timed
from skvarpro import IRestNetDeblur
from skvarpro.imaging import disc_kernel, motion_kernel, shake_kernel


def score_table(data, names, **options):
    yield "Configuration", "SSIM", "PSNR"
    for name in names:
        model = IRestNetDeblur(load_kernel(data, name), **options)
        ssim, psnr = mean_scores(model.predict, problems(data, name, boundary=model.boundary))
        yield name, f"{ssim:.4f}", f"{psnr:.2f}"


def paper(data):
    return score_table(data, ["GaussianA"], architecture="paper", boundary="periodic")


def fast(data):
    return score_table(data, NOISE, boundary="periodic")


def fast_open(data):
    return score_table(data, NOISE)


def as_file(image, quality=None):
    pixels = (255 * image.clip(0, 1)).round().astype(np.uint8)
    if quality is None:
        return pixels
    Image.fromarray(pixels).save(file := BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def photographs(data):
    """Default settings on 12 images with open borders."""
    shake = load_kernel(data, "levin3")
    cases = {
        "Levin 3, no noise": (shake, 0, None),
        "Levin 3, 8 bits": (shake, 0, as_file),
        "Levin 3, noise 0.01": (shake, 0.01, None),
        "Levin 3, noise 0.01, JPEG 90": (shake, 0.01, lambda y: as_file(y, 90)),
        "Levin 3, noise 0.01, JPEG 60": (shake, 0.01, lambda y: as_file(y, 60)),
        "Levin 3, noise 0.1, 8 bits": (shake, 0.1, as_file),
        "3 × 3 box, noise 0.01": (np.ones((3, 3)) / 9, 0.01, None),
        "Disc of radius 15, noise 0.005": (disc_kernel(15), 0.005, None),
        "Motion of 64 pixels, noise 0.005": (motion_kernel(64, 0), 0.005, None),
        "Shake of 65 pixels, noise 0.005": (shake_kernel(65, 0), 0.005, None),
    }
    yield "Blur", "Blurred", "Restored"
    for name, (kernel, noise, store) in cases.items():
        pairs = list(problems(data, None, kernel=kernel, noise=noise, count=12, boundary="open"))
        predict, store = IRestNetDeblur(kernel).predict, store or np.asarray
        methods = np.asarray, lambda y, predict=predict, store=store: predict(store(y))
        yield name, *("{:.3f}, {:.1f} dB".format(*mean_scores(f, pairs)) for f in methods)


def speed(data):
    kernel, times = load_kernel(data, "GaussianA"), {}
    for _ in range(5):  # in turns, so that all meet the same load
        for boundary in "periodic", "open":
            image = next(problems(data, "GaussianA", boundary=boundary)).blurred
            for architecture in "paper", "fast":
                model = IRestNetDeblur(kernel, architecture=architecture, boundary=boundary)
                seconds = timed(lambda model=model, image=image: model.predict(image), 2)[1]
                times.setdefault((boundary, architecture), []).append(seconds)
    yield "Boundary", "paper", "fast", "Ratio"
    for boundary in "periodic", "open":
        slow, quick = (min(times[boundary, name]) for name in ("paper", "fast"))
        yield boundary, duration(slow), duration(quick), f"{slow / quick:.1f}×"


def large_photograph(data):
    yield "Megapixels", "Time", "Peak memory"
    for height in 1000, 2000, 4000:
        seconds, memory = in_fresh_process(
            "IRestNetDeblur(disc_kernel(5)).predict(image)", height, 5, 0.01
        )
        yield 1.5 * height**2 / 1e6, duration(seconds), f"{memory:.2f} GB"
