"""The curvature of tasks with different designs, as if each had the mean of them."""

from collections.abc import Callable
from math import sqrt

import numpy as np
from scipy.linalg.lapack import dsyevd

from skvarpro._typing import Array
from skvarpro.core.linalg import Cholesky, dot, gram_of_rows, matmul
from skvarpro.core.tasks.axes import Axes


class MeanCurvature:
    """`M = diag(values) - LᵀL` on the axes: that of a task with the mean Gram matrix."""

    is_exact = False

    def __init__(self, axes: Axes, n_rows: float, modes: Array, sizes: Array, lam: float) -> None:
        self.axes, self.sizes = axes, sizes
        roots = np.sqrt(self.axes.values)
        images = self.axes.reduce(modes * np.sqrt(sizes)[:, None]) * roots
        inner, noise = gram_of_rows(images), lam
        if inner.size:
            # A task's few rows cannot tell the modes apart, which acts as a larger `lam`.
            spectrum, share = np.maximum(dsyevd(inner, compute_v=0)[0], 0), 1 / n_rows
            noise += share * spectrum.sum()
            for _ in range(5):
                ratios = spectrum / (spectrum + noise)
                slope = max(1 - share * dot(ratios, ratios), 1e-3)
                noise = max(noise + (lam - noise * (1 - share * ratios.sum())) / slope, lam)
        inner.flat[:: len(inner) + 1] += noise
        self.values = self.axes.values / noise
        self.low = Cholesky(inner).half_solve(images.T).T * (roots / sqrt(noise))

    def changes(self, modes: Array, sizes: Array, speeds: Array) -> Array:
        """See `Curvature`: for one mode of one task, this step is exact."""
        modes = self.axes.reduce(modes)
        whole = matmul(modes * modes, self.values[:, None])[:, 0]
        along = whole - (matmul(modes, self.low.T) ** 2).sum(axis=1)
        return np.maximum((speeds - 1) / np.maximum(along, 1e-12 * whole + 1e-300), -sizes)

    def preconditioner(self, pulls: Array) -> Callable[[Array], Array]:
        """Return the solve with `I + size M` for each mode."""
        axes, low, sizes = self.axes, self.low, self.sizes[:, None]
        if sizes.size**3 > 4 * self.values.size**2 or self.values.size < 40:
            values, basis, _ = dsyevd(np.diag(self.values) - gram_of_rows(low.T))
            scales = 1 / (1 + sizes * np.maximum(values, 0))
            return lambda rows: axes.expand(
                matmul(matmul(axes.reduce(rows), basis) * scales, basis.T)
            )
        scales = 1 / (1 + sizes * self.values)
        inverses = np.array(
            [np.eye(sizes.size) - gram_of_rows(low * row) for row in np.sqrt(sizes * scales)]
        )
        inverses = np.linalg.inv(inverses + 1e-14 * np.eye(sizes.size)) * sizes[:, :, None]

        def solve(rows: Array) -> Array:
            rows = axes.reduce(rows) * scales
            weights = np.einsum("jab,jb->ja", inverses, matmul(rows, low.T))
            return axes.expand(rows + matmul(weights, low) * scales)

        return solve
