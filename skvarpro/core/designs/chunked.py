"""A design too large to hold. Each chunk is treated as a dense design, wherever it lives."""

from collections.abc import Sequence
from operator import or_
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import assert_all_finite

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.designs.base import Columns, Design
from skvarpro.core.designs.chunks import Chunks, LazyTarget
from skvarpro.core.designs.dense import DenseColumns, DenseDesign
from skvarpro.core.designs.moments import Moments
from skvarpro.core.designs.operator import OperatorColumns
from skvarpro.core.linalg import MAX_FACTOR_SIZE, matmul

# The entries of the columns that are held, at most: where products with a Gram matrix do most of
# the work, and elsewhere.
MAX_HELD_TALL, MAX_HELD = 2**26, 2**28
# In the nanoseconds of `skvarpro.core.linalg`: reading an entry, and scheduling a chunk.
_ENTRY, _CHUNK = 3.0, 500_000


def _left_product(chunk: Array, vectors: Array) -> Array:
    with np.errstate(all="ignore"):  # X may be yet to be checked
        return matmul(vectors, chunk)


def _pick(chunk: Array, rows: Array | None, columns: Array) -> list[Array]:
    return [chunk[:, columns] if rows is None else chunk[np.ix_(rows, columns)]]


def _check(chunk: Array) -> int:
    assert_all_finite(chunk, input_name="X")
    return 0


def _piece(chunk: Array, weights: Array | None, center: bool) -> DenseDesign:
    """Return the design of a chunk, with its weights on the scale of the whole design's."""
    piece = DenseDesign(chunk, weights, center, False)
    if weights is not None:
        piece.roots = np.sqrt(weights[piece.rows])
    return piece


class _Summary(NamedTuple):
    """The moments of some chunks for each subset, with `offset` taken from their targets."""

    moments: list[Moments]
    offset: Array
    targets: list[Array]

    def __or__(self, other: Self) -> "_Summary":
        with np.errstate(all="ignore"):
            moments = [
                ours + theirs.shifted(ours.shift).with_targets_raised(other.offset - self.offset)
                for ours, theirs in zip(self.moments, other.moments, strict=True)
            ]
        return _Summary(moments, self.offset, self.targets + other.targets)


