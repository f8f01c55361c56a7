"""The parameter `groups`, in all its forms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.linalg import bounds_of
from skvarpro.linear_model.penalty_weights import Features, as_mapping


@dataclass
class Grouping:
    """Groups of `sizes` consecutive entries of `members`, or of all the columns in order.

    Together they cover every column. `labels` name the leading groups, if the user did.
    """

    features: Features
    sizes: Array
    members: Array | None = None
    labels: Sequence[Any] | None = None

    @property
    def columns(self) -> Array:
        """The columns of all the groups, one group after another."""
        return np.arange(self.features.count) if self.members is None else self.members

    @property
    def owners(self) -> Array:
        """The group of each of `columns`."""
        return np.arange(self.sizes.size).repeat(self.sizes)

    def to_list(self) -> list[Array]:
        """Return the columns of each group."""
        return np.split(self.columns.copy(), bounds_of(self.sizes)[1:-1])

    @lazy
    def _positions(self) -> dict[Any, int]:
        names = self.features.names
        positions: dict[Any, int] = {}
        if names is not None:
            alone = np.flatnonzero(self.sizes == 1)
            columns = self.columns[bounds_of(self.sizes)[alone]]
            positions.update(zip(names[columns], alone, strict=True))
        labels = range(self.sizes.size) if self.labels is None else self.labels
        return positions | {label: index for index, label in enumerate(labels)}

    def position(self, key: Any) -> int:
        """Find a group by its label (else its position), or by the name of its only column."""
        if key not in self._positions:
            raise ValueError(f"penalty_weights must have labels of groups as keys, got {key!r}.")
        return self._positions[key]


def check_groups(groups: Any, features: Features) -> Grouping:
    """Read `groups`, refusing what is malformed or could be read two ways."""
    count = features.count
    if groups is None:
        return Grouping(features, np.ones(count, dtype=np.intp))
    if isinstance(groups, Integral) and not isinstance(groups, bool):
        size = int(groups)
        if size < 1 or count % size:
            raise ValueError(f"groups, as a size, must divide the {count} features, got {groups}.")
        return Grouping(features, np.full(count // size, size, dtype=np.intp))
    if callable(groups):
        return _from_callable(groups, features)
    if (mapping := as_mapping(groups)) is not None:
        if all(map(_is_list, mapping.values())):
            return _from_lists(list(mapping.values()), features, list(mapping))
        labels = np.full(count, None)
        labels[features.positions(mapping, "groups")] = list(mapping.values())
        return _from_labels(labels, features)
    if not _is_list(groups) or iter(groups) is groups or isinstance(groups, set):
        raise ValueError(
            "groups must be a size, a list of labels, of sizes or of lists of columns, a dict or a"
            f" callable, got {groups!r}."
        )
    if not (isinstance(groups, np.ndarray) and groups.ndim == 1 and groups.dtype != object):
        groups = list(groups)
        if any(
            issubclass(kind, Iterable) and not issubclass(kind, str)
            for kind in set(map(type, groups))
        ):
            return _from_lists(groups, features)
    return _from_flat(groups, features)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes))


def _from_callable(function: Any, features: Features) -> Grouping:
    count, names = features.count, features.names
    given = np.array([f"x{j}" for j in range(count)], dtype=object) if names is None else names
    labels = function(given.copy())
    if not _is_list(labels) or len(labels := list(labels)) != count:
        raise ValueError(f"groups must return a label for each of {count} names, got {labels!r}.")
    grouping = _from_labels(labels, features)
    if names is None and count > 2 and grouping.sizes.size in (1, count):
        raise ValueError(
            "groups is a callable on column names, but X has none and it found no groups in"
            " 'x0', 'x1', …. Pass a DataFrame; in a pipeline, use set_output(transform='pandas')."
        )
    return grouping


def _from_flat(groups: Any, features: Features) -> Grouping:
    count, values = features.count, np.asarray(groups)
    whole = values.dtype.kind in "iu" or (values.dtype.kind == "f" and (values % 1 == 0).all())
    are_sizes = whole and values.size > 0 and values.min() >= 1 and values.sum() == count
    if values.size == count:
        if are_sizes and count > 1:
            raise ValueError(
                f"groups is ambiguous: {count} ones could be labels of a single group or sizes of"
                f" {count} groups. Pass groups={count} for the first, groups=1 for the second."
            )
        return _from_labels(groups, features)
    if not are_sizes:
        total = (
            f", from {values.min()} to {values.max()}, that sum to {values.sum()}"
            if whole and values.size
            else ""
        )
        raise ValueError(
            f"groups, as a flat list, must be {count} labels or positive sizes that sum to {count},"
            f" got {values.size} entries{total}. For one group of columns, nest the list."
        )
    return Grouping(features, values.astype(np.intp))


def _from_labels(labels: Any, features: Features) -> Grouping:
    values = np.asarray(labels)
    if values.dtype.kind in "biuf":
        if not np.isfinite(values).all():
            _refuse_missing(values, int(np.isfinite(values).argmin()))
        members = np.argsort(values, kind="stable")
        distinct, sizes = np.unique(values, return_counts=True)
        is_sorted = bool((values[1:] >= values[:-1]).all())
        return Grouping(features, sizes, None if is_sorted else members, distinct.tolist())
    columns: dict[Any, list[int]] = {}
    for j, label in enumerate(labels):
        if label is not None:
            if (label == label) is not True and (label == label) is not np.True_:  # NaN or NA
                _refuse_missing(labels, j)
            columns.setdefault(label, []).append(j)
    ordered = sorted(columns, key=lambda label: (isinstance(label, str), label))
    return _from_lists([columns[label] for label in ordered], features, ordered)


def _refuse_missing(labels: Any, position: int) -> None:
    raise ValueError(
        f"groups must have no missing label, got {labels[position]} for column {position}."
        " Use None for a column in no group."
    )


def _from_lists(lists: list[Any], features: Features, labels: list[Any] | None = None) -> Grouping:
    def name(index: int) -> str:
        return f"groups[{index if labels is None else labels[index]!r}]"

    for index, columns in enumerate(lists):
        if not (_is_list(columns) and hasattr(columns, "__len__") and len(columns)):
            raise ValueError(f"{name(index)} must be a non-empty list of columns, got {columns!r}.")
    flat = [column for columns in lists for column in columns]
    kinds = set(map(type, flat))
    members = np.array(flat if kinds <= {int, np.int64, np.int32} else [-1], dtype=np.intp)
    if members.size and not 0 <= members.min() <= members.max() < features.count:
        lists = [features.positions(columns, name(index)) for index, columns in enumerate(lists)]
        members = np.concatenate(lists)
    sizes = np.array([len(columns) for columns in lists], dtype=np.intp)
    if not sizes.all():
        raise ValueError(
            f"{name(int(sizes.argmin()))} must select a column, got an all-False mask."
        )

    uses = np.bincount(members, minlength=features.count)
    if uses.max() > 1:
        pairs = np.sort(np.arange(sizes.size).repeat(sizes) * features.count + members)
        if (repeated := pairs[1:][pairs[1:] == pairs[:-1]]).size:
            index, column = divmod(int(repeated[0]), features.count)
            raise ValueError(f"{name(index)} must list each column once, got {column} twice.")
    alone = np.flatnonzero(uses == 0)
    sizes = np.concatenate([sizes, np.ones(alone.size, dtype=np.intp)])
    return Grouping(features, sizes, np.concatenate([members, alone]), labels)
