"""The principal axes of a design."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dsyevd

from skvarpro._typing import Array
from skvarpro.core.least_squares import Subproblem
from skvarpro.core.linalg import EPS, Cholesky, matmul, ones
from skvarpro.core.spectrum import spectrum_of

# Eigenvalues below this share of the largest have lost digits that a fit may need.
_RESOLVED = 1e-8


class Axes(NamedTuple):
    """A Gram matrix's eigenvalues, and the maps to and from its eigenvectors' coordinates."""

    values: Array
    reduce: Callable[[Array], Array]
    expand: Callable[[Array], Array]


def axes_of(values: Array, basis: Array) -> Axes:
    """Return the axes that lie in the rows of `basis`."""
    return Axes(values, lambda rows: matmul(rows, basis.T), lambda rows: matmul(rows, basis))


def diagonalize(data: Subproblem) -> Axes:
    """Return the axes of the design's row space, from the smaller of its Gram matrices."""
    design = data.whole.design
    if design.n_features <= design.n_samples:
        values, vectors, _ = dsyevd(data.gram.T)
        if values[0] > _RESOLVED * values[-1]:
            return axes_of(values, vectors.T)
        used = data.gram.diagonal() > 0
        rows = np.zeros((np.count_nonzero(used), used.size))  # a factor keeps small columns' digits
        rows[:, used] = np.tril(Cholesky(data.gram[np.ix_(used, used)]).lower).T
        return axes_of(*spectrum_of(rows))
    columns = data.columns
    values, vectors, _ = dsyevd(columns.outer(ones(data.size)).T)
    if (
        columns.fits_densely
        and not values[min(int(design.center), values.size - 1)] > _RESOLVED * values[-1]
    ):
        return axes_of(*spectrum_of(np.ascontiguousarray(columns.to_rows().T)))
    kept = values > 100 * EPS * values[-1]
    whitener = np.ascontiguousarray(vectors[:, kept] / np.sqrt(values[kept]))
    return Axes(
        values[kept],
        lambda rows: matmul(columns.predict(rows), whitener),
        lambda rows: columns.correlate(matmul(rows, whitener.T)),
    )
