"""The data term `½|y - Ax|²`, whole and on a subset of the columns."""

from copy import copy
from math import isfinite
from typing import Any, NamedTuple, Self

import numpy as np

from skvarpro._kernels.dense import copy_submatrix
from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.designs import Columns, Design
from skvarpro.core.designs.moments import Moments
from skvarpro.core.linalg import BLOCK_ENTRIES, DENSE_ENTRY, MAX_FACTOR_SIZE, dot, dots, matmul

NO_INDICES = np.empty(0, dtype=np.intp)
# A sweep reads each column twice, the second time from the cache.
_SWEEP_PASSES = 1.5


class LeastSquares:
    """A design with one target, or with one in each row of `y`.

    The whole Gram matrix is formed if that is cheaper than `n_passes` passes over the design,
    or if its `moments` are at hand. Products then never touch the design again.
    """

    def __init__(
        self, design: Design, y: Array, n_passes: float = 3, moments: Moments | None = None
    ) -> None:
        self.design, moments = design, moments or design.prefetch(y)
        self.target, self.offset = design.prepare(y)
        self.gram: Array | None = None
        # NaN or infinity in X shows in the first product, so checking takes no pass of its own,
        # unless it is multiplied by zero, which some BLAS skip.
        with np.errstate(all="ignore"):
            self.squared_norm = dot(self.target, self.target)
            if moments is not None or design.prefers_gram(0, n_passes):
                self.form_gram(moments)
            else:
                self.correlation = design.correlate(self.target)
            squares = dot(self.correlation, self.correlation)
        finite = isfinite(squares + self.squared_norm)
        seen = not design.drops_rows and (
            self.gram is not None or np.count_nonzero(self.target) == self.target.size
        )
        if not finite or not (seen or design.is_checked):
            design.check_finite()
        design.is_checked = True
        if not finite or (min(squares, self.squared_norm) < 1e-280 and self.correlation.any()):
            raise ValueError("X and y must have squares within the range of float64: rescale them.")

    def form_gram(self, moments: Moments | None = None) -> None:
        """Compute the whole Gram matrix, from the given moments if they are accurate."""
        design = self.design
        if moments is None:
            moments = design.moments(self.target)
            if not moments.is_accurate(design.center, moments):
                whole = Subproblem(self, np.arange(design.n_features))
                self.gram, self.correlation = whole.gram, whole.correlation
                return
        self.gram, cross, _ = design.normal_equations(moments)
        self.correlation = cross.reshape(*self.target.shape[:-1], -1)

    @property
    def n_targets(self) -> int:
        """The number of targets."""
        return self.target.size // self.design.n_samples

    @lazy
    def squared_norms(self) -> Array:
        """The squared norm of every column."""
        if self.gram is not None:
            return self.gram.diagonal()
        design = self.design
        n_blocks = 1 + int(design.pass_cost / (8 * DENSE_ENTRY * BLOCK_ENTRIES))
        blocks = np.array_split(np.arange(design.n_features), min(n_blocks, design.n_features))
        return np.concatenate([design.take(block).exact_squared_norms for block in blocks])

    def single(self, task: int) -> Self:
        """Return the data term of one of the targets."""
        data = copy(self)
        data.target, data.offset = self.target[task], self.offset[task]
        data.correlation, data.squared_norm = self.correlation[task], dot(data.target, data.target)
        return data


class Fit(NamedTuple):
    """How coefficients fit the data."""

    squared_error: float
    correlation: Array