def _summarize(
    chunk: Array, weights: Array | None, center: bool, y: Array, members: Array, returns_y: bool
) -> _Summary:
    piece, y = _piece(chunk, weights, center), np.asarray(y, np.float64)
    masks = np.unpackbits(members, axis=1, count=piece.n_samples)
    with np.errstate(all="ignore"):
        offset = center * np.median(y[..., piece.rows[:: piece.n_samples // 9 + 1]], axis=-1)
        target = (y[..., piece.rows] - offset[..., None]) * piece.roots
        moments = [piece.moments(target, np.flatnonzero(mask)) for mask in masks]
    return _Summary(moments, offset, [y] * returns_y)


def _spread(chunk: Array, weights: Array | None) -> tuple[float, Array, Array]:
    """Return a chunk's weight, and each column's mean and squared deviation from it."""
    piece = DenseDesign(chunk, weights, True, False)
    weight = len(chunk) if weights is None else float(weights.sum())
    norms = piece.take(np.arange(piece.n_features)).squared_norms
    return weight, piece.means, norms * (weight / piece.n_samples)


def _add_spreads(left: Any, right: Any) -> tuple[float, Array, Array]:
    weight, difference = left[0] + right[0], right[1] - left[1]
    share = right[0] / weight
    return (
        weight,
        left[1] + share * difference,
        left[2] + right[2] + left[0] * share * difference**2,
    )


class ChunkedColumns(OperatorColumns):
    """Columns too long to hold, of a design with a Gram matrix: each product is a pass."""

    @property
    def squared_norms(self) -> Array:
        return self.design.gram.diagonal()[self.indices]

    exact_squared_norms = squared_norms

    def select(self, positions: Array) -> Any:
        return self.design.take(self.indices[positions])

    def to_rows(self) -> Array:
        return self.design.hold(self.indices)

    def complete_gram(self, gram: Array, known: int) -> None:
        gram[:] = self.design.gram[np.ix_(self.indices, self.indices)]


class ChunkedDesign(Design):
    """See `Design`. Only vectors as long as a row or a column of `X` travel."""

    X: Chunks

    def _parts(self, chunks: Chunks) -> list[tuple[int, slice, Array | None]]:
        """Return each row of chunks that has weight: its number, its samples and its weights."""
        parts, weights = [], self.weights
        if weights is not None:
            weights = weights * (self.n_samples / weights.sum())
        for i, rows in enumerate(chunks.rows):
            start, stop = self.rows.searchsorted((rows.start, rows.stop)).tolist()
            if start < stop:
                parts.append((i, slice(start, stop), None if weights is None else weights[rows]))
        return parts

    @property
    def pass_cost(self) -> float:
        X = self.X
        return _ENTRY * X.shape[0] * X.shape[1] + _CHUNK * len(X.rows) * len(X.columns)

    def _multiply(self, vectors: Array) -> Array:
        X, vectors = self.X, self.on_all_rows(vectors)
        pieces = [(i, (np.ascontiguousarray(vectors[..., rows]),)) for i, rows in enumerate(X.rows)]
        groups = [[(i, j, piece) for i, piece in pieces] for j in range(len(X.columns))]
        return np.concatenate(X.map_reduce(_left_product, groups, np.add), axis=-1)

    def predict(self, coef: Array) -> Array:
        """Return `A @ coef`."""
        return self.prepare(self.X.multiply(coef / self.scales if self.standardize else coef))[0]

    def hold(self, indices: Array) -> Array:
        """Return these columns as the rows of an array, reading only the chunks that have them."""
        self._refuse_to_hold(indices.size)
        X, out, groups, places = self.X, np.empty((indices.size, self.n_samples)), [], []
        parts = [(i, w if w is None else np.flatnonzero(w)) for i, _, w in self._parts(X)]
        for j, span in enumerate(X.columns):
            place = np.flatnonzero((indices >= span.start) & (indices < span.stop))
            if place.size:
                places.append(place)
                groups.append([(i, j, (rows, indices[place] - span.start)) for i, rows in parts])
        weights = None if self.weights is None else self.weights[self.rows]
        for place, pieces in zip(places, X.map_reduce(_pick, groups, list.__add__), strict=True):
            raw = DenseDesign(np.concatenate(pieces), weights, self.center, False)
            pieces.clear()
            out[place] = raw.take(np.arange(place.size)).vectors
            self.means[indices[place]] = raw.means
        self.has_large_means = self.center
        return np.divide(out, self.scales[indices, None], out=out) if self.standardize else out

    def _refuse_to_hold(self, count: int) -> None:
        if count * self.n_samples > MAX_HELD:
            raise ValueError(
                f"X is read in chunks, and at most {MAX_HELD // self.n_samples} of its columns can"
                f" be held, got a working set of {count}: raise alpha, and use solver='auto'."
            )

    def take(self, indices: Array, after: Any = None, kept: Array | None = None) -> Columns:
        if kept is None or not kept.size:
            if indices.size * self.n_samples > MAX_HELD_TALL and self.prefers_gram(0, 0):
                return ChunkedColumns(self, indices)
            return DenseColumns(self.hold(indices))
        self._refuse_to_hold(kept.size + indices.size)
        return DenseColumns(np.concatenate((after.vectors[kept], self.hold(indices))))

    def _squared_norms(self) -> Array:
        X, parts = self.X, self._parts(self.X)
        groups = [[(i, j, (weights,)) for i, _, weights in parts] for j in range(len(X.columns))]
        return np.concatenate([part[2] for part in X.map_reduce(_spread, groups, _add_spreads)])

    def check_finite(self) -> None:
        jobs = [(i, j, ()) for i, j in np.ndindex(len(self.X.rows), len(self.X.columns))]
        self.X.map_reduce(_check, [jobs], max)

    def prefers_gram(self, n_columns: int, n_passes: float) -> bool:
        return self.n_features <= min(self.n_samples, MAX_FACTOR_SIZE)

    @lazy
    def gram(self) -> Array:
        """The whole Gram matrix."""
        return self.normal_equations(self.moments_of(np.zeros(self.X.shape[0]), [None])[0])[0]

    def prepare(self, y: Any) -> tuple[Array, Array]:
        return super().prepare(y.load() if isinstance(y, LazyTarget) else y)

    def prefetch(self, y: Array) -> Moments | None:
        return self.moments_of(y, [None])[0] if self.prefers_gram(0, 0) else None

    def moments_of(self, y: Any, subsets: Sequence[Array | None]) -> list[Moments]:
        X, members = self.X.whole_rows(), np.zeros((len(subsets), self.n_samples), dtype=bool)
        for mask, subset in zip(members, subsets, strict=True):
            mask[slice(None) if subset is None else subset] = True
        parts = self._parts(X)
        is_unread = isinstance(y, LazyTarget) and y.values is None and len(parts) == len(X.rows)
        if is_unread:
            targets = y.pieces(X.rows)
        else:
            values = y.load() if isinstance(y, LazyTarget) else y
            targets = [values[..., rows] for rows in X.rows]
        jobs = [
            (i, 0, (weights, self.center, targets[i], np.packbits(members[:, part], 1), is_unread))
            for i, part, weights in parts
        ]
        (summary,) = X.map_reduce(_summarize, [jobs], or_)
        if is_unread:
            y.load(np.concatenate(summary.targets, axis=-1))
        change = summary.offset - self.prepare(y)[1]
        return [moments.with_targets_raised(change) for moments in summary.moments]
