"""The bilevel function, against its definition and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog, minimize

from skvarpro import BilevelObjective, VarProLasso
from skvarpro.core.bilevel import Bilevel
from skvarpro.core.designs import make_design
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.penalties import ElasticNetPenalty, GroupPenalty
from skvarpro.core.problem import Problem
from skvarpro.solvers.lbfgs import minimize_bilevel
from tests.oracles import STORAGES, regression


def central_differences(function, point, step=1e-5):
    return np.array(
        [function(point + move) - function(point - move) for move in step * np.eye(point.size)]
    ) / (2 * step)


def whole(X, y, penalty):
    problem = Problem(LeastSquares(make_design(X), y.T.copy()), penalty)
    return problem.restrict(np.arange(penalty.weights.size))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("shape", [(7, 15), (15, 7)])
@pytest.mark.parametrize("linear_solver", ["auto", "cholesky", "woodbury", "cg"])
def test_value_solution_and_gradient(storage, shape, linear_solver):
    A, y = regression(*shape)
    v = np.random.default_rng(1).standard_normal(shape[1])
    v[2] = 0
    u = np.linalg.solve(0.7 * np.eye(v.size) + (A * v).T @ (A * v), v * (A.T @ y))
    f = BilevelObjective(STORAGES[storage](A), y, 0.7, linear_solver=linear_solver)
    assert f.value(v) == pytest.approx((u @ u + v @ v + np.sum((A @ (u * v) - y) ** 2) / 0.7) / 2)
    assert_allclose(f.solution(v), u * v, atol=1e-9)
    assert_allclose(f.gradient(v), central_differences(f.value, v), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("linear_solver", ["auto", "woodbury", "cg"])
def test_zero_lam_is_basis_pursuit(linear_solver):
    A, y = regression(8, 25)
    f, v = BilevelObjective(A, y, 0, linear_solver=linear_solver), np.ones(25)
    assert_allclose(A @ f.solution(v), y)
    assert_allclose(f.gradient(v), central_differences(f.value, v), rtol=1e-5, atol=1e-6)
    optimum = linprog(np.ones(50), A_eq=np.hstack([A, -A]), b_eq=y).fun
    assert minimize(f, v, jac=True, method="L-BFGS-B", tol=1e-13).fun == pytest.approx(optimum)
    assert f.value(np.eye(25)[0]) == np.inf


def test_bad_arguments_are_named():
    A, y = regression(8, 5)
    with pytest.raises(ValueError, match="needs lam > 0"):
        BilevelObjective(A, y, 0, linear_solver="cholesky")
    with pytest.raises(ValueError, match=r"v must have shape \(5,\)"):
        BilevelObjective(A, y, 1).value(np.ones(4))
    with pytest.raises(ValueError, match="v must be finite"):
        BilevelObjective(A, y, 1).value(np.full(5, np.nan))


@pytest.mark.parametrize("linear_solver", ["cholesky", "woodbury"])
@pytest.mark.parametrize(
    ("n_targets", "options"),
    [(None, {}), (None, {"l1_ratio": 0.3}), (None, {"positive": True}), (3, {"multi_task": True})],
)
def test_derivatives_in_eta_for_groups(linear_solver, n_targets, options):
    penalty = GroupPenalty(np.array([1.0, 2, 0.5, 0]), np.array([3, 1, 4, 2]), **options)
    working_set = whole(*regression(12, 10, n_targets=n_targets), penalty)
    f, eta = Bilevel(working_set, 0.4, linear_solver, working_set.zeros()), np.array([0.5, 1, 2, 1])
    at = f(eta)
    assert_allclose(at.gradient, central_differences(lambda e: f(e).value, eta), atol=1e-6)
    hessian = f.unit_hessian(at, np.arange(3)) * np.outer(at.speeds[:3], at.speeds[:3])
    assert_allclose(hessian, central_differences(lambda e: f(e).gradient, eta)[:3, :3], atol=1e-6)


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
@pytest.mark.parametrize("positive", [False, True])
def test_lbfgs_finds_the_solution_and_its_support_without_the_exact_step(scale, positive):
    X, y = regression(30, 80)
    expected = VarProLasso(0.1, fit_intercept=False, positive=positive).fit(X, y).coef_
    working_set = whole(X, scale * y, ElasticNetPenalty(np.ones(80), positive=positive))
    coef, active, _ = minimize_bilevel(working_set, np.zeros(80), 3 * scale, 1e-7, 900, "auto")
    assert_allclose(coef / scale, expected, atol=1e-4)
    assert_array_equal(active, expected != 0)
