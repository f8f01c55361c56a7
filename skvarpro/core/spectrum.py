"""Eigenvectors of `A diag(η) Aᵀ`, for inner problems that shift it by many different amounts."""

import numpy as np
from scipy.linalg import eigh, svd

from skvarpro._typing import Array
from skvarpro.core.linalg import EPS, gram_of_rows


def spectrum_of(rows: Array, shift: float = 0.0) -> tuple[Array, Array]:
    """Return the eigenvalues of `rows.T @ rows`, and its eigenvectors in rows.

    There are only as many as the shorter side of `rows`: the others are zero. They are accurate
    relative to their sum with `shift`.
    """
    if not rows.size:
        return np.empty(0), np.empty((0, rows.shape[1]))
    if len(rows) >= rows.shape[1]:
        values, vectors = eigh(gram_of_rows(rows.T), driver="evd", check_finite=False)
        if EPS * values[-1] <= 1e-7 * (values[0] + shift):
            return np.maximum(values, 0), np.ascontiguousarray(vectors.T)
    vectors, roots, _ = svd(rows.T, full_matrices=False, check_finite=False)
    return roots**2, np.ascontiguousarray(vectors.T)
