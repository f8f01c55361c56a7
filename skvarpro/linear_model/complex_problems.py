"""Complex problems as real ones."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from skvarpro._checks import refuse_dask
from skvarpro._typing import Array, MatrixLike


class RealEmbedding(NamedTuple):
    """A real design and target, and the label of each column's group."""

    X: MatrixLike
    y: Array
    groups: Array


def _interleave(values: Array) -> Array:
    """Follow each row of the real part by that of the imaginary part."""
    return np.stack([values.real, values.imag], axis=1).reshape(-1, *values.shape[1:])


def real_embedding(A: MatrixLike, y: Any) -> RealEmbedding:
    """Turn the complex system ``A x = y`` into a real one of twice the size.

    Real and imaginary parts alternate, in rows and in columns, so the complex solution is
    ``coef_[..., ::2] + 1j * coef_[..., 1::2]`` and a group norm on the pairs is ``Σ |x_j|``.
    Fit with ``fit_intercept=False``. The loss is a mean over twice as many rows, so to minimise
    ``|y - Ax|² / (2 n_samples) + a Σ |x_j|``, set ``alpha = a / 2``.

    Parameters
    ----------
    A : array-like, sparse matrix or LinearOperator of shape (n_samples, n_features)
        The complex design.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
        The complex targets.

    Returns
    -------
    X : array, sparse matrix or LinearOperator of shape (2 * n_samples, 2 * n_features)
        Stored as ``A`` is.
    y : ndarray of shape (2 * n_samples,) or (2 * n_samples, n_targets)
        The real targets.
    groups : ndarray of shape (2 * n_features,)
        Labels that pair the columns.

    Examples
    --------
    >>> from skvarpro import VarProGroupLasso, real_embedding
    >>> X, y, groups = real_embedding([[1j]], [3 + 4j])
    >>> VarProGroupLasso(0.5, groups=groups, fit_intercept=False).fit(X, y).coef_
    array([ 3.2, -2.4])
    """
    refuse_dask(A, "A")
    if not (sparse.issparse(A) or isinstance(A, LinearOperator)):
        A = np.asarray(A)
    y = np.asarray(y)
    if len(A.shape) != 2 or A.dtype.kind not in "biufc":
        raise ValueError(f"A must be a 2-D matrix of numbers, got {A.dtype} of shape {A.shape}.")
    n_samples, n_features = A.shape
    if y.ndim not in (1, 2) or len(y) != n_samples or y.dtype.kind not in "biufc":
        raise ValueError(
            f"y must have {n_samples} rows of numbers, got {y.dtype} of shape {y.shape}."
        )
    if isinstance(A, LinearOperator):
        X = LinearOperator(
            (2 * n_samples, 2 * n_features),
            matvec=lambda x: _interleave(A.matvec(x.ravel()[::2] + 1j * x.ravel()[1::2])),
            rmatvec=lambda r: _interleave(A.rmatvec(r.ravel()[::2] + 1j * r.ravel()[1::2])),
            dtype=np.float64,
        )
    else:
        identity, rotation = np.eye(2), np.array([[0.0, -1.0], [1.0, 0.0]])
        if sparse.issparse(A):
            A = A.tocsr()
            X = sparse.kron(A.real, identity, "csr") + sparse.kron(A.imag, rotation, "csr")
        else:
            X = np.kron(A.real, identity) + np.kron(A.imag, rotation)
    return RealEmbedding(X, _interleave(y).astype(np.float64), np.arange(n_features).repeat(2))
