"""Matrices that are read a chunk at a time: Dask arrays, and memory maps too large to hold."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import assert_all_finite

from skvarpro._typing import Array

# A memory map with more entries is read in chunks, of about the second number.
MAX_MAPPED_ENTRIES, CHUNK_ENTRIES = 2**27, 2**22
_FAN_IN = 8

# A chunk's row and column in the grid, and the further arguments of the function that takes it.
Job: TypeAlias = tuple[int, int, tuple[Any, ...]]


def _call(function: Callable[..., Any], chunk: Any, *arguments: Any) -> Any:
    chunk = np.asarray(chunk)
    if chunk.dtype not in (np.float32, np.float64):
        chunk = chunk.astype(np.float64)
    return function(chunk if chunk.flags.forc else chunk.copy(order="K"), *arguments)


def _fold(combine: Callable[[Any, Any], Any], *parts: Any) -> Any:
    return reduce(combine, parts)


class Chunks(ABC):
    """A grid of chunks, cut at the `bounds` of each axis. Functions receive them as floats."""

    def __init__(self, array: Any, bounds: Iterable[Iterable[int]]) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.rows, self.columns = ([slice(*pair) for pair in pairwise(cuts)] for cuts in bounds)

    @abstractmethod
    def map_reduce(
        self, function: Callable[..., Any], groups: list[list[Job]], combine: Callable[..., Any]
    ) -> list[Any]:
        """Return the combined results of each group of jobs, in one pass and a fixed order."""

    @abstractmethod
    def whole_rows(self) -> "Chunks":
        """Return the same matrix in chunks that span all columns."""

    def multiply(self, coef: Array) -> Array:
        """Return `coef @ X.T`, reading only the chunks that meet a non-zero."""
        used = [j for j, part in enumerate(self.columns) if coef[..., part].any()] or [0]
        groups = [
            [(i, j, (coef[..., self.columns[j]],)) for j in used] for i in range(len(self.rows))
        ]
        return np.concatenate(self.map_reduce(_times_transpose, groups, np.add), axis=-1)


def _times_transpose(chunk: Array, coef: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return coef @ chunk.T


class DaskChunks(Chunks):
    """The chunks of a Dask array, computed by whichever scheduler is current."""

    def __init__(self, array: Any) -> None:
        sizes = ([size for size in sizes if size] for sizes in array.chunks)
        array = array.rechunk(tuple(map(tuple, sizes)))
        super().__init__(array, (np.cumsum((0, *sizes)).tolist() for sizes in array.chunks))

    def map_reduce(
        self, function: Callable[..., Any], groups: list[list[Job]], combine: Callable[..., Any]
    ) -> list[Any]:
        import dask

        # Unoptimised, a chunk stays one task, which a target that is made from it can share.
        chunks = self.array.to_delayed(optimize_graph=False)
        call, fold = dask.delayed(_call), dask.delayed(_fold)
        results = []
        for jobs in groups:
            parts = [call(function, chunks[i, j], *arguments) for i, j, arguments in jobs]
            while len(parts) > 1:  # a tree, so that no worker gathers all of them
                parts = [
                    fold(combine, *parts[k : k + _FAN_IN]) for k in range(0, len(parts), _FAN_IN)
                ]
            results += parts
        return list(dask.compute(*results))

    def whole_rows(self) -> Chunks:
        return self if len(self.columns) == 1 else DaskChunks(self.array.rechunk(("auto", -1)))


class LazyTarget:
    """A Dask `y`, with its samples last, that waits to be read in the first pass over `X`."""

    def __init__(self, y: Any) -> None:
        self.T, self.shape, self.ndim, self.size = y, y.shape[::-1], y.ndim, y.size
        self.values: Array | None = None

    def pieces(self, rows: list[slice]) -> list[Any]:
        """Return what computes the values of each of these runs of samples."""
        sizes = tuple(part.stop - part.start for part in rows)
        array = self.T.rechunk((sizes, *self.T.shape[1:])).T
        return list(array.to_delayed(optimize_graph=False).ravel())

    def load(self, values: Array | None = None) -> Array:
        """Return the values. The first call computes them, unless it is given them."""
        if self.values is None:
            values = self.T.compute().T if values is None else values
            self.values = np.ascontiguousarray(values, dtype=np.float64)
            assert_all_finite(self.values, input_name="y")
        return self.values


class MappedChunks(Chunks):
    """Slices of a memory map, each contiguous on disk unless it must hold `whole_rows`."""

    def __init__(self, array: Array, whole_rows: bool = False) -> None:
        axis = int(not whole_rows and abs(array.strides[0]) < abs(array.strides[1]))
        bounds, length = [[0, length] for length in array.shape], array.shape[axis]
        bounds[axis] = [*range(0, length, max(1, CHUNK_ENTRIES // array.shape[1 - axis])), length]
        super().__init__(array, bounds)

    def map_reduce(
        self, function: Callable[..., Any], groups: list[list[Job]], combine: Callable[..., Any]
    ) -> list[Any]:
        def run(job: Job) -> Any:
            return _call(function, self.array[self.rows[job[0]], self.columns[job[1]]], *job[2])

        return [reduce(combine, map(run, jobs)) for jobs in groups]

    def whole_rows(self) -> Chunks:
        return MappedChunks(self.array, whole_rows=True)
