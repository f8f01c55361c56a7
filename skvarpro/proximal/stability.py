"""Certificates that a feed-forward network is averaged, after Combettes and Pesquet (2020).

They cover `x ↦ R_K(W_K … R_1(W_1 x + b_1) … + b_K)` with proximity operators `R_k`, as a map of
`x` with all else fixed. They say nothing of a change in the biases, which hold the blurred
image, nor of the trained networks, whose regularisers are not quadratic and whose parameters
depend on the image.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from skvarpro._checks import check_real_array
from skvarpro._typing import Array
from skvarpro.core.linalg import EPS
from skvarpro.core.operators.blur import (
    centered_kernel,
    check_kernel_fits,
    convolve,
    normalized_kernel,
    roughness,
    transfer,
)
from skvarpro.proximal.barriers import Box


class Stability(NamedTuple):
    """What is certified: a Lipschitz constant, and the least α of averagedness, if there is one."""

    lipschitz: float
    alpha: float | None


def _lipschitz(block_norms: list[list[float]]) -> float:
    """Return `θ_{K-1} / 2^{K-1}`, given `block_norms[k][j] = ‖W_k ⋯ W_{k-j}‖`."""
    bounds = [2.0]
    for norms in block_norms:
        terms = enumerate(zip(reversed(bounds), norms, strict=True), start=1)
        bounds.append(sum(bound * norm * 0.5**j for j, (bound, norm) in terms))
    # A direction that every layer keeps makes the bound exactly 1, but for rounding.
    return 1.0 if 0 < bounds[-1] - 1 <= 8 * len(block_norms) * EPS else bounds[-1]


def _least_alpha(holds: Callable[[float], bool]) -> float:
    """Bisect between 1/2 and 1, where the condition is known to hold."""
    low, high = 0.5, 0.5 if holds(0.5) else 1.0
    while low < (middle := (low + high) / 2) < high:
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def _shift_condition(
    alpha: float, depth: int, lipschitz: float, distance: Callable[[float], float]
) -> bool:
    """Condition (ii) of the theorem over `2^K`, with `distance(c) = ‖W - cI‖`."""
    scale = 2.0 ** min(depth, 1000)
    return (distance(scale * (1 - alpha)) - distance(0)) / scale <= alpha - lipschitz


def network_stability(matrices: Sequence[Array]) -> Stability:
    """Certify a network from its weight matrices, the first layer's first.

    Examples
    --------
    >>> network_stability([np.eye(2) / 2, np.eye(2)])
    Stability(lipschitz=0.5, alpha=0.625)
    """
    matrices = [check_real_array(matrix, "matrices") for matrix in matrices]
    shapes = [matrix.shape for matrix in matrices]
    if {len(shape) for shape in shapes} != {2} or any(a[0] != b[1] for a, b in pairwise(shapes)):
        raise ValueError(f"matrices must be matrices that can be applied in turn, got {shapes}.")
    depth = len(matrices)
    blocks = (accumulate(matrices[k::-1], np.matmul) for k in range(depth))
    lipschitz = _lipschitz([[float(np.linalg.norm(block, 2)) for block in row] for row in blocks])
    if lipschitz > 1 or shapes[0][1] != shapes[-1][0]:
        return Stability(lipschitz, None)
    if lipschitz == 0:
        return Stability(0.0, 0.5)
    whole = reduce(np.matmul, matrices[::-1])
    least = np.linalg.eigvalsh(whole + whole.T)[0] / 2
    half = 2.0 ** min(depth - 1, 1000)

    def distance(shift: float) -> float:
        return float(np.linalg.norm(whole - shift * np.eye(len(whole)), 2))

    def holds(alpha: float) -> bool:
        # Condition (iii) is weakest at the largest η that it allows.
        theta, norm = lipschitz * half, distance(0)
        slack = alpha * (distance((1 - alpha) * theta / alpha) - norm) * (1 - norm / theta)
        is_third = alpha * theta + slack <= half * (alpha - 0.5) + (1 - alpha) * least
        return (lipschitz <= alpha and is_third) or _shift_condition(
            alpha, depth, lipschitz, distance
        )

    return Stability(lipschitz, _least_alpha(holds))


class QuadraticNetwork:
    """The interior-point method, unrolled on `½‖Hx - y‖² + ½ λ ‖Dx‖²` over `0 <= x <= 1`.

    Layer `k` is `x ← prox_{γμB}((I - γ(HᵀH + λDᵀD)) x + γHᵀy)`. The blur `H` and the differences
    `D` are periodic.

    Parameters
    ----------
    kernel : array-like
        The blur.
    shape : tuple of two ints
        The height and width of the images.
    gammas, lams, mus : array-like of shape (n_layers,) or float
        Each layer's step, regularisation and barrier weight.

    Examples
    --------
    >>> network = QuadraticNetwork(np.ones((3, 3)), (16, 16), [1.0, 1.5], 0.01, 1e-4)
    >>> np.round(network.stability(), 3)
    array([0.917, 0.849])
    """

    def __init__(
        self, kernel: Array, shape: tuple[int, int], gammas: Array, lams: Array, mus: Array
    ) -> None:
        kernel, self.shape = normalized_kernel(kernel), tuple(shape)
        check_kernel_fits(kernel, self.shape)
        named = {"gammas": gammas, "lams": lams, "mus": mus}
        values = (check_real_array(value, name).ravel() for name, value in named.items())
        self.gammas, self.lams, self.mus = np.broadcast_arrays(*values)
        if min(self.gammas.min(), self.mus.min()) <= 0 or self.lams.min() < 0:
            raise ValueError(f"gammas and mus must be > 0, and lams >= 0, got {named}.")
        self.blur = transfer(centered_kernel(kernel), self.shape)
        normal, rough = np.abs(self.blur) ** 2, roughness(self.shape)
        pairs = zip(self.gammas, self.lams, strict=True)
        self.eigenvalues = [1 - gamma * (normal + lam * rough) for gamma, lam in pairs]

    def __call__(self, x: Array, blurred: Array) -> Array:
        """Apply the layers to `x`, with the biases that `blurred` gives."""
        x, blurred = check_real_array(x, "x"), check_real_array(blurred, "blurred")
        if {x.shape[-2:], blurred.shape[-2:]} != {self.shape}:
            raise ValueError(
                f"x and blurred must end in shape {self.shape}, got {x.shape} and {blurred.shape}."
            )
        target = convolve(blurred, self.blur.conj())
        for eigenvalues, gamma, mu in zip(self.eigenvalues, self.gammas, self.mus, strict=True):
            x = Box(0, 1).prox(convolve(x, eigenvalues) + gamma * target, gamma * mu)
        return x

    def stability(self) -> Stability:
        """Certify the network as a map of `x`, from eigenvalues alone."""
        depth = len(self.eigenvalues)
        blocks = (accumulate(self.eigenvalues[k::-1], np.multiply) for k in range(depth))
        lipschitz = _lipschitz([[float(abs(block).max()) for block in row] for row in blocks])
        if lipschitz > 1:
            return Stability(lipschitz, None)
        whole = reduce(np.multiply, self.eigenvalues)
        ends = np.array([whole.min(), whole.max()])

        def holds(alpha: float) -> bool:
            return _shift_condition(alpha, depth, lipschitz, lambda c: float(abs(ends - c).max()))

        return Stability(lipschitz, _least_alpha(holds))