class Subproblem:
    """The data term on the columns `indices`. Its Gram matrix is built on demand, and once."""

    def __init__(self, whole: LeastSquares, indices: Array) -> None:
        self.whole, self.indices, self.size = whole, indices, indices.size
        # An earlier Gram matrix, and where our leading columns are in it.
        self._inherited: tuple[Array | None, Array] = (None, NO_INDICES)

    def changed(self, kept: Array, new: Array) -> Self:
        """Return the subproblem on the columns at the sorted positions `kept`, then `new`."""
        other = type(self)(self.whole, np.concatenate([self.indices[kept], new]))
        if self.whole.gram is None and self.whole.design.prefers_gram(self.size + other.size, 0):
            self.whole.form_gram()
        if self.whole.gram is None and kept.size:
            other.columns = self.whole.design.take(new, self.columns, kept)
            gram, positions = self._inherited
            if self.has_gram:
                other._inherited = self.gram, kept
            else:
                other._inherited = gram, positions[kept[kept < positions.size]]
        return other

    def retarget(self, target: Array) -> None:
        """Replace the prepared target of a problem that has no other subproblem."""
        whole = self.whole
        whole.target, whole.squared_norm = target, dot(target, target)
        vars(self).pop("correlation", None)

    @lazy
    def columns(self) -> Columns:
        """The columns themselves."""
        return self.whole.design.take(self.indices)

    @property
    def has_gram(self) -> bool:
        """Whether `gram` costs nothing."""
        return self.whole.gram is not None or "gram" in self.__dict__

    @lazy
    def gram(self) -> Array:
        """`A.T @ A`."""
        gram = np.zeros((self.size, self.size))
        source, positions = self._inherited
        if self.whole.gram is not None:
            source, positions = self.whole.gram, self.indices
        if positions.size:
            copy_submatrix(source, positions, gram)
        if positions.size < self.size:
            self.columns.complete_gram(gram, positions.size)
        self._inherited = (None, NO_INDICES)
        return gram

    @property
    def gram_cost(self) -> float:
        """What `gram` would cost."""
        return 0.0 if self.has_gram else self.columns.gram_cost(self._inherited[1].size)

    @lazy
    def correlation(self) -> Array:
        """`A.T @ y`."""
        if self.whole.gram is not None:
            return self.whole.correlation.take(self.indices, axis=-1)
        return self.columns.correlate(self.whole.target)

    @property
    def squared_norms(self) -> Array:
        """The squared norm of each column."""
        return self.gram.diagonal() if self.has_gram else self.columns.squared_norms

    def magnitudes(self, coefs: Array) -> list[float]:
        """Return `|y| + Σ |a_j| |x_j|` for each, to which a residual's rounding is proportional."""
        totals = matmul(np.abs(coefs), self._norms).reshape(len(coefs), -1).tolist()
        return [self.whole.squared_norm**0.5 + sum(total) for total in totals]

    @lazy
    def _norms(self) -> Array:
        return np.sqrt(self.squared_norms)[:, None]

    @property
    def uses_gram(self) -> bool:
        """Whether products are made with the Gram matrix rather than with the columns."""
        if self.whole.gram is not None:
            return True
        return (
            self.has_gram and DENSE_ENTRY * self.size**2 <= _SWEEP_PASSES * self.columns.pass_cost
        )

    @property
    def sweep_cost(self) -> float:
        """The cost of one sweep, and about that of `fit`."""
        if self.uses_gram:
            cost = DENSE_ENTRY * self.size**2
        else:
            cost = _SWEEP_PASSES * self.columns.pass_cost
        return (cost + 50 * self.size) * self.whole.n_targets + 2000

    def form_gram_for(self, n_sweeps: float) -> None:
        """Form the Gram matrix if so many sweeps on it would repay that."""
        saving = self.sweep_cost - (DENSE_ENTRY * self.size + 50) * self.size * self.whole.n_targets
        if (
            not self.has_gram
            and self.size <= MAX_FACTOR_SIZE
            and self.gram_cost < n_sweeps * saving
        ):
            _ = self.gram

    def residual(self, coef: Array) -> Array:
        """Return `y - A @ coef`."""
        return self.whole.target - self.columns.predict(coef)

    def fit(self, coef: Array) -> Fit:
        """Measure `coef` on these columns."""
        if self.uses_gram:
            correlation = self.correlation_from_gram(coef)
            error = self.whole.squared_norm - dot(coef, self.correlation + correlation)
            return Fit(max(error, 0.0), correlation)
        residual = self.residual(coef)
        return Fit(dot(residual, residual), self.columns.correlate(residual))

    def correlation_from_gram(self, coef: Array) -> Array:
        """Return the correlations of the residual, without forming it."""
        return self.correlation - matmul(coef, self.gram)

    @property
    def storage(self) -> tuple[Any, Any, Any] | None:
        """The storage arguments of the sweep kernels, or None if nothing is stored."""
        return (self.gram, None, None) if self.uses_gram else self.columns.storage

    def fit_whole(self, coefs: Array) -> tuple[list[float], Array]:
        """Return the squared errors of several `coefs`, and their correlations with all columns."""
        whole = self.whole
        if whole.gram is None:
            residuals = self.residual(coefs)
            return dots(residuals, residuals), self.correlate_whole(residuals)
        correlations = whole.correlation - matmul(self.scatter(coefs), whole.gram)
        explained = dots(coefs, self.correlation + correlations.take(self.indices, axis=-1))
        return [max(whole.squared_norm - part, 0.0) for part in explained], correlations

    def correlate_whole(self, residual: Array) -> Array:
        """Return the correlations with all columns, ours being free of the noise of their means."""
        correlation = self.whole.design.correlate(residual)
        if self.whole.design.has_large_means:
            correlation[..., self.indices] = self.columns.correlate(residual)
        return correlation

    def scatter(self, coef: Array) -> Array:
        """Return coefficients for all columns. Those of a column held twice add up."""
        full = np.zeros((*coef.shape[:-1], self.whole.design.n_features))
        if self._has_repeats:
            np.add.at(full.T, self.indices, coef.T)
        else:
            full[..., self.indices] = coef
        return full

    @lazy
    def _has_repeats(self) -> bool:
        return len(set(self.indices.tolist())) < self.size
