"""Total-variation restoration written with explicit matrices, for a conic solver."""

import cvxpy as cp
import numpy as np
from scipy import ndimage, signal, sparse


def gradient_matrices(shape, spacing):
    basis = np.eye(np.prod(shape)).reshape(-1, *shape)
    parts = (np.diff(basis, axis=a, append=basis.take([-1], a)) for a in range(1, basis.ndim))
    return [
        sparse.csr_array(part.reshape(len(basis), -1).T / h)
        for part, h in zip(parts, spacing, strict=True)
    ]


def solve(y, alpha, *, kernel=None, boundary="open", loss="l2", spacing=None, bounds=None, at=None):
    """Return the optimal value for `y` with channels first, and an odd dense kernel.

    With an image `at`, return the objective there instead.
    """
    shape = scene = y.shape[1:]
    if kernel is not None and boundary == "open":
        scene = tuple(np.add(shape, kernel.shape) - 1)
    basis = np.eye(np.prod(scene)).reshape(-1, *scene)
    if kernel is None:
        blurred = basis
    elif boundary == "open":
        blurred = signal.convolve(basis, kernel[None] / kernel.sum(), "valid", "direct")
    else:
        blurred = ndimage.convolve(basis, kernel[None] / kernel.sum(), mode="wrap")
    x, data = cp.Variable((len(y), len(basis))), y.reshape(len(y), -1)
    misfit = cp.multiply(~np.isnan(data), x @ blurred.reshape(len(basis), -1) - np.nan_to_num(data))
    field = cp.vstack([x @ D.T for D in gradient_matrices(scene, spacing or [1] * len(shape))])
    objective = cp.sum(cp.abs(misfit)) if loss == "l1" else cp.sum_squares(misfit) / 2
    objective += alpha * cp.sum(cp.norm(field, axis=0))
    lower, upper = bounds or (None, None)
    limits = ([] if lower is None else [x >= lower]) + ([] if upper is None else [x <= upper])
    if at is None:
        return cp.Problem(cp.Minimize(objective), limits).solve(cp.CLARABEL)
    x.value = at.reshape(x.shape)
    return objective.value if all(limit.value(0) for limit in limits) else np.inf


def random_problem(seed):
    """Return `y`, `alpha` and options, covering every kind of restoration."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(3, 6, 3) if rng.uniform() < 0.2 else rng.integers(3, 11, 2)
    shape = (rng.choice([1, 1, 3]), *shape)
    y = (rng.uniform(size=shape).cumsum(-1) % 2 > 1) + 0.2 * rng.standard_normal(shape)
    options = {"loss": rng.choice(["l2", "l2", "l1"]).item()}
    if rng.uniform() < 0.4:
        y[np.broadcast_to(rng.uniform(size=shape[rng.integers(2) :]) < 0.3, shape)] = np.nan
    if rng.uniform() < 0.4:
        options["kernel"] = rng.uniform(0.1, 1, rng.choice([1, 3, 3], len(shape) - 1))
        options["boundary"] = rng.choice(["open", "periodic"]).item()
    if rng.uniform() < 0.3:
        options["spacing"] = rng.uniform(0.5, 3, len(shape) - 1).tolist()
    if rng.uniform() < 0.3:
        options["bounds"] = [(0, 1), (0.3, None), (None, 0.2)][rng.integers(3)]
    return y, 10 ** rng.uniform(-2.3, 0.7), options
