"""Tiny penalties, bad scales and nearly dependent columns."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from skvarpro import VarProElasticNet, VarProGroupLasso, VarProLasso, VarProLassoCV, alpha_max
from tests.hard_designs import HARD_DESIGNS, hard_problem
from tests.oracles import STORAGES, lasso_objective, regression

MODELS = [VarProLasso(), VarProLasso(solver="lbfgs"), VarProGroupLasso(groups=2)]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("ratio", [1e-6, 1e-9])
def test_tiny_alpha_recovers_the_planted_coefficients(model, ratio, planted):
    X, y, coef, top = planted
    assert_allclose(clone(model).set_params(alpha=ratio * top).fit(X, y).coef_, coef, atol=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_order_scale_and_offset_change_nothing(model, planted):
    X, y, _, top = planted
    model = clone(model).set_params(alpha=1e-4 * top, tol=1e-9)
    coef = model.fit(X, y).coef_
    assert_allclose(model.fit(X[:, ::-1], y).coef_[::-1], coef, atol=1e-7)
    assert_allclose(model.fit(X + 1000, y + 1000).coef_, coef, atol=1e-7)
    assert_allclose(
        model.set_params(alpha=1e-12 * top).fit(X, 1e-8 * y).coef_, 1e-8 * coef, atol=1e-15
    )


@pytest.mark.parametrize("model", [*MODELS, VarProLasso(0), VarProLassoCV()])
@pytest.mark.parametrize("value", [0, 3, 0.1])
def test_constant_target(model, value, planted):
    model = clone(model).fit(planted[0], np.full(40, value))
    assert not model.coef_.any()
    assert model.intercept_ == value


@pytest.mark.parametrize("shape", [(30, 90), (200, 30), (1500, 24)])
@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("name", HARD_DESIGNS)
def test_lasso_is_certified_and_right_on_hard_designs(name, noise, shape):
    X, y, planted = hard_problem(name, *shape, noise)
    top = alpha_max(VarProLasso(fit_intercept=False), X, y)
    alphas = top * np.array([1e-2, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12])
    coefs = [VarProLasso(alpha, fit_intercept=False).fit(X, y).coef_ for alpha in alphas]
    for alpha, coef in zip(alphas, coefs, strict=True):
        reversed_fit = VarProLasso(alpha, fit_intercept=False).fit(X[:, ::-1], y).coef_[::-1]
        best = min(lasso_objective(X, y, rival, alpha) for rival in [planted, reversed_fit, *coefs])
        assert lasso_objective(X, y, coef, alpha) <= best * (1 + 2e-6)


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("name", HARD_DESIGNS)
def test_group_lasso_is_right_or_warns_only_at_extremes(name, noise):
    X, y, planted = hard_problem(name, 60, 600, noise)
    model = VarProGroupLasso(groups=3, fit_intercept=False)
    top = alpha_max(model, X, y)

    def objective(coef):
        norms = np.linalg.norm(coef.reshape(-1, 3), axis=1)
        return lasso_objective(X, y, coef, 0) + model.alpha * norms.sum()

    for ratio in (1e-2, 1e-4, 1e-6, 1e-10):
        with warnings.catch_warnings(record=True) as record:
            warnings.simplefilter("always", ConvergenceWarning)
            value = objective(model.set_params(alpha=ratio * top).fit(X, y).coef_)
        assert value - objective(planted) <= model.dual_gap_ + 1e-9 * value
        assert not record or ratio < 1e-5


@pytest.mark.parametrize("model", [VarProLasso, VarProElasticNet])
def test_zero_tolerance_stops_at_the_rounding_floor(model):
    X, y, _ = hard_problem("scaled", 50, 30, 0.1)
    model = model(1e-3, tol=0).fit(X, y)
    assert np.isfinite(model.coef_).all()
    assert model.n_iter_ < 20
    assert model.dual_gap_ < 1e-12 * y.var()


def test_a_fine_grid_takes_few_rounds_and_gives_a_sparse_answer():
    rng = np.random.default_rng(0)
    X = np.exp(-(((np.linspace(0, 1, 200)[:, None] - np.linspace(0, 1, 10_000)) / 0.02) ** 2))
    y = X[:, rng.choice(10_000, 10)] @ rng.standard_normal(10) + 0.01 * rng.standard_normal(200)
    model = VarProLasso(1e-3 * alpha_max(VarProLasso(), X, y)).fit(X, y)
    assert model.n_iter_ <= 25
    assert np.count_nonzero(model.coef_) < 60


@pytest.mark.parametrize("storage", ["C", "F", "csr"])
@pytest.mark.parametrize("shape", [(60, 8), (8000, 8), (8000, 30)])
@pytest.mark.parametrize("standardize", [False, True])
def test_a_timestamp_column_keeps_its_digits(storage, shape, standardize):
    X, y = regression(*shape)
    X[:, 0] = np.round(X[:, 0] * 8) / 8  # so that the shift is exact
    shifted = X + np.eye(shape[1])[0] * 1.7e9
    for model in (VarProLasso(1e-3), VarProLassoCV(alphas=[0.5, 1e-3])):
        expected = clone(model).set_params(standardize=standardize).fit(X, y)
        model.set_params(standardize=standardize).fit(STORAGES[storage](shifted), y)
        assert_allclose(model.coef_, expected.coef_, atol=1e-8)
    assert_allclose(model.mse_path_, expected.mse_path_, rtol=1e-5)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("options", [{"alpha": 0}, {"standardize": True}, {"unpenalized": [2, 3]}])
@pytest.mark.parametrize("model", [VarProLasso(0.01), VarProGroupLasso(0.01, groups=2)])
def test_constant_and_empty_columns_get_zero(storage, options, model):
    X, y = regression(40, 8)
    X[:, 2], X[:, 3] = 0.1, 0
    model = clone(model).set_params(**options).fit(STORAGES[storage](X), y, np.arange(40) % 3)
    assert_array_equal(model.coef_[2:4], 0)
    assert model.coef_[0] != 0


def test_many_unpenalised_columns_of_a_sparse_design():
    rng = np.random.default_rng(0)
    X = sparse.random(12_000, 7000, 1e-3, "csr", random_state=rng)
    y = X @ rng.standard_normal(7000) + rng.standard_normal(12_000)
    model = VarProLasso(1e-4, unpenalized=range(6500)).fit(X, y)
    pull = X.T @ (y - model.predict(X)) / 12_000
    assert np.abs(pull[:6500]).max() < 1e-8
    assert np.abs(pull).max() == pytest.approx(1e-4, rel=1e-3)
