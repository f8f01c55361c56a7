"""Every option and every method, against a conic solver and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, Ridge

from skvarpro import (
    VarProElasticNet,
    VarProGroupLasso,
    VarProLasso,
    VarProMultiTaskLasso,
    alpha_max,
)
from tests.oracles import STORAGES, Reference, lasso_objective, regression
from tests.random_problems import random_problem

pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning:cvxpy", "ignore::UserWarning:tests.oracles"
)


@pytest.mark.parametrize("seed", range(250))
def test_random_problem(seed):
    model, reference = random_problem(seed)
    reference.check(model)


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
@pytest.mark.parametrize("linear_solver", ["auto", "cholesky", "woodbury", "cg"])
def test_all_methods_find_the_same_exact_zeros(solver, linear_solver):
    X, y = regression(30, 120)
    model = VarProLasso(0.05, solver=solver, linear_solver=linear_solver).fit(X, y)
    coef = Reference(X, y, 0.05).solve()[1]
    assert_array_equal(model.coef_ != 0, np.abs(coef) > 1e-6)
    assert_allclose(model.coef_, coef, atol=1e-5)


def violation(model, X, y, size=1, l1_ratio=1):
    """Return the largest relative violation of the optimality conditions, for contiguous groups."""
    residual = (y - model.predict(X)).reshape(len(y), -1)
    coef = np.atleast_2d(model.coef_).T
    pull = X.T @ residual / (len(y) * model.alpha) - (1 - l1_ratio) * coef
    pull, coef = (part.reshape(X.shape[1] // size, -1) for part in (pull / l1_ratio, coef))
    norms = np.linalg.norm(coef, axis=1, keepdims=True)
    error = np.linalg.norm(pull - coef / np.where(norms, norms, 1), axis=1)
    return (error - (norms[:, 0] == 0)).max()


@pytest.mark.parametrize("storage", ["C", "F", "csr", "operator"])
@pytest.mark.parametrize(
    ("n", "p", "density"), [(250, 3000, 1), (3000, 60, 1), (6000, 9, 1), (1500, 6000, 0.01)]
)
@pytest.mark.parametrize("family", ["lasso", "elastic net", "group", "multi-task"])
def test_larger_problems_meet_the_optimality_conditions(storage, n, p, density, family):
    X, y = regression(n, p, n_targets=4 if family == "multi-task" else None, density=density)
    model, options = {
        "lasso": (VarProLasso(), {}),
        "elastic net": (VarProElasticNet(l1_ratio=0.1), {"l1_ratio": 0.1}),
        "group": (VarProGroupLasso(groups=3), {"size": 3}),
        "multi-task": (VarProMultiTaskLasso(), {}),
    }[family]
    model.set_params(alpha=alpha_max(model, X, y) / 40, tol=1e-9).fit(STORAGES[storage](X), y)
    # With a ridge, the gap is quadratic in the violation.
    assert violation(model, X, y, **options) < (1e-2 if family == "elastic net" else 1e-4)
    assert model.coef_.any()


def test_groups_too_large_for_block_sweeps():
    X, y = regression(100, 1200)
    model = VarProGroupLasso(0.5, groups=300, linear_solver="cg", tol=1e-9).fit(X, y)
    assert violation(model, X, y, size=300) < 1e-4


def test_orthogonal_design_gives_soft_thresholding():
    X = np.linalg.qr(np.random.default_rng(0).standard_normal((20, 5)))[0] * np.sqrt(20)
    coef = np.array([3, -2, 0.4, -0.6, 0])
    model = VarProLasso(0.5, fit_intercept=False).fit(X, X @ coef)
    assert_allclose(model.coef_, [2.5, -1.5, 0, -0.1, 0], rtol=1e-10)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(
    "options", [{"alpha": 0}, {"penalty_weights": np.zeros(8)}, {"unpenalized": range(8)}]
)
def test_no_penalty_is_least_squares(storage, options):
    X, y = regression(50, 8)
    model = VarProLasso(**options).fit(STORAGES[storage](X), y)
    assert_allclose(model.coef_, LinearRegression().fit(X, y).coef_, atol=1e-10)


def test_no_penalty_with_a_bound_is_non_negative_least_squares():
    X, y = regression(50, 20)
    model = VarProLasso(0, positive=True, fit_intercept=False).fit(X, y)
    assert_allclose(model.coef_, nnls(X, y)[0], atol=1e-10)


def test_no_l1_share_is_ridge():
    X, y = regression(30, 80)
    model = VarProElasticNet(0.1, l1_ratio=0).fit(X, y)
    assert_allclose(model.coef_, Ridge(0.1 * 30).fit(X, y).coef_, atol=1e-9)


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_one_iteration_warns_once_with_the_gap_of_the_result(solver):
    X, y = regression(100, 2000)
    model = VarProLasso(0.003, max_iter=1, solver=solver)
    with pytest.warns(ConvergenceWarning, match="above tol=1e-06. max_iter=1") as record:
        model.fit(X, y)
    assert (len(record), model.n_iter_, record[0].filename) == (1, 1, __file__)
    value = lasso_objective(X, y, model.coef_, 0.003, model.intercept_)
    residual = y - model.predict(X)
    dual = residual / max(1, np.abs(X.T @ residual).max() / (100 * 0.003))
    assert model.dual_gap_ == pytest.approx(value - (dual @ y - dual @ dual / 2) / 100)
    assert f"{model.dual_gap_ / value:.1e}" in str(record[0].message)


@pytest.mark.parametrize(
    "model",
    [
        VarProLasso(),
        VarProLasso(solver="lbfgs"),
        VarProElasticNet(standardize=True),
        VarProGroupLasso(groups=2),
        VarProGroupLasso(groups=[[j, j + 1, j + 2] for j in range(0, 47, 2)]),
    ],
)
def test_warm_start_equals_a_cold_fit(model, planted):
    X, y, _, top = planted
    warm = clone(model).set_params(warm_start=True, tol=1e-10)
    for alpha, width in [(top / 2, 100), (top / 50, 100), (top / 3, 100), (top / 50, 60)]:
        cold = model.set_params(alpha=alpha, tol=1e-10).fit(X[:, :width], y)
        assert_allclose(
            warm.set_params(alpha=alpha).fit(X[:, :width], y).coef_, cold.coef_, atol=1e-6
        )


def test_warm_start_saves_rounds_and_respects_new_constraints():
    X, y = regression(100, 2000)
    model = VarProLasso(0.01, warm_start=True).fit(X, y)
    assert model.n_iter_ > 2
    assert model.fit(X, y).n_iter_ == 1
    model.set_params(positive=True, penalty_weights={0: np.inf}).fit(X, y)
    assert model.coef_.min() == model.coef_[0] == 0
