"""Checks of the data, which leave it as the designs expect and copy it only if they must."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.validation import validate_data

from skvarpro._checks import is_dask, refuse_dask
from skvarpro._typing import Array, MatrixLike
from skvarpro.core.designs import chunks
from skvarpro.core.tasks import TaskRows

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


class Inputs(NamedTuple):
    """Validated data. `y` is float64 with samples last; `dtype` is that of the results."""

    X: MatrixLike
    y: Array
    weights: Array | None
    dtype: np.dtype
    # The number of samples, each counted as often as its weight says.
    total_weight: float
    # Set if each row belongs to one task.
    task_rows: TaskRows | None = None


def _is_plain(array: Any, dimensions: tuple[int, ...]) -> bool:
    """Whether scikit-learn's checks, which take longer than a small fit, would change nothing."""
    return (
        type(array) is np.ndarray
        and array.dtype in _FLOATS
        and array.ndim in dimensions
        and array.size > 0
    )


def _check_chunks(X: Any, estimator: Any, reset: bool) -> chunks.Chunks:
    if is_dask(X) and not isinstance(getattr(X, "_meta", None), np.ndarray):
        raise ValueError(
            f"X must be a Dask array of NumPy chunks, got {X!r:.200}. For a Dask DataFrame, call"
            " to_dask_array(lengths=True)."
        )
    if np.isnan(X.shape).any():
        raise ValueError(f"X must have a known shape, got {X.shape}: call compute_chunk_sizes().")
    if X.ndim != 2 or not X.size or X.dtype.kind not in "biuf":
        raise ValueError(
            f"X must be a 2-D array of real numbers, got shape {X.shape} and dtype {X.dtype}."
        )
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return chunks.DaskChunks(X) if is_dask(X) else chunks.MappedChunks(X)


def check_design(
    X: MatrixLike, estimator: Any = None, reset: bool = True, chunked: bool = False
) -> MatrixLike:
    """Return `X` as a float array, a CSR or CSC matrix, or an operator.

    The estimator's record of the features is set or, without `reset`, compared. Whether `X` is
    finite is left to its first product. With `chunked`, data too large to hold comes as `Chunks`.
    """
    original = X
    if is_dask(X) or (isinstance(X, np.memmap) and X.size > chunks.MAX_MAPPED_ENTRIES):
        if chunked:
            return _check_chunks(X, estimator, reset)
        refuse_dask(X, "X", estimator)
    if hasattr(X, "iloc") and X.ndim == 2 and set(X.dtypes) <= set(_FLOATS):
        X = X.to_numpy()
    if isinstance(X, LinearOperator):
        if np.issubdtype(X.dtype, np.complexfloating):
            raise ValueError(f"X must be real, got a LinearOperator of dtype {X.dtype}.")
    elif not _is_plain(X, (2,)) and not (
        issparse(X) and X.format in ("csr", "csc") and X.dtype in _FLOATS and X.ndim == 2 and X.nnz
    ):
        if np.ma.is_masked(X):
            raise ValueError("X must have no missing values, got a masked array that hides some.")
        X = check_array(
            X,
            accept_sparse=("csr", "csc"),
            dtype=list(_FLOATS),
            ensure_all_finite=False,
            estimator=estimator,
            input_name="X",
        )
    if estimator is not None:
        state = vars(estimator)
        unnamed = original is X and "feature_names_in_" not in state
        if unnamed and reset:
            estimator.n_features_in_ = X.shape[1]
        elif not unnamed or state.get("n_features_in_") != X.shape[1]:
            validate_data(estimator, original, reset=reset, skip_check_array=True)
    if isinstance(X, np.ndarray) and not (X.flags.forc and X.flags.aligned):
        X = X.copy(order="K")
    return X


