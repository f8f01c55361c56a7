"""Solvers for the Newton system of the generalised Lasso, `[[G, Lᵀ], [L, -diag(E)]]`.

`G = AᵀA`. Each is a function of `E` that returns a solver, which takes and returns two blocks.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import qr
from scipy.sparse.csgraph import reverse_cuthill_mckee

from skvarpro._kernels.signals import factor_banded, solve_banded
from skvarpro._typing import Array
from skvarpro.core.analysis.base import factor_laplacian
from skvarpro.core.designs import Columns, Design
from skvarpro.core.linalg import EPS, Cholesky, gram_of_rows, matmul

Solver: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]
System: TypeAlias = Callable[[Array], Solver]

# This share of `G`'s diagonal is added to it, and of `L G⁻¹ Lᵀ`'s to `E` in normal equations.
# The Woodbury identity cancels the large part of its solution, and so needs more of both.
_DAMPING, _WOODBURY_DAMPING = 1e-10, 1e-6
_MAX_BANDWIDTH = 10
_MAX_DENSE_ENTRIES = 2 * 10**8
# Up to this many features a dense factor is about as quick as any other.
_SMALL = 1200


def _has_dense_rows(matrix: Any) -> bool:
    return (np.diff(matrix.indptr).astype(float) ** 2).sum() > 40 * sum(matrix.shape)


def basis_columns(operator: Any) -> Array | None:
    """Return as many independent columns as there are rows, if such are easy to find."""
    (n_rows, n_columns), first = operator.shape, operator.indices[operator.indptr[:-1]]
    is_small = n_rows * n_columns**2 < 10**6 or _has_dense_rows(operator)
    if is_small and 0 < n_rows <= n_columns <= _MAX_DENSE_ENTRIES / 10 / n_rows:
        rows = operator.toarray()
        triangle, order = qr(rows / abs(rows).max(axis=1, keepdims=True), mode="r", pivoting=True)
        return order[:n_rows] if abs(triangle.diagonal()).min() > 1e-10 else None
    return first if np.bincount(first, minlength=1).max() <= 1 else None


def sparse_rows(design: Design, operator: Any) -> Any:
    """Return the design before centring if the Newton system is sparse, and else None."""
    X, limit = design.X, 4 * sum(design.X.shape)
    if isinstance(X, np.ndarray) and X.size > 10 * limit and np.count_nonzero(X[0]) <= 8:
        X = sparse.csr_array(X) if np.count_nonzero(X) <= limit else X
    if not sparse.issparse(X) or _has_dense_rows(operator):
        return None
    X = sparse.csr_array(X, dtype=np.float64)[design.rows]
    if _has_dense_rows(X):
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


def _normal_equations(
    operator: Any, diagonal: Array, damping: float, factor: Callable[[Any], Any]
) -> System:
    """Eliminate the second block; `factor` takes `Lᵀ E⁻¹ L`."""
    least, transpose = damping * (operator.power(2) @ (1 / diagonal)), operator.T.tocsr()

    def system(slacks: Array) -> Solver:
        stiffness = 1 / (slacks + least)
        laplacian = transpose @ (sparse.diags_array(stiffness) @ operator)
        # This is more than the rounding of the pivots, which may be all that `G` adds to them.
        solve_first = factor(laplacian + sparse.diags_array(32 * EPS * laplacian.diagonal()))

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
    bands, reach = np.zeros((order.size + width, 3 * width + 1)), (0,) * width
    bands[rows, width + columns - rows] = entries.data * scales[entries.row] * scales[entries.col]
    blocks = [(place[part], scales[part]) for part in (slice(n_columns), slice(n_columns, None))]

    def system(slacks: Array) -> Solver:
        factor, pivots = bands.copy(), np.empty(order.size, np.uint8)
        factor[blocks[1][0], width] = -slacks * blocks[1][1] ** 2
        factor_banded(factor, pivots, reach)

        def solve(*parts: Array) -> tuple[Array, Array]:
            both = np.zeros((*parts[0].shape[:-1], order.size + 2 * width))
            for part, (places, units) in zip(parts, blocks, strict=True):
                both.T[places] = (part * units).T
            solve_banded(factor, pivots, reach, both.reshape(-1, both.shape[-1]))
            x, q = (both.take(places, axis=-1) * units for places, units in blocks)
            return x, q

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


def needs_centering(design: Design, rows: Any, operator: Any) -> bool:
    """Whether there is an intercept that constant coefficients cannot stand in for at no cost."""
    constant = np.ones(design.n_features)
    levels = rows @ constant / design.roots
    is_constant = np.ptp(levels) < 4 * EPS * abs(levels[0])
    return design.center and not (is_constant and not (operator @ constant).any())


def choose_saddle_system(design: Design, columns: Columns, rows: Any, operator: Any) -> System:
    """Return the cheapest system for all `columns` of the design, given its `sparse_rows`."""
    diagonal = columns.squared_norms if rows is None else rows.power(2).sum(axis=0)
    diagonal = np.where(diagonal > 0, diagonal, diagonal.mean() or 1.0)
    is_wide = rows is None and columns.size > max(4 * columns.n_samples, _SMALL)
    damping = _WOODBURY_DAMPING if is_wide else _DAMPING
    gram, vectors, sign = sparse.diags_array(damping * diagonal), None, 1
    if is_wide:
        vectors = np.ascontiguousarray(dense_rows(columns).T)
    elif rows is None:
        dense = gram_of_rows(dense_rows(columns)) + gram
        return _normal_equations(
            operator, diagonal, damping, lambda part: Cholesky(dense + part).solve
        )
    else:
        gram = gram + rows.T @ rows
        if needs_centering(design, rows, operator):
            vectors, sign = (design.roots @ rows)[None] / design.n_samples**0.5, -1
    system = None if basis_columns(operator) is None else _banded(gram, operator, diagonal)
    system = system or _normal_equations(
        operator, diagonal, damping, lambda part: factor_laplacian(gram + part)
    )
    return system if vectors is None else _with_low_rank(system, vectors, sign)
