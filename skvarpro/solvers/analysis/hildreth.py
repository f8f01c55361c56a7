"""The fused Lasso on a graph, for a diagonal Gram matrix, by Hildreth's (1957) sweeps on the dual.

They cost far less than sparse factorisations, unless long, thin parts of the graph fuse.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skvarpro._kernels.signals import edge_sweeps
from skvarpro._typing import Array
from skvarpro.core.analysis.base import Candidate
from skvarpro.core.analysis.generalized import GeneralizedProblem

# About the cost of the interior-point method.
_MAX_SWEEPS = 3000


def is_graph(operator: Any) -> bool:
    """Whether each row is a multiple of the difference of two coefficients."""
    return (np.diff(operator.indptr) == 2).all() and (
        operator.data[::2] == -operator.data[1::2]
    ).all()


def hildreth_iterates(
    problem: GeneralizedProblem, diagonal: Array
) -> Iterator[tuple[Candidate, int]]:
    """Yield candidates that are constant wherever the multipliers say that the edges fuse."""
    edges, lengths = problem.operator.indices.reshape(-1, 2), problem.operator.data[::2]
    # Consecutive edges that share a node would wait for each other in the processor.
    order = np.argsort(np.arange(len(edges)) % max(len(edges) // 8, 1), kind="stable")
    edges, limits = edges[order].astype(np.uint32), problem.lam * abs(lengths[order])
    steps, flows, q = 1 / (1 / diagonal)[edges].sum(axis=1), np.zeros(len(edges)), 0 * lengths
    x, n_sweeps = problem.columns.correlate(problem.target) / diagonal, 0
    while n_sweeps < _MAX_SWEEPS:
        # Slow convergence means large fused parts, for which the best factor is near 2.
        count, factor = 25 + n_sweeps // 3, min(2 - 2 / (3 + (n_sweeps / 10) ** 0.8), 1.98)
        edge_sweeps(edges, limits, factor * steps, 1 / diagonal, x, flows, count)
        n_sweeps, q[order] = n_sweeps + count, flows / lengths[order]
        fused = edges[abs(flows) < limits].T.astype(np.int32)
        graph = sparse.coo_array((np.ones(fused.shape[1]), fused), (x.size, x.size))
        parts = connected_components(graph, directed=False)[1]
        levels = np.bincount(parts, diagonal * x) / np.bincount(parts, diagonal)
        yield problem.certify(levels[parts], q, lambda first, second: (first / diagonal, second)), 1
