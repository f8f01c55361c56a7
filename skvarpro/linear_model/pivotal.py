"""The `alpha` of the square-root Lasso that needs no estimate of the noise."""

from math import sqrt

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, chdtri

from skvarpro._typing import Array
from skvarpro.core.designs import Design
from skvarpro.core.linalg import BLOCK_ENTRIES
from skvarpro.core.penalties import Penalty

# The chance that pure noise selects anything.
LEVEL = 0.05


def pivotal_alpha(design: Design, penalty: Penalty, count: float) -> float:
    """Return an `alpha` that keeps the model empty on Gaussian noise, but for a chance `LEVEL`.

    A group enters if `|A_gᵀy| > alpha c_g √n |y|`. With `m` degrees of freedom in `y`, the tail of
    `m |A_gᵀy|² / (n |y|²)` is below that of `χ²` times the top eigenvalue of `A_gᵀA_g / n`.
    """
    terms = np.flatnonzero((penalty.weights > 0) & (penalty.weights < np.inf))
    n_free = design.center + penalty.sizes[penalty.free_terms].sum()
    spreads = _top_eigenvalues(design, penalty, terms) / penalty.weights[terms] ** 2
    sizes, spreads = penalty.sizes[terms][spreads > 0], spreads[spreads > 0]
    if not spreads.size:
        return 1.0  # no term can enter
    if np.ptp(sizes) == np.ptp(spreads) == 0:
        threshold = spreads[0] * chdtri(sizes[0], LEVEL / sizes.size)
    else:
        unit = spreads.max()
        high = 2 * chdtri(sizes.max(), LEVEL / sizes.size)
        threshold = unit * brentq(
            lambda t: chdtrc(sizes, t * unit / spreads).sum() - LEVEL, 0, high
        )
    return sqrt(threshold / max(count - n_free, 1))


def _top_eigenvalues(design: Design, penalty: Penalty, terms: Array) -> Array:
    """Return the top eigenvalue of `A_gᵀA_g / n` for these groups of a standardised design."""
    tops, sizes = np.ones(terms.size), penalty.sizes[terms]
    for size in np.unique(sizes[sizes > design.center]):  # one centred column has variance 1
        positions = np.flatnonzero(sizes == size)
        n_blocks = min(
            1 + positions.size * size * design.n_samples // (8 * BLOCK_ENTRIES), positions.size
        )
        for block in np.array_split(positions, n_blocks):
            columns = design.take(penalty.columns(terms[block]))
            if size == 1:
                tops[block] = columns.exact_squared_norms / design.n_samples
                continue
            rows = columns.to_rows().reshape(block.size, size, -1)
            rows = rows if size <= design.n_samples else rows.swapaxes(1, 2)
            tops[block] = np.linalg.eigvalsh(rows @ rows.swapaxes(1, 2))[:, -1] / design.n_samples
    return tops
