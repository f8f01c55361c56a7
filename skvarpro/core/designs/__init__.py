"""The design matrix, whatever its storage, with centring, scaling and sample weights."""

from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from skvarpro._typing import Array, MatrixLike
from skvarpro.core.designs.base import Columns, Design
from skvarpro.core.designs.chunked import ChunkedDesign
from skvarpro.core.designs.chunks import Chunks
from skvarpro.core.designs.dense import DenseDesign
from skvarpro.core.designs.operator import OperatorDesign
from skvarpro.core.designs.sparse import SparseDesign

__all__ = ["Columns", "Design", "make_design"]


def make_design(
    X: MatrixLike, weights: Array | None = None, *, center: bool = False, standardize: bool = False
) -> Design:
    """Wrap a validated `X`: a contiguous float array, CSR or CSC matrix, operator or `Chunks`."""
    if isinstance(X, Chunks):
        return ChunkedDesign(X, weights, center, standardize)
    if isinstance(X, LinearOperator):
        return OperatorDesign(X, weights, center, standardize)
    return (SparseDesign if issparse(X) else DenseDesign)(X, weights, center, standardize)
