"""The textbook methods reach the optimum that independent solvers find."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from skvarpro import reference
from skvarpro.imaging import TVRestoration
from skvarpro.transport import wasserstein1
from tests.oracles import Reference, regression

SPLITTING = [reference.admm, reference.primal_dual]
GROUPED = [
    reference.ista,
    reference.fista,
    partial(reference.fista, restart=False),
    partial(reference.irls, epsilon=1e-20),
    reference.hadamard_descent,
    partial(reference.hadamard_descent, barzilai_borwein=True),
    *SPLITTING,
]
SINGLE = [partial(reference.mirror_descent, gamma=0.1), reference.alternating_minimization]


@pytest.mark.parametrize(("shape", "storage"), [((15, 6), sparse.csc_array), ((8, 12), np.array)])
@pytest.mark.parametrize(
    ("method", "n_targets"), [*((m, None) for m in GROUPED + SINGLE), *((m, 2) for m in GROUPED)]
)
def test_lasso_methods_match_a_conic_solver(method, n_targets, shape, storage):
    X, y = regression(*shape, n_targets=n_targets)
    problem = reference.LassoProblem(storage(X), y, lam=8.0)
    x, outcome = reference.solve(problem, method(problem), tol=1e-5)
    optimum, coef = Reference(X, y, 8.0 / len(y), fit_intercept=False).solve()
    assert -1e-7 <= outcome.objective - optimum * len(y) / 8 <= outcome.gap + 1e-7
    assert_allclose(x, coef, atol=1e-2)


@pytest.mark.parametrize("share_known", [1, 0.6])
@pytest.mark.parametrize("method", SPLITTING)
def test_splitting_methods_restore_an_image(method, share_known):
    rng = np.random.default_rng(0)
    y = np.where(rng.random((7, 9)) < share_known, rng.random((2, 7, 9)), np.nan)
    problem = reference.TVProblem(y, 0.2)
    outcome = reference.solve(problem, method(problem), tol=1e-5)[1]
    expected = TVRestoration(0.2, channel_axis=0, tol=1e-8).restore(y).objective / 0.2
    assert -1e-6 <= outcome.objective - expected <= outcome.gap


@pytest.mark.parametrize("method", SPLITTING)
def test_splitting_methods_move_mass(method):
    rng = np.random.default_rng(0)
    edges = [(k, (k + step) % 12) for k in range(12) for step in (1, 5)]
    (a, b), lengths = rng.dirichlet(np.ones(12), 2), rng.uniform(1, 2, 24)
    problem = reference.TransportProblem(b - a, edges, lengths)
    flow = reference.solve(problem, method(problem), tol=1e-8)[0]
    assert_allclose(flow, wasserstein1(a, b, edges=edges, lengths=lengths).flow, atol=1e-6)


def test_a_stop_short_warns_and_bad_input_is_named():
    X, y = regression(8, 12, n_targets=2)
    problem = reference.LassoProblem(X, y, 0.1)
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        assert reference.solve(problem, reference.ista(problem), max_iter=3)[1].n_iter == 3
    with pytest.raises(ValueError, match="1-D y"):
        next(reference.alternating_minimization(problem))
    with pytest.raises(ValueError, match="lam must be"):
        reference.LassoProblem(X, y, 0)