def check_target_given(y: Any, estimator: Any) -> None:
    """Refuse a `y` that is absent, in whole or in part."""
    if y is None:
        name = "This function" if estimator is None else type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if np.ma.is_masked(y):
        raise ValueError("y must have no missing values, got a masked array that hides some.")
    if np.isscalar(y):
        raise ValueError(f"y must have one value for each sample, got {y!r}.")


def check_target_size(y: Array, n_samples: int) -> None:
    """Refuse a `y` of another length than `X`."""
    if len(y) != n_samples:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_samples} and {len(y)}.")


def check_target(y: Any, n_samples: int, estimator: Any = None) -> Array:
    """Return a finite 1-D or 2-D `y` in float64, with the samples on the last axis."""
    if not _is_plain(y, (1, 2)):
        check_target_given(y, estimator)
        y = y.compute() if is_dask(y) else y
        y = y.toarray() if issparse(y) else y
        y = check_array(y, ensure_2d=False, dtype=np.float64, estimator=estimator, input_name="y")
    check_target_size(y, n_samples)
    if np.count_nonzero(np.isfinite(y)) < y.size:
        assert_all_finite(y, input_name="y")
        raise ValueError("Input y contains NaN or infinity.")
    return np.ascontiguousarray(y.T, dtype=np.float64)


def check_sample_weight(sample_weight: Any, n_samples: int) -> Array | None:
    """Return the weights, scaled to at most 1, or None if they are all equal."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_samples, float(sample_weight))
    weights = sample_weight
    if not _is_plain(weights, (1,)):
        weights = check_array(
            weights, ensure_2d=False, allow_nd=True, dtype=np.float64, input_name="sample_weight"
        )
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight must have shape ({n_samples},), got {weights.shape}.")
    least, largest = weights.min(), weights.max()
    if not 0 <= least <= largest < np.inf:
        wrong = largest if least >= 0 else least
        raise ValueError(f"sample_weight must be finite and >= 0, got {wrong}.")
    if largest == 0:
        raise ValueError("sample_weight must have a positive entry, got all weights zero.")
    return None if least == largest else weights.astype(np.float64) / float(largest)


def sum_weights(sample_weight: Any, n_samples: int) -> float:
    """Return the sum of valid weights."""
    if sample_weight is None:
        return n_samples
    with np.errstate(over="ignore"):
        return float(np.broadcast_to(np.asarray(sample_weight, np.float64), n_samples).sum())


def _is_plain_dask(y: Any, n_samples: int) -> bool:
    """Whether only the finiteness of `y` is left to check."""
    if not (is_dask(y) and hasattr(y, "chunks") and y.dtype.kind in "biuf"):
        return False
    return y.shape[:1] == (n_samples,) and (y.ndim == 1 or (y.ndim == 2 and y.shape[1] > 1))


def check_inputs(X: MatrixLike, y: Any, sample_weight: Any, estimator: Any = None) -> Inputs:
    """Validate the arguments of `fit`."""
    X = check_design(X, estimator, chunked=getattr(estimator, "_reads_chunks", False))
    if isinstance(X, chunks.DaskChunks) and _is_plain_dask(y, X.shape[0]):
        return weigh_inputs(X, chunks.LazyTarget(y), sample_weight)
    return weigh_inputs(X, check_target(y, X.shape[0], estimator), sample_weight)


def weigh_inputs(X: MatrixLike, y: Any, sample_weight: Any) -> Inputs:
    """Complete a validated `X` and `y` with their weights."""
    dtype = _FLOATS[1] if X.dtype == _FLOATS[1] else _FLOATS[0]
    if issparse(X) and dtype != _FLOATS[0]:  # SciPy would convert it for every product
        X = type(X)((X.data.astype(np.float64), X.indices, X.indptr), shape=X.shape)
    n_samples = X.shape[0]
    sample_weight = sample_weight.compute() if is_dask(sample_weight) else sample_weight
    weights = check_sample_weight(sample_weight, n_samples)
    return Inputs(X, y, weights, dtype, sum_weights(sample_weight, n_samples))
