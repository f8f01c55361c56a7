"""What every storage of the design provides.

Vectors lie along the last axis everywhere, so several targets or several points of a path
are simply leading axes.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.linalg import lstsq
from scipy.sparse.linalg import LinearOperator, lsmr

from skvarpro._lazy import lazy
from skvarpro._typing import Array, MatrixLike
from skvarpro.core.designs.moments import Moments
from skvarpro.core.linalg import EPS, FLOP, MAX_FACTOR_SIZE, gram_of_rows, matmul, ones


class Columns(ABC):
    """Some columns of a design, in float64, already centred, weighted and scaled."""

    n_samples: int
    size: int
    pass_cost: float
    # The storage arguments of the sweep kernels, if the columns are stored.
    storage: tuple[Any, Any, Any] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """That of the matrix `A` of these columns."""
        return self.n_samples, self.size

    @abstractmethod
    def predict(self, coef: Array) -> Array:
        """Return `A @ coef`."""

    @abstractmethod
    def correlate(self, residual: Array) -> Array:
        """Return `A.T @ residual`."""

    @property
    @abstractmethod
    def squared_norms(self) -> Array:
        """The diagonal of the Gram matrix."""

    @property
    def exact_squared_norms(self) -> Array:
        """The same, where that is only an estimate."""
        return self.squared_norms

    @abstractmethod
    def select(self, positions: Array) -> Self:
        """Return the columns at these positions."""

    @abstractmethod
    def to_rows(self) -> Array:
        """Return a dense array with one row for each column."""

    @abstractmethod
    def complete_gram(self, gram: Array, known: int) -> None:
        """Fill a Gram matrix that is zero outside its leading `known` × `known` block."""

    @abstractmethod
    def gram_cost(self, known: int) -> float:
        """Return the cost of `complete_gram`."""

    @abstractmethod
    def outer(self, variances: Array) -> Array:
        """Return `A @ diag(variances) @ A.T`."""

    def for_many_products(self) -> "Columns":
        """Return the same columns, stored if they are not and that is affordable."""
        return self

    def scaled(self, factors: Array, rows: Array | None = None, unit: Array | None = None) -> Self:
        """Multiply stored column `j` by `factors[rows[j]]`, or all by the only row of `factors`.

        Any multiple of the intercept's column may be added first, which keeps them sparse. The
        result is projected off the vector `unit`.
        """
        raise NotImplementedError

    def gram(self) -> Array:
        """Return `A.T @ A`."""
        gram = np.zeros((self.size, self.size))
        self.complete_gram(gram, 0)
        return gram

    def weighted_gram(self, weights: Array | float) -> Array:
        """Return `A.T @ diag(weights) @ A`."""
        return gram_of_rows(self.to_rows() * np.sqrt(weights))

    @property
    def fits_densely(self) -> bool:
        """Whether a dense factorisation of these columns is affordable."""
        return self.size * self.n_samples <= MAX_FACTOR_SIZE**2

    def adjust(self, residual: Array, correlations: Array) -> Array:
        """Return the vector nearest to `residual` that has these correlations.

        The solve is on the columns, since their Gram matrix would square the condition number.
        """
        for _ in range(2):  # the second pass removes the rounding of the first
            excess = (self.correlate(residual) - correlations) / self._norms
            residual = residual - self._least_squares(excess, transposed=True)
        return residual

    def regress(self, target: Array) -> Array:
        """Return the least-squares coefficients of `target`."""
        return self._least_squares(target, transposed=False) / self._norms

    @lazy
    def _norms(self) -> Array:
        return np.sqrt(np.where(self.squared_norms > 0, self.squared_norms, 1.0))

    def _least_squares(self, rhs: Array, transposed: bool) -> Array:
        """Return the shortest solution for the normalised columns, or for their transpose."""
        if self.fits_densely:
            rows = self.to_rows() / self._norms[:, None]
            matrix = rows if transposed else rows.T
            return lstsq(matrix, rhs.T, cond=100 * EPS, lapack_driver="gelsy")[0].T
        operator = LinearOperator(
            (self.n_samples, self.size),
            matvec=lambda coef: self.predict(coef / self._norms),
            rmatvec=lambda residual: self.correlate(residual) / self._norms,
            dtype=np.float64,
        )
        operator = operator.T if transposed else operator
        return np.apply_along_axis(lambda b: lsmr(operator, b, atol=1e-10, btol=1e-10)[0], -1, rhs)


class Design(ABC):
    """The matrix `A = diag(roots) (X[rows] - means) diag(1 / scales)`, never formed.

    `rows` are the samples of positive weight and `roots` the square roots of their weights,
    scaled to average 1. `means` is zero unless `center` is set, and is known only for the
    columns that have been taken, which saves a pass over `X`.
    """

    # Whether `X` is known to be finite.
    is_checked = False
    # Whether `correlate` may be less accurate than the columns that have been taken.
    has_large_means = False

    def __init__(
        self, X: MatrixLike, weights: Array | None, center: bool, standardize: bool
    ) -> None:
        self.X, self.weights, self.center, self.standardize = X, weights, center, standardize
        if weights is None:
            self.rows, self.roots = np.arange(X.shape[0]), ones(X.shape[0])
        else:
            self.rows = np.flatnonzero(weights)
            self.roots = np.sqrt(weights[self.rows] / weights[self.rows].mean())
        self.n_samples, self.n_features = self.rows.size, int(X.shape[1])
        self.drops_rows = self.n_samples < X.shape[0]
        self.means = np.zeros(self.n_features)

    def reweighted(self, weights: Array | None) -> Self:
        """Return the same design under other sample weights."""
        design = type(self)(self.X, weights, self.center, self.standardize)
        design.is_checked = self.is_checked
        return design

    def prepare(self, y: Array) -> tuple[Array, Array]:
        """Return targets treated as the columns are, and the means that were removed."""
        if self.weights is not None:
            y = y[..., self.rows]
        if not self.center:
            return y * self.roots, np.zeros(y.shape[:-1])
        first = y[..., :1]
        target = y - first  # so that a constant becomes exactly zero
        if self.weights is not None:
            target *= self.roots
        means = matmul(target, self.roots[:, None]) / self.n_samples
        target -= means if self.weights is None else means * self.roots
        return target, (first + means)[..., 0]

    def centered(self, residual: Array) -> Array:
        """Return `residual` less its component along the intercept."""
        return self.prepare(self.on_all_rows(residual / self.roots))[0]

    @lazy
    def scales(self) -> Array:
        """What each column is divided by when `standardize` is set."""
        centered = type(self)(self.X, self.weights, True, False)
        return self._scales_from(centered._squared_norms())

    def _scales_from(self, squared_norms: Array) -> Array:
        return np.sqrt(np.where(squared_norms > 0, squared_norms / self.n_samples, 1.0))

    def correlate(self, residual: Array) -> Array:
        """Return `A.T @ residual` for a residual that is centred if the design is."""
        product = self._multiply(residual if self.weights is None else residual * self.roots)
        return product / self.scales if self.standardize else product

    def on_all_rows(self, vectors: Array) -> Array:
        """Return `vectors` with zeros for the samples of no weight."""
        if not self.drops_rows:
            return vectors
        padded = np.zeros((*vectors.shape[:-1], self.X.shape[0]))
        padded[..., self.rows] = vectors
        return padded

    def normal_equations(self, moments: Moments) -> tuple[Array, Array, Array]:
        """Return `A.T @ A`, `A.T @ y` and `|y|²` from the moments of this design's rows."""
        gram, cross, squares = moments.products(self.center, self.n_samples)
        if self.center:
            self.means = moments.means
        if self.standardize:
            if self.center:
                self.__dict__.setdefault("scales", self._scales_from(gram.diagonal()))
            gram /= self.scales
            gram /= self.scales[:, None]
            cross /= self.scales
        return gram, cross, squares

    @property
    @abstractmethod
    def pass_cost(self) -> float:
        """The cost of `correlate`."""

    @property
    def column_length(self) -> float:
        """How many numbers are stored for a column that is likely to be taken."""
        return self.n_samples

    @property
    def n_free_columns(self) -> int:
        """How many columns a working set can hold without its solves costing any more."""
        return 0

    @abstractmethod
    def _multiply(self, vectors: Array) -> Array:
        """Return `vectors @ X[rows]`."""

    @abstractmethod
    def _squared_norms(self) -> Array:
        """Return the squared norm of every column."""

    @abstractmethod
    def take(self, indices: Array, after: Any = None, kept: Array | None = None) -> Columns:
        """Return the columns `indices`, placed after those at positions `kept` in `after`."""

    @abstractmethod
    def check_finite(self) -> None:
        """Raise ValueError if `X` holds NaN or infinity."""

    def outer_cost(self, n_columns: int) -> float:
        """Return the cost of `Columns.outer`."""
        return FLOP * self.n_samples**2 * n_columns

    def prefers_gram(self, n_columns: int, n_passes: float) -> bool:
        """Whether the whole Gram matrix beats `n_passes` passes with `n_columns` held."""
        return False

    def moments(self, target: Array, subset: Array | None = None) -> Moments:
        """Return the moments of `rows[subset]`. Only called where `prefers_gram` holds."""
        raise NotImplementedError

    def prefetch(self, y: Array) -> Moments | None:
        """Return the moments of all rows, if they are best read along with `y`."""
        return None

    def moments_of(self, y: Array, subsets: Sequence[Array | None]) -> list[Moments]:
        """Return the `moments` of each subset, about one shift, for a `y` yet to be prepared."""
        target = self.prepare(y)[0]
        return [self.moments(target, subset) for subset in subsets]
