"""The last resort for nearly dependent columns: an active set on a QR factor.

A Gram matrix squares the condition number, and no ridge mends that.
"""

import numpy as np
from scipy.linalg import qr_delete, solve_triangular

from skvarpro._typing import Array
from skvarpro.core.linalg import EPS, dot, matmul
from skvarpro.core.problem import WorkingSet

# A column is dependent if no more than this share of it lies outside the span of the others.
_DEPENDENT = 100 * EPS


class _Support:
    """Independent columns with their signs, and their thin QR factor."""

    def __init__(self, vectors: Array, slopes: Array, x: Array) -> None:
        self.vectors, self.slopes, self.x = vectors, slopes, x
        self.norms = np.linalg.norm(vectors, axis=1)
        self.signs = np.sign(x)
        self.members: list[int] = []
        self.Q, self.R = np.empty((vectors.shape[1], 0), order="F"), np.empty((0, 0))

    def split(self, vector: Array) -> tuple[Array, Array]:
        """Return the coordinates of `vector` in `Q`, and its orthogonal rest."""
        coordinates = np.zeros(len(self.members))
        for _ in range(2):
            part = matmul(vector, self.Q)
            coordinates, vector = coordinates + part, vector - matmul(part, self.Q.T)
        return coordinates, vector

    def tilts(self, indices: list[int]) -> Array:
        """Return the penalty's slope on the current side of each coordinate."""
        return np.where(self.signs[indices] > 0, self.slopes[0, indices], -self.slopes[1, indices])

    def advance(self, indices: list[int], direction: Array, limit: float) -> int | None:
        """Move until `limit` or until a coordinate reaches its kink; return that coordinate."""
        lengths = np.full(len(indices), np.inf)
        closing = (direction * self.signs[indices] < 0) & (self.slopes[:, indices].sum(axis=0) > 0)
        lengths[closing] = np.maximum(-self.x[indices][closing] / direction[closing], 0)
        length = min(limit, lengths.min(initial=np.inf))
        self.x[indices] += length * direction
        if length == limit:
            return None
        blocked = indices[int(lengths.argmin())]
        self.x[blocked] = 0
        return blocked

    def remove(self, j: int) -> None:
        """Take column `j` out of the factor."""
        Q, R = qr_delete(self.Q, self.R, self.members.index(j), which="col", check_finite=False)
        self.members.remove(j)
        self.Q, self.R = np.asfortranarray(Q[:, : len(self.members)]), R[: len(self.members)]

    def insert(self, j: int) -> None:
        """Add column `j`; while it depends on the others, slide along their null vector."""
        while True:
            coordinates, rest = self.split(self.vectors[j])
            pivot = np.linalg.norm(rest)
            if pivot > _DEPENDENT * self.norms[j] and len(self.members) < rest.size:
                self.Q = np.vstack([self.Q.T, rest / pivot]).T
                self.R = np.pad(self.R, (0, 1))
                self.R[:, -1] = np.append(coordinates, pivot)
                self.members.append(j)
                return
            indices = [*self.members, j]
            null = self.signs[j] * np.append(-self.solve(coordinates), 1.0)
            tilts = self.tilts(indices)
            if tilts @ null < -1e3 * EPS * np.abs(tilts) @ np.abs(null):
                blocked = self.advance(indices, null, np.inf)
            else:
                blocked = self.advance(indices, -null, abs(self.x[j]))
            if blocked is None or blocked == j:
                self.x[j] = 0
                return
            self.remove(blocked)

    def solve(self, rhs: Array, transposed: bool = False) -> Array:
        """Solve with `R` or its transpose."""
        if not rhs.size:
            return rhs
        return solve_triangular(self.R, rhs, trans=int(transposed), check_finite=False)

    def descend(self, target: Array) -> Array:
        """Minimise over the members, some of which may leave; return the dual point."""
        while True:
            coordinates, rest = self.split(target)
            tilt = self.solve(self.tilts(self.members), transposed=True)
            step = self.solve(coordinates - tilt) - self.x[self.members]
            blocked = self.advance(self.members, step, 1.0)
            if blocked is None:
                return rest + matmul(tilt, self.Q.T)
            self.remove(blocked)


def solve_by_qr(working_set: WorkingSet, coef: Array, lam: float) -> Array:
    """Overwrite `coef` with the minimiser for a separable penalty, and return its dual point."""
    data, penalty = working_set.data, working_set.penalty
    vectors, target = data.columns.to_rows(), data.whole.target
    if penalty.ridge is not None:
        vectors = np.hstack([vectors, np.diag(np.sqrt(lam * penalty.ridge))])
        target = np.concatenate([target, np.zeros(coef.size)])
    residual = data.residual(coef)
    if not working_set.objective(coef, lam, dot(residual, residual)) <= data.whole.squared_norm:
        coef[:] = 0  # the Gram matrix led astray
    return _minimize(vectors, target, lam * penalty.slopes, coef)[: residual.size]


def refit_free_columns(working_set: WorkingSet, coef: Array) -> None:
    """Minimise over the free columns alone, whatever the penalty on the others."""
    free, data = working_set.free_slots, working_set.data
    if not free.size:
        return
    columns = data.columns.select(free)
    if not working_set.penalty.positive:
        for _ in range(2):
            coef[..., free] += columns.regress(data.residual(coef))
    elif columns.fits_densely:
        values, slopes = coef[free], working_set.penalty.slopes.take(free, axis=1)
        _minimize(columns.to_rows(), data.residual(coef) + columns.predict(values), slopes, values)
        coef[free] = values


def _minimize(vectors: Array, target: Array, slopes: Array, coef: Array) -> Array:
    support = _Support(vectors, slopes, coef)
    for j in np.argsort(-np.abs(coef) * support.norms)[: np.count_nonzero(coef)]:
        support.insert(int(j))
    barred = support.norms == 0
    dual = support.descend(target)
    for _ in range(10 * coef.size + 100):
        pull = matmul(dual, vectors.T)
        excess = np.maximum(pull - slopes[0], -pull - slopes[1])
        excess = excess / np.where(barred, 1, support.norms) - 2 * EPS * np.linalg.norm(dual)
        excess[support.members] = excess[barred] = 0
        j = int(excess.argmax())
        if excess[j] <= 0:
            break
        support.signs[j] = np.sign(pull[j])
        support.insert(j)
        dual = support.descend(target)
        if j in support.members:
            barred = support.norms == 0
        else:  # rounding made it look useful
            barred[j] = True
    return dual
