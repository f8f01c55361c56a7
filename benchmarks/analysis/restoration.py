"""Total variation against scikit-image and pyproximal.

We run to a certified `tol`. A peer needs no certificate: it passes once its objective is within
`tol` of ours, and is charged only for the iterations known to fall short.
"""

from contextlib import suppress
from time import process_time

import numpy as np
import pylops
import pyproximal
from scipy import ndimage
from skimage import data as samples
from skimage.restoration import denoise_tv_chambolle

from benchmarks.memory import in_fresh_process
from benchmarks.tables import duration, timed
from skvarpro.imaging import tv_restore


def objective(x, y, alpha, loss="l2"):
    """Channels come first."""
    misfit, squares = np.nan_to_num(x - y), 0
    for axis in range(1, x.ndim):
        squares += (np.diff(x, axis=axis, append=x.take([-1], axis)) ** 2).sum(axis=0)
    return (abs(misfit) if loss == "l1" else misfit**2 / 2).sum() + alpha * np.sqrt(squares).sum()


def noisy(image, level=0.1):
    return image + level * np.random.default_rng(0).standard_normal(image.shape)


def denoising(data, limit=20):
    camera = samples.camera() / 255
    blobs = samples.binary_blobs(128, 0.15, 3, rng=0)
    images = {
        "256²": camera[::2, ::2],
        "256², colour": samples.astronaut()[::2, ::2].transpose(2, 0, 1) / 255,
        "1024²": samples.retina()[200:1224, 200:1224, 1] / 255,
        "128³": 0.2 + 0.6 * ndimage.gaussian_filter(blobs * 1.0, 1),
    }
    yield (
        "Image",
        "α",
        "Ours",
        "scikit-image, equal objective",
        "At its defaults",
        "Its error there",
    )
    for name, image in images.items():
        y = noisy(image if "colour" in name else image[None])
        # It restores channels singly, which is another problem, so there we do the same.
        for alpha in 0.05, 0.2, 0.5:

            def judge(x, y=y, alpha=alpha):
                return sum(objective(a[None], b[None], alpha) for a, b in zip(x, y, strict=True))

            def chambolle(y=y, alpha=alpha, **options):
                return denoise_tv_chambolle(y, alpha, channel_axis=0, **options)

            tv_restore(y[0, :8], alpha)
            x, ours = timed(lambda y=y, alpha=alpha: [tv_restore(plane, alpha) for plane in y])
            loose, at_defaults = timed(chambolle)
            count = round(limit * ours / timed(lambda: chambolle(eps=0, max_num_iter=6), 1)[1] * 6)
            bound = "> "
            while True:
                peer, seconds = timed(lambda count=count: chambolle(eps=0, max_num_iter=count), 1)
                if judge(peer) > (1 + 1e-4) * judge(x):
                    break
                count, bound = int(count * 0.8), ""
            ratios = f"{bound}{seconds / ours:.0f}×", f"{at_defaults / ours:.1f}×"
            yield name, alpha, duration(ours), *ratios, f"{judge(loose) / judge(x) - 1:.0e}"


def pyproximal_history(y, alpha, loss, tau, count, limit=np.inf, target=0):
    """Return the times and objectives of its primal-dual method, less the time of judging."""
    derivatives = [pylops.FirstDerivative(y.shape, axis, kind="forward") for axis in (1, 2)]
    known, values = ~np.isnan(y).ravel(), np.nan_to_num(y).ravel()
    if loss == "l1":
        fit = pyproximal.L1(g=values)
    elif known.all():
        fit = pyproximal.L2(b=values)
    else:
        fit = MaskedL2(known, values)
    history, counter = [(0.0, np.inf)], iter(range(count))

    def record(x):
        nonlocal resumed
        if next(counter) % 10 == 9:
            seconds = history[-1][0] + process_time() - resumed
            history.append((seconds, objective(x.reshape(y.shape), y, alpha, loss)))
            if seconds > limit or history[-1][1] <= target:
                raise TimeoutError
            resumed = process_time()

    start = np.where(known, values, np.nanmean(y))
    penalty, resumed = pyproximal.L21(2 * len(y), alpha), process_time()
    with suppress(TimeoutError):
        pyproximal.optimization.primaldual.PrimalDual(
            fit,
            penalty,
            pylops.VStack(derivatives),
            start,
            tau,
            1 / (8 * tau),
            niter=count,
            callback=record,
        )
    return np.array(history)


class MaskedL2(pyproximal.ProxOperator):
    """The closed form, since its own `L2` would solve for a mask iteratively."""

    def __init__(self, known, values):
        super().__init__()
        self.known, self.values = known * 1.0, values

    def __call__(self, x):
        return (self.known * (x - self.values) ** 2).sum() / 2

    def prox(self, x, tau):
        return (x + tau * self.values) / (1 + tau * self.known)


def best_step(y, alpha, loss, tol):
    """Tune the primal step on a piece of the problem."""
    piece = np.ascontiguousarray(y[:: max(1, len(y) // 10), 50:98, 50:98])
    alpha *= (len(piece) / len(y)) ** 0.5
    optimum = objective(
        tv_restore(piece, alpha, loss=loss, channel_axis=0, tol=tol), piece, alpha, loss
    )

    def effort(tau):
        history = pyproximal_history(piece, alpha, loss, tau, 1500, target=(1 + tol) * optimum)
        return len(history), history[-1, 1]

    return min(0.003 * 2.0 ** np.arange(10), key=effort)


def primal_dual(data, limit=6):
    rng, photo = np.random.default_rng(0), samples.coffee()[:384, :512].transpose(2, 0, 1) / 255
    cube = np.load(data / "indian_pines.npz")["cube"].transpose(2, 0, 1).astype(float)
    camera = samples.camera()[None, ::2, ::2] / 255
    impulses = np.where(
        rng.uniform(size=camera.shape) < 0.2, rng.integers(2, size=camera.shape), camera
    )
    sampled = np.where(rng.uniform(size=photo.shape[1:]) < 0.3, photo, np.nan)
    cases = [
        ("Indian Pines", noisy(cube / cube.max(), 0.05), 0.5, "l2"),
        ("Inpainting, 30% known", sampled, 0.02, "l2"),
        ("Inpainting, 30% known", sampled, 0.1, "l2"),
        ("TV-L1, 256²", impulses, 0.7, "l1"),
        ("TV-L1, 256²", impulses, 2.0, "l1"),
    ]
    yield "Problem", "α", "To 1e-4", "To 1e-6"
    for name, y, alpha, loss in cases:
        cells, y = [], np.ascontiguousarray(y)
        for tol in 1e-4, 1e-6:
            tau, options = (
                best_step(y, alpha, loss, tol),
                {"loss": loss, "channel_axis": 0, "tol": tol},
            )
            x, ours = timed(
                lambda y=y, alpha=alpha, options=options: tv_restore(y, alpha, **options)
            )
            target = (1 + tol) * objective(x, y, alpha, loss)
            history = pyproximal_history(y, alpha, loss, tau, 10**5, limit * ours, target)
            bound, seconds = (
                ("> ", history[-1, 0]) if history[-1, 1] > target else ("", history[-2, 0])
            )
            cells.append(f"{bound}{seconds / ours:.1f}× ({duration(ours)})")
        yield name, alpha, *cells


def large_photograph(data):
    yield "Megapixels", "Time", "Peak memory"
    for height in 1000, 2000, 4000:
        seconds, memory = in_fresh_process("tv_restore(image)", height)
        yield 1.5 * height**2 / 1e6, duration(seconds), f"{memory:.2f} GB"
