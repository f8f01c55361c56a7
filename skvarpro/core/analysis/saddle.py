"""Solvers for the Newton system of the generalised Lasso, `[[G, Lᵀ], [L, -diag(E)]]`.

`G = AᵀA`. Each is a function of `E` that returns a solver, which takes and returns two blocks.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import reverse_cuthill_mckee

from skvarpro._typing import Array
from skvarpro.core.analysis.base import factor_laplacian
from skvarpro.core.designs import Columns, Design
from skvarpro.core.linalg import Cholesky, gram_of_rows, matmul

Solver: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]
System: TypeAlias = Callable[[Array], Solver]

# This share of `G`'s diagonal is added to it, and of `L G⁻¹ Lᵀ`'s to `E` in normal equations.
_DAMPING, _LEAST_SLACK = 1e-10, 1e-11
_MAX_BANDWIDTH = 16
_MAX_DENSE_ENTRIES = 2 * 10**8


def leading_columns(operator: Any) -> Array | None:
    """Return the first column of each row if these all differ, which proves full row rank."""
    first = operator.indices[operator.indptr[:-1]]
    return first if np.bincount(first, minlength=1).max() <= 1 else None


def sparse_rows(design: Design) -> Any:
    """Return the design before centring, if its Gram matrix is sparse too, and else None."""
    X, limit = design.X, 20 * sum(design.X.shape)
    if isinstance(X, np.ndarray) and X.size > limit and np.count_nonzero(X[0]) <= 8:
        X = sparse.csr_array(X) if np.count_nonzero(X) <= limit else X
    if not sparse.issparse(X):
        return None
    X = sparse.csr_array(X, dtype=np.float64)[design.rows]
    if (np.diff(X.indptr).astype(float) ** 2).sum() > limit:
        return None
    X = sparse.diags_array(design.roots) @ X
    return X @ sparse.diags_array(1 / design.scales) if design.standardize else X


def dense_rows(columns: Columns) -> Array:
    """Return `Aᵀ`."""
    if columns.size * columns.n_samples > _MAX_DENSE_ENTRIES:
        raise ValueError(
            f"X must have at most {_MAX_DENSE_ENTRIES:.0e} entries unless X.T @ X is sparse, "
            f"got shape ({columns.n_samples}, {columns.size})."
        )
    return columns.to_rows()


def _normal_equations(operator: Any, diagonal: Array, factor: Callable[[Any], Any]) -> System:
    """Eliminate the second block; `factor` takes `Lᵀ E⁻¹ L`."""
    least, transpose = _LEAST_SLACK * (operator.power(2) @ (1 / diagonal)), operator.T.tocsr()

    def system(slacks: Array) -> Solver:
        stiffness = 1 / (slacks + least)
        solve_first = factor(transpose @ (sparse.diags_array(stiffness) @ operator))

        def solve(first: Array, second: Array) -> tuple[Array, Array]:
            x = solve_first(first + (transpose @ (stiffness * second).T).T)
            return x, stiffness * ((operator @ x.T).T - second)

        return solve

    return system


def _banded(gram: Any, operator: Any, diagonal: Array) -> System | None:
    """Factor the whole system with pivoting. Normal equations lose all digits on long trends."""
    (n_rows, n_columns), unit = operator.shape, np.sqrt(diagonal)
    scales = np.concatenate([1 / unit, (operator.power(2) @ unit**-2) ** -0.5])
    matrix = sparse.block_array(
        [[gram, operator.T], [operator, sparse.eye_array(n_rows)]], format="csr"
    )
    order = reverse_cuthill_mckee(matrix, symmetric_mode=True).astype(np.intp)
    place, entries = np.argsort(order), matrix.tocoo()
    rows, columns = place[entries.row], place[entries.col]
    if (width := int(abs(rows - columns).max())) > _MAX_BANDWIDTH:
        return None
    bands = np.zeros((3 * width + 1, order.size), order="F")
    bands[2 * width + rows - columns, columns] = (
        entries.data * scales[entries.row] * scales[entries.col]
    )

    def system(slacks: Array) -> Solver:
        bands[2 * width, place[n_columns:]] = -slacks * scales[n_columns:] ** 2
        factor, pivots, _ = lapack.dgbtrf(bands, width, width)

        def solve(first: Array, second: Array) -> tuple[Array, Array]:
            rhs = (np.concatenate([first, second], axis=-1) * scales).take(order, axis=-1)
            both = lapack.dgbtrs(factor, width, width, rhs.T, pivots, overwrite_b=True)[0].T
            both = both.take(place, axis=-1) * scales
            return both[..., :n_columns], both[..., n_columns:]

        return solve

    return system


def _with_low_rank(base: System, vectors: Array, sign: int) -> System:
    """Add `sign * vectors.T @ vectors` to `G`, by the Woodbury identity."""

    def system(slacks: Array) -> Solver:
        solve_base = base(slacks)
        xs, qs = solve_base(vectors, np.zeros((len(vectors), slacks.size)))
        capacitance = np.eye(len(vectors)) + sign * matmul(vectors, np.ascontiguousarray(xs).T)
        # Centring makes the system singular if a constant `Ax` goes unpenalised.
        factor = Cholesky(capacitance if sign > 0 else np.maximum(capacitance, 1e-6))

        def solve(first: Array, second: Array) -> tuple[Array, Array]:
            x, q = solve_base(first, second)
            shares = sign * factor.solve(vectors @ x)
            return x - shares @ xs, q - shares @ qs

        return solve

    return system


def choose_saddle_system(design: Design, columns: Columns, operator: Any) -> System:
    """Return the cheapest system for all `columns` of the design."""
    rows = sparse_rows(design)
    diagonal = columns.squared_norms if rows is None else rows.power(2).sum(axis=0)
    diagonal = np.where(diagonal > 0, diagonal, diagonal.mean() or 1.0)
    gram, vectors, sign = sparse.diags_array(_DAMPING * diagonal), None, 1
    if rows is not None:
        gram = gram + rows.T @ rows
        if design.center:
            vectors, sign = (design.roots @ rows)[None] / design.n_samples**0.5, -1
    elif columns.size > max(4 * columns.n_samples, 400):
        vectors = np.ascontiguousarray(dense_rows(columns).T)
    else:
        dense = gram_of_rows(dense_rows(columns)) + gram
        return _normal_equations(operator, diagonal, lambda part: Cholesky(dense + part).solve)
    system = None if leading_columns(operator) is None else _banded(gram, operator, diagonal)
    system = system or _normal_equations(
        operator, diagonal, lambda part: factor_laplacian(gram + part)
    )
    return system if vectors is None else _with_low_rank(system, vectors, sign)
