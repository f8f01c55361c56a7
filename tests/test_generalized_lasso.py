"""The generalised Lasso, against a conic solver and closed forms."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from skvarpro import (
    GeneralizedLasso,
    VarProLasso,
    alpha_max,
    difference_operator,
    graph_operator,
    regularization_path,
)


def random_problem(seed):
    """Return a model, its data and sample weights, covering each design and each operator."""
    rng = np.random.default_rng(seed)
    p = rng.choice([2, 7, 30, 60, 130], p=[0.05, 0.25, 0.3, 0.2, 0.2])
    n = rng.choice([3, 20, 70])
    X = [
        lambda: sparse.eye_array(p, format="csr"),
        lambda: np.eye(p),
        lambda: rng.standard_normal((n, p)) + rng.choice([0, 10]),
        lambda: rng.standard_normal((n, p)).cumsum(axis=1) * 10 ** rng.uniform(-1, 1, p),
        lambda: sparse.random_array((2 * p, p), density=min(2 / p, 1), rng=rng, format="csc"),
    ][rng.integers(5)]()
    chain = difference_operator(p)
    L = [
        lambda: chain,
        lambda: difference_operator(p, 2 + (2 < p < 100 and rng.integers(2))),
        lambda: (
            graph_operator(rng.integers(p, size=(2 * p, 2)), p) * rng.uniform(0.5, 2, (2 * p, 1))
        ),
        lambda: sparse.vstack([chain, 0.5 * sparse.eye_array(p)]),
        lambda: rng.standard_normal((rng.integers(1, 12), p)),
    ][rng.integers(5)]()
    y = X @ np.round(2 * np.sin(np.arange(p) * 7 / p)) + 0.5 * rng.standard_normal(X.shape[0]) + 1
    weights = (
        rng.integers(3, size=len(y)) + (np.arange(len(y)) < 2) if rng.uniform() < 0.3 else None
    )
    model = GeneralizedLasso(
        operator=L, fit_intercept=rng.uniform() < 0.6, standardize=rng.uniform() < 0.2
    )
    top = max(alpha_max(model, X, y, sample_weight=weights), 1e-3)
    return model.set_params(alpha=top * 10 ** rng.uniform(-3, 0.2)), X, y, weights


def objective_and_optimum(model, X, y, weights):
    X, shares = sparse.csr_array(X).toarray(), np.ones(len(y)) if weights is None else weights
    shares = shares / shares.sum()
    deviations = np.sqrt(shares @ (X - shares @ X) ** 2)
    scales = np.where(deviations > 1e-12, deviations, 1) if model.standardize else 1
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    objective = cp.sum_squares(cp.multiply(shares**0.5, y - X @ w - b * model.fit_intercept)) / 2
    if model.operator.shape[0]:
        objective += model.alpha * cp.norm1(model.operator @ cp.multiply(scales, w))
    cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
    optimum = objective.value
    w.value, b.value = model.coef_, model.intercept_
    return objective.value, optimum


@pytest.mark.parametrize(
    ("seed", "solver"), [(s, "auto") for s in range(80)] + [(s, "lbfgs") for s in range(12)]
)
def test_it_matches_a_conic_solver_within_its_gap(seed, solver):
    model, X, y, weights = random_problem(seed)
    objective, optimum = objective_and_optimum(
        model.set_params(solver=solver).fit(X, y, weights), X, y, weights
    )
    assert objective - optimum <= model.dual_gap_ + 1e-10 * (objective + 1)
    assert model.dual_gap_ <= 1e-6 * objective + 1e-12


@pytest.mark.parametrize("seed", range(25))
def test_alpha_max_is_where_the_first_jump_appears(seed):
    model, X, y, weights = random_problem(seed)
    top = alpha_max(model.set_params(standardize=False, tol=1e-10), X, y, sample_weight=weights)
    path = regularization_path(
        model, X, y, alphas=[1.01 * top + 1e-9, 0.99 * top + 1e-9], sample_weight=weights
    )
    above, below = abs(model.operator @ path.coefs).max(axis=0, initial=0)
    assert above < 1e-8
    assert below > 1e-7 or top < 1e-9


@parametrize_with_checks([GeneralizedLasso(0.01)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_long_trend_is_exactly_piecewise_polynomial(order):
    time, X = np.linspace(0, 1, 5000), sparse.eye_array(5000)
    y = np.sin(9 * time) + 0.3 * np.random.default_rng(0).standard_normal(5000)
    model = GeneralizedLasso(operator=difference_operator(5000, order))
    top = alpha_max(model, X, y)
    jumps = abs(np.diff(model.set_params(alpha=top / 10).fit(X, y).coef_, order))
    assert 0 < np.count_nonzero(jumps > 1e-13) < 300
    polynomial = np.polyval(np.polyfit(time, y, order - 1), time)
    assert_allclose(model.set_params(alpha=1e300).fit(X, y).predict(X), polynomial, atol=1e-7)


def test_the_identity_gives_the_lasso_and_alpha_zero_least_squares():
    rng = np.random.default_rng(1)
    X, y = rng.standard_normal((40, 9)), rng.standard_normal((40, 2))
    expected = VarProLasso(0.1).fit(X, y).coef_
    for design in X, aslinearoperator(X):
        assert_allclose(
            GeneralizedLasso(0.1, operator=np.eye(9)).fit(design, y).coef_, expected, atol=1e-9
        )
    path = regularization_path(GeneralizedLasso(), X, y[:, 0], alphas=[0.1, 0, 0])
    assert_allclose(path.coefs[:, 0], GeneralizedLasso(0.1).fit(X, y[:, 0]).coef_)
    assert_allclose(path.coefs[:, 2], VarProLasso(0).fit(X, y[:, 0]).coef_)


@pytest.mark.parametrize("seed", range(10))
def test_scale_and_constant_targets(seed):
    model, X, y, _ = random_problem(seed)
    expected = model.fit(X, y).predict(X)
    model.set_params(alpha=model.alpha * 1e-8)
    assert_allclose(model.fit(X, 1e-8 * y).predict(X) * 1e8, expected, atol=1e-3 * np.ptp(y))
    assert not model.fit(X, 0 * y).coef_.any()
    assert_allclose(model.set_params(fit_intercept=True).fit(X, 0 * y + 3).predict(X), 3)


def test_stopping_early_warns_and_reports_a_valid_gap():
    y, X = np.random.default_rng(2).standard_normal(300), sparse.eye_array(300)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = GeneralizedLasso(1e-3, operator=difference_operator(300), max_iter=2).fit(X, y)
    objective, optimum = objective_and_optimum(model, X, y, None)
    assert 1e-6 * objective < objective - optimum <= model.dual_gap_


def test_operators_and_their_errors():
    w = np.random.default_rng(3).standard_normal(6)
    assert_allclose(difference_operator(6, 3) @ w, np.diff(w, 3))
    assert_array_equal(graph_operator([(4, 1)], 6) @ w, [w[1] - w[4]])
    with pytest.raises(ValueError, match="edges must hold integers from 0 to 2, got 3"):
        graph_operator([(0, 3)], 3)
    with pytest.raises(ValueError, match=r"a column for each of 6 features, got shape \(4, 5\)"):
        GeneralizedLasso(operator=difference_operator(5)).fit(np.eye(6), w)
    with pytest.raises(ValueError, match="operator contains NaN"):
        GeneralizedLasso(operator=[[np.nan] * 6]).fit(np.eye(6), w)
