"""Differences on a grid, along a sequence and over a graph."""

from functools import reduce
from math import comb, prod
from typing import Any

import numpy as np
from scipy import fft, sparse

from skvarpro._checks import check_count
from skvarpro._lazy import lazy
from skvarpro._typing import Array


def difference_operator(n_features: int, order: int = 1) -> sparse.csr_array:
    """Return the sparse matrix `L` with ``L @ w == np.diff(w, order)``.

    In `GeneralizedLasso`, order 1 gives the fused Lasso, and higher orders trend filtering.

    Examples
    --------
    >>> difference_operator(4, order=2).toarray()
    array([[ 1., -2.,  1.,  0.],
           [ 0.,  1., -2.,  1.]])
    """
    n_features, order = check_count(n_features, "n_features"), check_count(order, "order")
    n_rows = max(n_features - order, 0)
    stencil = [(-1.0) ** (order - k) * comb(order, k) for k in range(order + 1)]
    columns = (np.arange(n_rows)[:, None] + np.arange(order + 1)).ravel()
    bounds = np.arange(n_rows + 1) * (order + 1)
    return sparse.csr_array((np.tile(stencil, n_rows), columns, bounds), (n_rows, n_features))


def check_edges(edges: Any, n_nodes: int | None) -> Array:
    """Return the pairs of node indices of an undirected graph."""
    pairs = np.asarray(edges) if np.size(edges) else np.zeros((0, 2), np.intp)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iuf":
        raise ValueError(
            f"edges must be node indices of shape (n_edges, 2), got {pairs.dtype} {pairs.shape}."
        )
    with np.errstate(invalid="ignore"):
        valid = (pairs >= 0) & (pairs < (n_nodes or np.inf)) & (pairs == np.floor(pairs))
    if not valid.all():
        rule = "integers >= 0" if n_nodes is None else f"integers from 0 to {n_nodes - 1}"
        raise ValueError(f"edges must hold {rule}, got {pairs[~valid][0]}.")
    return np.ascontiguousarray(pairs, np.intp)


def graph_operator(edges: Any, n_nodes: int | None = None) -> sparse.csr_array:
    """Return the sparse matrix `L` that has the row ``w[j] - w[i]`` for each edge ``(i, j)``.

    By default the nodes run up to the largest index in `edges`.

    Examples
    --------
    >>> graph_operator([(0, 1), (2, 0)]).toarray()
    array([[-1.,  1.,  0.],
           [ 1.,  0., -1.]])
    """
    pairs = check_edges(edges, n_nodes if n_nodes is None else check_count(n_nodes, "n_nodes"))
    shape = (len(pairs), n_nodes or int(pairs.max(initial=0)) + 1)
    places = (np.arange(pairs.size) // 2, pairs.ravel())
    return sparse.csr_array((np.tile([-1.0, 1.0], len(pairs)), places), shape)


class Gradient:
    """Forward differences `D` over the last axes, zero across the border.

    A field has one component for each axis, along a new first axis.
    """

    def __init__(self, shape: tuple[int, ...], scales: tuple[float, ...] | None = None) -> None:
        self.shape, self.scales = shape, scales or (1.0,) * len(shape)
        self.size, self.axes = prod(shape), tuple(range(-len(shape), 0))

    def _pairs(self) -> list[tuple[tuple[Any, ...], tuple[Any, ...], float]]:
        """Return the index of the pixels with a next one, of these next ones, and the scale."""
        rests = ((slice(None),) * (-1 - axis) for axis in self.axes)
        return [
            ((..., slice(-1), *rest), (..., slice(1, None), *rest), scale)
            for rest, scale in zip(rests, self.scales, strict=True)
        ]

    def apply(self, x: Array) -> Array:
        """Return `Dx`."""
        field = np.zeros((len(self.axes), *x.shape))
        for component, (here, there, scale) in zip(field, self._pairs(), strict=True):
            np.subtract(x[there], x[here], out=component[here])
            if scale != 1:
                component *= scale
        return field

    def adjoint(self, field: Array) -> Array:
        """Return `Dᵀ field`, which is minus the divergence."""
        x = np.zeros(field.shape[1:])
        for component, (here, there, scale) in zip(field, self._pairs(), strict=True):
            flux = component[here] if scale == 1 else scale * component[here]
            x[there] += flux
            x[here] -= flux
        return x

    def norms(self, field: Array) -> Array:
        """Return the Euclidean norm at each pixel, over components and channels."""
        vectors = field.reshape(-1, *self.shape)
        return np.sqrt(np.einsum("i...,i...->...", vectors, vectors))

    @lazy
    def _inverse_eigenvalues(self) -> Array:
        angles = np.ix_(*(np.pi / 2 * np.arange(n) / n for n in self.shape))
        pairs = zip(self.scales, angles, strict=True)
        eigenvalues = reduce(np.add, ((2 * scale * np.sin(angle)) ** 2 for scale, angle in pairs))
        eigenvalues.flat[0] = np.inf
        return 1 / eigenvalues

    def least_field(self, source: Array) -> Array:
        """Return the shortest field whose adjoint is `source`, less its mean."""
        spectrum = fft.dctn(source, axes=self.axes) * self._inverse_eigenvalues
        return self.apply(fft.idctn(spectrum, axes=self.axes))

    @lazy
    def matrix(self) -> sparse.csr_array:
        """`D` for one channel."""
        pixels, blocks = np.arange(self.size).reshape(self.shape), []
        for here, there, scale in self._pairs():
            rows, following = pixels[here].ravel(), pixels[there].ravel()
            places = (np.tile(rows, 2), np.concatenate([rows, following]))
            values = np.repeat([-scale, scale], rows.size)
            blocks.append(sparse.csr_array((values, places), (self.size, self.size)))
        return sparse.csr_array(sparse.vstack(blocks))
