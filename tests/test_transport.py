"""Wasserstein-1, against linear and conic programs."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.sparse import csgraph
from sklearn.exceptions import ConvergenceWarning

from skvarpro.transport import mesh_edges, wasserstein1
from tests.tv_oracle import gradient_matrices


def random_graph(seed):
    """Two components, with loops, repeated edges, and often ties in lengths and masses."""
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 14)
    edges = np.vstack([np.c_[1:n, rng.integers(np.arange(1, n))], rng.integers(n, size=(2 * n, 2))])
    edges = np.vstack([edges, edges[: n - 1, ::-1] + n])
    lengths = (
        rng.integers(seed % 2, 4, len(edges)) if seed % 3 else 10 ** rng.uniform(-1, 1, len(edges))
    )
    a = rng.integers(3, size=2 * n) if seed % 4 else rng.uniform(size=2 * n)
    return a, rng.permuted(a.reshape(2, n), axis=1).ravel(), edges, lengths


@pytest.mark.parametrize(
    ("seed", "solver"), [(s, "auto") for s in range(60)] + [(s, "lbfgs") for s in (0, 1, 3, 5, 6)]
)
def test_a_graph_matches_the_best_coupling_and_the_result_proves_it(seed, solver):
    a, b, edges, lengths = random_graph(seed)
    direct = np.full((a.size, a.size), np.inf)
    np.minimum.at(direct, tuple(edges.T), lengths)
    costs = csgraph.shortest_path(
        csgraph.csgraph_from_dense(direct, null_value=np.inf), directed=False
    )
    sums = np.vstack([np.kron(np.eye(a.size), np.ones(a.size)), np.tile(np.eye(a.size), a.size)])
    expected = optimize.linprog(costs.clip(max=1e4).ravel(), A_eq=sums, b_eq=np.r_[a, b]).fun

    distance, flow, potential = wasserstein1(a, b, edges=edges, lengths=lengths, solver=solver)
    close = pytest.approx(expected, rel=1e-12 if solver == "auto" else 1e-4, abs=1e-12)
    assert (distance, lengths @ abs(flow), potential @ (a - b)) == (close, close, close)
    outflow = np.bincount(edges[:, 0], flow, a.size) - np.bincount(edges[:, 1], flow, a.size)
    assert_allclose(outflow, a - b, atol=1e-12)
    assert (abs(np.diff(potential[edges])[:, 0]) <= lengths + 1e-12).all()


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
@pytest.mark.parametrize("shape", [(7, 9), (1, 6), (4, 3, 5)])
def test_a_grid_matches_a_conic_solver(shape, solver):
    rng = np.random.default_rng(0)
    a = 1e-7 * rng.uniform(size=shape) ** 6
    b, matrices = (
        rng.permutation(a.ravel()).reshape(shape),
        gradient_matrices(shape, [1] * len(shape)),
    )
    w = cp.Variable((len(shape), a.size))
    inflow = sum(D.T @ w[axis] for axis, D in enumerate(matrices))
    cost = cp.sum(cp.norm(w, axis=0))
    expected = 1e-7 * cp.Problem(cp.Minimize(cost), [inflow == 1e7 * (b - a).ravel()]).solve(
        cp.CLARABEL
    )

    distance, flow, potential = wasserstein1(a, b, solver=solver)
    w.value = flow.reshape(w.shape)
    assert_allclose([distance, cost.value, (potential * (a - b)).sum()], expected, rtol=1e-4)
    assert_allclose(inflow.value, (b - a).ravel(), atol=1e-19)
    assert np.linalg.norm([D @ potential.ravel() for D in matrices], axis=0).max() <= 1 + 1e-12


def test_closed_forms():
    a, b = np.random.default_rng(1).dirichlet(np.ones(50), 2).astype(np.float32)
    expected = stats.wasserstein_distance(range(50), range(50), a, b)
    assert wasserstein1(a, b).distance == pytest.approx(expected, rel=1e-5)
    assert wasserstein1(a, a).distance == wasserstein1([2], [2]).distance == 0
    assert wasserstein1([1, 2], [1, 2], edges=[]).distance == 0
    blob = np.exp(-((np.indices((40, 40)) - 13) ** 2).sum(axis=0) / 18)
    moved = np.roll(blob, (12, 9), (0, 1))
    assert wasserstein1(blob, moved).distance / blob.sum() == pytest.approx(15, rel=0.02)
    edges, lengths = mesh_edges([[0, 0], [3, 0], [3, 4], [0, 4]], [[0, 1, 2], [0, 2, 3]])
    assert wasserstein1([1, 1, 0, 0], [0, 1, 1, 0], edges=edges, lengths=lengths).distance == 5
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        wasserstein1(blob, moved, max_iter=1)


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        ([1, 0], [0, 2], {}, "equal masses, got 1 and 2"),
        ([1, 0, 0], [0, 0, 1], {"edges": [(0, 1)]}, "cannot move between the components.*node 0"),
        ([2, -1], [0, 1], {}, "each of a must be .* >= 0, got -1"),
        ([1, 0], [np.nan, 1], {}, "b must be finite"),
        ([1, 0], [[0, 1]], {}, "one shape"),
        ([1, 0], [0, 1], {"edges": [(0, 2)]}, "edges must hold integers from 0 to 1, got 2"),
        ([1, 0], [0, 1], {"edges": [(0, 1)], "lengths": [-1]}, "each of lengths"),
        ([1, 0], [0, 1], {"edges": [(0, 1)], "lengths": [1, 1]}, r"lengths must have shape \(1,\)"),
        ([1, 0], [0, 1], {"lengths": [1]}, "lengths needs edges"),
        (np.ones((50,) * 3), np.ones((50,) * 3), {}, "at most 1600 cells across"),
    ],
)
def test_bad_input_is_named(a, b, options, message):
    with pytest.raises(ValueError, match=message):
        wasserstein1(a, b, **options)
