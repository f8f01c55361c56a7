"""The network simplex method for flows on an undirected graph without capacities.

The basis is a tree, rooted at an extra last node. Each other node holds the edge to its parent,
the flow on it, and `up`: 1 if that flows towards the parent, and else -1. Flows run downhill in
the potential. Edges without flow point to the root, which rules out cycling (Cunningham, 1976).
"""

from skvarpro._kernels.jit import kernel, subroutine
from skvarpro._typing import Array

# The columns of the tree's table of integers, and of floats.
PARENT, EDGE, UP, DEPTH, CHILD, NEXT, PREVIOUS = range(7)
FLOW, LENGTH, POTENTIAL = range(3)


@subroutine
def _reattach(links: Array, node: int, parent: int) -> None:
    before, after = links[node, PREVIOUS], links[node, NEXT]
    if before >= 0:
        links[before, NEXT] = after
    else:
        links[links[node, PARENT], CHILD] = after
    if after >= 0:
        links[after, PREVIOUS] = before
    first = links[parent, CHILD]
    if first >= 0:
        links[first, PREVIOUS] = node
    links[node, PARENT], links[node, PREVIOUS], links[node, NEXT] = parent, -1, first
    links[parent, CHILD] = node


@subroutine
def _update_subtree(links: Array, values: Array, top: int) -> None:
    node = top
    while True:
        parent = links[node, PARENT]
        links[node, DEPTH] = links[parent, DEPTH] + 1
        values[node, POTENTIAL] = values[parent, POTENTIAL] + links[node, UP] * values[node, LENGTH]
        if links[node, CHILD] >= 0:
            node = links[node, CHILD]
            continue
        while node != top and links[node, NEXT] < 0:
            node = links[node, PARENT]
        if node == top:
            return
        node = links[node, NEXT]


@subroutine
def _pivot(links: Array, values: Array, edge: int, length: float, source: int, sink: int) -> None:
    """Send flow from `source` to `sink` and back through the tree, until an edge of it empties."""
    left, right, amount, leaving, up = source, sink, 1e308, -1, 1
    while left != right:
        if links[left, DEPTH] >= links[right, DEPTH]:
            if links[left, UP] > 0 and values[left, FLOW] < amount:
                amount, leaving, up = values[left, FLOW], left, 1
            left = links[left, PARENT]
        else:
            if links[right, UP] < 0 and values[right, FLOW] <= amount:
                amount, leaving, up = values[right, FLOW], right, -1
            right = links[right, PARENT]
    for node, sign in (source, -1), (sink, 1):
        while node != left:
            values[node, FLOW] += sign * links[node, UP] * amount
            node = links[node, PARENT]

    # The part that is cut off now hangs from the new edge, so its path to the cut turns over.
    top, parent = (source, sink) if up > 0 else (sink, source)
    node = top
    while parent != leaving:
        old = links[node, PARENT], links[node, EDGE], links[node, UP]
        old_amount, old_length = values[node, FLOW], values[node, LENGTH]
        _reattach(links, node, parent)
        links[node, EDGE], links[node, UP] = edge, up
        values[node, FLOW], values[node, LENGTH] = amount, length
        parent, node, edge, up, amount, length = (
            node,
            old[0],
            old[1],
            -old[2],
            old_amount,
            old_length,
        )
    _update_subtree(links, values, top)


@kernel
def simplex_pivots(
    edges: Array, lengths: Array, links: Array, values: Array, slack: float, start: int, count: int
) -> int:
    """Pivot up to `count` times, each on the worst edge of the next block that has a short cut.

    Return the edge at which to go on, or -1 if the tree is optimal.
    """
    size = len(edges)
    block, edge = int(size**0.5) + 10, start
    for _ in range(count):
        best, gain, seen = -1, slack, 0
        while best < 0:
            if seen >= size:
                return -1
            for _ in range(block):
                drop = values[edges[edge, 0], POTENTIAL] - values[edges[edge, 1], POTENTIAL]
                if abs(drop) - lengths[edge] > gain:
                    best, gain = edge, abs(drop) - lengths[edge]
                edge = edge + 1 if edge + 1 < size else 0
            seen += block
        source, sink = edges[best, 0], edges[best, 1]
        if values[source, POTENTIAL] < values[sink, POTENTIAL]:
            source, sink = sink, source
        _pivot(links, values, best, lengths[best], source, sink)
    return edge
