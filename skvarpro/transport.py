"""The Wasserstein-1 distance on grids, graphs and meshes."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from skvarpro._checks import check_number, check_real_array
from skvarpro._typing import Array
from skvarpro.core.analysis.flow import FlowProblem
from skvarpro.core.operators.differences import Gradient, check_edges, graph_operator
from skvarpro.solvers import Settings
from skvarpro.solvers.analysis.cones import cone_iterates
from skvarpro.solvers.analysis.lbfgs import lbfgs_iterates
from skvarpro.solvers.analysis.simplex import exact_flow
from skvarpro.solvers.driver import converge
from skvarpro.solvers.report import warn_unless_converged

__all__ = ["Transport", "mesh_edges", "wasserstein1"]

# Masses may differ by this share, as they do after a normalisation in float32.
_MASS_TOLERANCE = 1e-6
# A grid's factorisation costs the cube of its cells across the longest axis.
_MAX_CROSS_SECTION, _MAX_CELLS = 1600, 3_000_000


class Transport(NamedTuple):
    """An optimal flow from `a` to `b`, its cost, and the potential that proves it optimal."""

    distance: float
    flow: Array
    potential: Array


def mesh_edges(vertices: Any, faces: Any) -> tuple[Array, Array]:
    """Return the `edges` and `lengths` of a mesh, whose faces list their vertices in turn.

    Examples
    --------
    >>> mesh_edges([[0, 0], [3, 0], [0, 4]], [[0, 1, 2]])[1]
    array([3., 4., 5.])
    """
    vertices, faces = check_real_array(vertices, "vertices"), np.asarray(faces)
    if vertices.ndim != 2 or faces.ndim != 2:
        raise ValueError(
            f"vertices and faces must be 2-D, got shapes {vertices.shape} and {faces.shape}."
        )
    sides = check_edges(
        np.stack([faces, np.roll(faces, 1, axis=1)], axis=2).reshape(-1, 2), len(vertices)
    )
    edges = np.unique(np.sort(sides, axis=1), axis=0)
    return edges, np.linalg.norm(vertices[edges[:, 0]] - vertices[edges[:, 1]], axis=1)


def _check_nonnegative(values: Any, name: str) -> Array:
    values = check_real_array(values, name)
    check_number(float(values.min()), f"each of {name}")
    return values


def _demand(a: Array, b: Array, labels: Array) -> Array:
    """Return `b - a`, which sums to zero on each connected component."""
    if abs(a.sum() - b.sum()) > _MASS_TOLERANCE * a.sum():
        raise ValueError(f"a and b must have equal masses, got {a.sum():.9g} and {b.sum():.9g}.")
    first, second = np.bincount(labels, a), np.bincount(labels, b)
    if (unequal := abs(first - second) > _MASS_TOLERANCE * first).any():
        label = unequal.argmax()
        raise ValueError(
            "Mass cannot move between the components of the graph, but that of node "
            f"{(labels == label).argmax()} holds {first[label]:.9g} in a and "
            f"{second[label]:.9g} in b."
        )
    demand = b - a
    sizes = np.bincount(labels, abs(demand))
    return demand - abs(demand) * (np.bincount(labels, demand) / (sizes + (sizes == 0)))[labels]


def _solve(
    differences: Any, costs: Array, demand: Array, grounds: Array, settings: Settings
) -> Transport:
    if not (unit := float(abs(demand).sum())):
        return Transport(0.0, np.zeros(differences.shape[0]), np.zeros(demand.size))
    problem = FlowProblem(differences, costs, demand / unit, grounds)
    is_lbfgs = settings.solver == "lbfgs"
    iterates = lbfgs_iterates(problem, settings.max_iter) if is_lbfgs else cone_iterates(problem)
    candidate, outcome = converge(iterates, settings, 1 / unit)
    warn_unless_converged([outcome], settings)
    return Transport(outcome.objective, unit * candidate.x[0].ravel(), -candidate.x[1])


def _on_grid(a: Array, b: Array, settings: Settings) -> Transport:
    if a.size > min(_MAX_CELLS, _MAX_CROSS_SECTION * max(a.shape)):
        raise ValueError(
            f"a must have at most {_MAX_CROSS_SECTION} cells across its longest axis and "
            f"{_MAX_CELLS} in all, got shape {a.shape}."
        )
    demand = _demand(a.ravel(), b.ravel(), np.zeros(a.size, np.intp))
    differences, grounds = Gradient(a.shape).matrix, np.zeros(1, np.intp)
    distance, flow, potential = _solve(differences, np.ones(a.size), demand, grounds, settings)
    return Transport(distance, flow.reshape(-1, *a.shape), potential.reshape(a.shape))


def _on_graph(a: Array, b: Array, edges: Any, lengths: Any, settings: Settings) -> Transport:
    if a.ndim != 1:
        raise ValueError(f"With edges, a must have one value for each node, got shape {a.shape}.")
    edges = check_edges(edges, a.size)
    lengths = np.ones(len(edges)) if lengths is None else lengths
    if np.shape(lengths) != (len(edges),):
        raise ValueError(f"lengths must have shape ({len(edges)},), got {np.shape(lengths)}.")
    lengths = _check_nonnegative(lengths, "lengths") if len(edges) else np.zeros(0)
    graph = sparse.csr_array((lengths, edges.T.astype(np.int32)), (a.size, a.size))
    labels = csgraph.connected_components(graph, directed=False)[1]
    demand, grounds = _demand(a, b, labels), np.unique(labels, return_index=True)[1]
    if settings.solver == "auto":
        flow, potential = exact_flow(edges, lengths, demand, graph, grounds)
        return Transport(float(lengths @ abs(flow)), flow, potential - potential[grounds[labels]])
    if not lengths.all():
        raise ValueError("solver='lbfgs' needs lengths > 0, got 0.")
    return _solve(graph_operator(edges, a.size), lengths, demand, grounds, settings)


def wasserstein1(
    a: Any,
    b: Any,
    *,
    edges: Any = None,
    lengths: Any = None,
    tol: float = 1e-4,
    solver: str = "auto",
    max_iter: int = 10_000,
) -> Transport:
    """Return the least cost of moving the masses `a` to `b`, by the flow that does it.

    Parameters
    ----------
    a, b : array-like
        Non-negative masses with equal sums, on the nodes of a graph or the cells of a grid.
    edges : array-like of shape (n_edges, 2), default=None
        The pairs of nodes of an undirected graph, whose shortest paths are the ground cost.
        Without it, the arrays are grids of unit spacing and the flow's norm is Euclidean in each
        cell, which approximates the Euclidean cost.
    lengths : array-like of shape (n_edges,), default=None
        The length of each edge, 1 by default.
    tol : float, default=1e-4
        Stop when the duality gap is at most ``tol`` times the distance. Any other stop warns.
    solver : {"auto", "lbfgs"}, default="auto"
        "auto" is an interior-point method on grids. On graphs it is the network simplex, which is
        exact, so that ``tol`` and ``max_iter`` cannot affect it. "lbfgs" minimises the bilevel
        function, and is slower.
    max_iter : int, default=10000
        A limit on the iterations.

    Returns
    -------
    Transport
        ``flow`` has a value for each edge, positive from its first node to its second; on a grid,
        ``flow[k]`` goes from each cell to the next along axis ``k``. The slope of ``potential`` is
        at most 1, and ``(potential * (a - b)).sum()`` is a lower bound on the distance.

    Examples
    --------
    >>> wasserstein1([1, 0, 0], [0, 0.5, 0.5], edges=[(0, 1), (1, 2)], lengths=[1, 4])
    Transport(distance=3.0, flow=array([1. , 0.5]), potential=array([ 0., -1., -5.]))
    """
    a, b = _check_nonnegative(a, "a"), _check_nonnegative(b, "b")
    if a.shape != b.shape or not a.ndim:
        raise ValueError(f"a and b must be arrays of one shape, got {a.shape} and {b.shape}.")
    settings = Settings.checked(tol, max_iter, solver)
    if edges is not None:
        return _on_graph(a, b, edges, lengths, settings)
    if lengths is not None:
        raise ValueError("lengths needs edges, got edges=None.")
    return _on_grid(a, b, settings)
