"""Type aliases shared by the whole package."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Dense, sparse, DataFrame or LinearOperator: they have no common base class.
MatrixLike: TypeAlias = Any
# A NumPy array or a torch tensor, for code that uses only what the two have in common.
ArrayOrTensor: TypeAlias = Any
