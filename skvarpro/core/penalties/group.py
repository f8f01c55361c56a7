"""Group, sparse-group, latent overlapping and multi-task penalties."""

from typing import Any, Self

import numpy as np

from skvarpro._kernels.groups import sparse_group_dual_norms
from skvarpro._kernels.sweeps import diagonalize_blocks
from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.least_squares import Subproblem
from skvarpro.core.linalg import bounds_of
from skvarpro.core.penalties.base import Penalty

# Beyond this size, the Gram matrix of a group costs more than it saves in sweeps.
_MAX_BLOCK = 200


class GroupPenalty(Penalty):
    """`N(x_g) = (1 - l1_ratio) |x_g| + l1_ratio |x_g|₁`, where `x_g` spans all targets.

    Groups have `sizes` consecutive slots, for the columns `members` (or for all, in order).
    Where groups overlap, each has its own slot for a shared column: the latent group norm.
    With `multi_task`, the targets are the last axis but one, and `l1_ratio` and `positive` unset.
    """

    def __init__(
        self,
        weights: Array,
        sizes: Array,
        members: Array | None = None,
        l1_ratio: float = 0.0,
        positive: bool = False,
        threshold: float = 1.0,
        multi_task: bool = False,
    ) -> None:
        self.multi_task = multi_task
        self.weights, self._sizes, self.members = weights, sizes, members
        self.l1_ratio, self.positive, self.threshold = l1_ratio, positive, threshold
        self.bounds = bounds_of(sizes)
        self.overlaps = members is not None and members.size > members.max() + 1

    def _like(self, weights: Array, sizes: Array, members: Array | None) -> Self:
        options = self.l1_ratio, self.positive, self.threshold, self.multi_task
        return type(self)(weights, sizes, members, *options)

    def restrict(self, terms: Array) -> Self:
        return self._like(self.weights[terms], self.sizes[terms], None)

    def reweighted(self, weights: Array) -> Self:
        return self._like(weights, self.sizes, self.members)

    def repeated(self, count: int) -> Self:
        members = self.members
        if members is not None:
            members = (count * members[:, None] + np.arange(count)).ravel()
        return self._like(self.weights, count * self.sizes, members)

    @property
    def sizes(self) -> Array:
        return self._sizes

    def columns(self, terms: Array) -> Array:
        sizes = self.sizes[terms]
        slots = (self.bounds[1:][terms] - np.add.accumulate(sizes)).repeat(sizes)
        slots += np.arange(slots.size)
        return slots if self.members is None else self.members[slots]

    def _on_slots(self, per_column: Array) -> Array:
        return per_column if self.members is None else per_column.take(self.members, axis=-1)

    def split(self, coef: Array) -> tuple[Array, Array]:
        values = self._on_slots(coef)
        if self.overlaps:  # any split will do: give each column to its fullest group
            assert self.members is not None
            filled = self.sums((values != 0).reshape(-1, self.bounds[-1]).mean(axis=0))
            order = np.argsort(-self.spread(filled / self.sizes), kind="stable")
            is_owner = np.zeros(order.size, dtype=bool)
            is_owner[order[np.unique(self.members[order], return_index=True)[1]]] = True
            values = values * is_owner
        active = self.norms(values) > 0
        return np.flatnonzero(active), values[..., self.spread(active)]

    def spread(self, per_term: Array) -> Array:
        return per_term.repeat(self._sizes)

    def sums(self, per_slot: Array) -> Array:
        if per_slot.shape[-1] == self.weights.size:
            return per_slot
        return np.add.reduceat(per_slot, self.bounds[:-1], axis=-1)

    def _squares(self, values: Array) -> Array:
        return (
            np.einsum("...tj,...tj->...j", values, values) if self.multi_task else values * values
        )

    def norms(self, coef: Array) -> Array:
        return np.sqrt(self.sums(self._squares(coef)))

    def value(self, coef: Array) -> Any:
        sizes = norms = self.norms(coef)
        if self.l1_ratio:
            sizes = (1 - self.l1_ratio) * norms + self.l1_ratio * self.sums(np.abs(coef))
        return self._total(sizes, norms)

    def dual_norms(self, correlation: Array) -> Array:
        if self.positive:
            correlation = np.maximum(correlation, 0)
        if not self.l1_ratio:
            return np.sqrt(self.sums(self._on_slots(self._squares(correlation))))
        sizes = np.abs(self._on_slots(correlation))
        norms = np.empty((*sizes.shape[:-1], self.weights.size))
        for point in np.ndindex(sizes.shape[:-1]):
            sparse_group_dual_norms(sizes[point], self.bounds, self.l1_ratio, norms[point])
        return norms

    @lazy
    def strengths(self) -> Array:
        return self.threshold * (1 - self.l1_ratio) * self.weights

    @lazy
    def kinks(self) -> Array | None:
        if not self.l1_ratio and not self.positive:
            return None
        slopes = self.spread(self.threshold * self.l1_ratio * self.weights)
        return np.array([slopes, np.full(slopes.size, np.inf) if self.positive else slopes])

    @lazy
    def _largest(self) -> int:
        return self.sizes.item(self.sizes.argmax())

    def _arguments(
        self, spectrum: Array, starts: Array, rotations: Array, n_targets: int
    ) -> tuple[Any, ...]:
        groups = self.bounds, starts, rotations, np.empty((5, n_targets, self._largest))
        l1 = self.threshold * self.l1_ratio
        return (
            spectrum,
            groups,
            self.weights,
            (self.threshold - l1, l1, 1 - self.threshold),
            self.positive,
        )

    def sweep_memory(self) -> tuple[Array, Array]:
        """Return room for the eigenvectors of every group; only what is used takes memory."""
        starts = bounds_of(self.sizes * (self.sizes + 1) * (self.sizes <= _MAX_BLOCK))
        return starts, np.zeros(starts[-1])

    def sweep_arguments(
        self, data: Subproblem, terms: Array, memory: Any
    ) -> tuple[Any, ...] | None:
        if self._largest > _MAX_BLOCK or data.storage is None:
            return None
        starts, store, spectrum = memory[0][terms], memory[1], np.empty(data.size)
        state, work = np.zeros(data.whole.design.n_samples + 1), np.empty(3 * self._largest)
        info = np.empty(1, dtype=np.int32)
        diagonalize_blocks(*data.storage, state, self.bounds, starts, store, spectrum, work, info)
        # An ℓ1 norm or a bound does not survive a rotation.
        rotations = store[:0] if self.l1_ratio or self.positive else store
        return self._arguments(spectrum, starts, rotations, data.whole.n_targets)

    def proximal_arguments(self, curvature: float, n_targets: int) -> tuple[Any, ...]:
        spectrum = np.full(self.bounds[-1], curvature)
        return self._arguments(spectrum, self.bounds, np.empty(0), n_targets)
