"""Exact transport on a graph."""

import numpy as np
from scipy.sparse import csgraph

from skvarpro._kernels import network_simplex as tree
from skvarpro._typing import Array, MatrixLike

# Between calls of the kernel, Python can notice an interrupt.
_PIVOTS_PER_CALL = 2000


def exact_flow(
    edges: Array, lengths: Array, demand: Array, graph: MatrixLike, grounds: Array
) -> tuple[Array, Array]:
    """Return the optimal flow along each edge, and a potential that falls along it.

    `graph` holds the lengths as a matrix, and `grounds` a node of each of its components.
    """
    # At first all mass goes through the root, by edges too long for any of it to stay there.
    reach = 2 * csgraph.dijkstra(graph, False, grounds, min_only=True).max() or 1.0
    root, up = demand.size, np.where(demand > 0, -1, 1)
    links, values = np.full((root + 1, 7), -1, np.int32), np.zeros((root + 1, 3))
    nodes = np.arange(root)
    links[:root, tree.PARENT], links[:root, tree.UP], links[:root, tree.DEPTH] = root, up, 1
    links[:root, tree.PREVIOUS], links[: root - 1, tree.NEXT] = nodes - 1, nodes[1:]
    links[root, [tree.DEPTH, tree.CHILD]] = 0
    values[:root, tree.FLOW], values[:root, tree.LENGTH] = abs(demand), reach
    values[:root, tree.POTENTIAL] = up * reach

    # Neighbouring edges of a list are often neighbours in the graph, and a block should vary.
    order = np.random.default_rng(0).permutation(len(edges))
    shuffled, position = (edges[order], lengths[order]), 0
    while position >= 0:
        position = tree.simplex_pivots(
            *shuffled, links, values, 2.0**-42 * reach, position, _PIVOTS_PER_CALL
        )
    nodes = np.flatnonzero(links[:, tree.EDGE] >= 0)
    used, flow = order[links[nodes, tree.EDGE]], np.zeros(len(edges))
    signs = np.where(edges[used, 0] == nodes, 1, -1) * links[nodes, tree.UP]
    flow[used] = signs * values[nodes, tree.FLOW]
    return flow, values[:root, tree.POTENTIAL]
