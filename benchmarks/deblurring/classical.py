"""Methods without learning."""

from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar
from skimage import restoration

from benchmarks.deblurring.protocol import LEVIN, NOISE, load_kernel, mean_scores, problems
from skvarpro import IRestNetDeblur
from skvarpro.imaging import estimate_noise, tv_restore
from skvarpro.proximal import var_deblur


def tuned(restore, cases, low, high):
    """Return `restore` with its first argument set for the best mean SSIM on these cases."""

    def loss(log):
        return -mean_scores(partial(restore, np.exp(log)), cases)[0]

    return partial(
        restore, np.exp(minimize_scalar(loss, bounds=np.log([low, high]), options={"xatol": 0.3}).x)
    )


def var(kernel, strength, y):
    """δ is 0.01, and λ follows the estimated noise."""
    planes = y.transpose(2, 0, 1).astype(np.float32)
    lam = strength * estimate_noise(y) ** 1.5
    return var_deblur(planes, kernel, lam, 0.01, tol=1e-2).transpose(1, 2, 0)


def blurred_and_var(data):
    yield "Configuration", "Blurred", "VAR"
    for name in NOISE:
        validation = list(problems(data, name, split="val", count=6))
        restore = tuned(partial(var, load_kernel(data, name)), validation, 1e-3, 5e-2)
        yield (
            name,
            *(f"{mean_scores(f, problems(data, name))[0]:.4f}" for f in (np.asarray, restore)),
        )


def wiener(kernel, balance, y):
    return np.dstack(
        [restoration.wiener(plane, kernel, balance).clip(0, 1) for plane in y.transpose(2, 0, 1)]
    )


def richardson_lucy(kernel, count, y):
    """Its convolutions pad with zeros, so it gets a wide periodic margin."""
    planes = (
        np.pad(y.clip(1e-3), [(32, 32), (32, 32), (0, 0)], "wrap")
        .transpose(2, 0, 1)
        .astype(np.float32)
    )
    restored = np.dstack(
        [restoration.richardson_lucy(plane, kernel, round(count)) for plane in planes]
    )
    return restored[32:-32, 32:-32]


def total_variation(kernel, alpha, y):
    return tv_restore(y, alpha, kernel=kernel, boundary="periodic", tol=1e-2)


def levin(data):
    """Each kernel has 5 images, circular blur and noise of 0.01. The others are tuned on them."""
    rivals = [(wiener, 1e-3, 0.3), (richardson_lucy, 6, 50), (total_variation, 3e-4, 5e-3)]
    yield "Kernel", "Wiener", "Richardson-Lucy", "Total variation", "IRestNetDeblur"
    for mode, label in ("RGB", "colour"), ("L", "grey"):
        rows = []
        for index, name in enumerate(LEVIN):
            kernel = load_kernel(data, name)
            cases = list(problems(data, name, first=5 * index, count=5, mode=mode))
            methods = [tuned(partial(method, kernel), cases, *limits) for method, *limits in rivals]
            methods.append(IRestNetDeblur(kernel, boundary="periodic").predict)
            rows.append([mean_scores(method, cases) for method in methods])
            yield f"{index + 1}, {label}", *("{:.3f}, {:.1f} dB".format(*cell) for cell in rows[-1])
        yield (
            f"Mean, {label}",
            *("{:.3f}, {:.1f} dB".format(*cell) for cell in np.mean(rows, axis=0)),
        )
