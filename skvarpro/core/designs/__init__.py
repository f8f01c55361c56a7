"""The design matrix, whatever its storage, with centring, scaling and sample weights."""

from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from skvarpro._typing import Array, MatrixLike
from skvarpro.core.designs.base import Columns, Design
from skvarpro.core.designs.dense import DenseDesign
from skvarpro.core.designs.operator import OperatorDesign
from skvarpro.core.designs.sparse import SparseDesign

__all__ = ["Columns", "Design", "make_design"]


def make_design(
    X: MatrixLike, weights: Array | None = None, *, center: bool = False, standardize: bool = False
) -> Design:
    """Wrap a validated `X`: a contiguous float array, a CSR or CSC matrix, or an operator."""
    if isinstance(X, LinearOperator):
        return OperatorDesign(X, weights, center, standardize)
    return (SparseDesign if issparse(X) else DenseDesign)(X, weights, center, standardize)
