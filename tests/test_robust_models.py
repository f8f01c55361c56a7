"""The square-root and absolute losses, basis pursuit and the ℓq penalty."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.fft import dct, idct
from scipy.optimize import approx_fprime
from scipy.sparse.linalg import LinearOperator
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import QuantileRegressor
from sklearn.model_selection import GridSearchCV

from skvarpro import (
    BasisPursuit,
    LADLasso,
    LqRegression,
    MultiTaskSqrtLasso,
    SqrtLasso,
    SqrtLassoCV,
    VarProLasso,
    alpha_max,
    real_embedding,
    regularization_path,
)
from skvarpro.core import losses
from skvarpro.core.designs import make_design
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.penalties import GroupPenalty
from skvarpro.core.problem import Problem
from skvarpro.solvers import Settings
from skvarpro.solvers.two_variable import TwoVariableBilevel, minimize_two_variable
from tests.oracles import STORAGES, PursuitReference, Reference, regression
from tests.robust_problems import FAMILIES, robust_problem

SINGLE = [SqrtLasso(0.2), LADLasso(0.1), LqRegression(0.05), LqRegression(0.05, q=1.4)]
MODELS = [*SINGLE, BasisPursuit(fit_intercept=True), MultiTaskSqrtLasso(0.3)]
WITH_ALPHA_MAX = [SqrtLasso(1.0), LADLasso(), LqRegression(), MultiTaskSqrtLasso()]


def data_for(model, n=30, p=50, **options):
    return regression(
        n, p, n_targets=3 if isinstance(model, MultiTaskSqrtLasso) else None, **options
    )


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("family", FAMILIES)
def test_random_problems_match_a_conic_solver(family, seed):
    model, reference = robust_problem(family, seed)
    reference.check(model)


@pytest.mark.parametrize(
    ("name", "loss", "q", "n_targets"),
    [
        ("root", losses.EuclideanLoss(), 1, None),
        ("absolute", losses.AbsoluteLoss(np.ones(12), False), 1, None),
        ("nuclear", losses.NuclearLoss(), 1, 3),
        ("squared", losses.SquaredLoss(), 1.5, None),
        (0.0, losses.ResidualBound(0.0), 1, None),
        (2.0, losses.ResidualBound(2.0), 1, 3),
    ],
)
def test_lbfgs_alone_minimises_the_two_variable_function(name, loss, q, n_targets):
    X, y = regression(12, 20, n_targets=n_targets)
    penalty = GroupPenalty(np.ones(10), np.full(10, 2), multi_task=bool(n_targets))
    problem = Problem(LeastSquares(make_design(X), np.ascontiguousarray(y.T)), penalty)
    f = TwoVariableBilevel(problem, loss, 1.0, q, "auto")
    point = np.random.default_rng(0).uniform(0.5, 1, 10 + loss.start(f.target).size)
    assert_allclose(f(point)[1], approx_fprime(point, lambda z: f(z)[0], 1e-7), atol=1e-4)

    model = VarProLasso()
    model.coef_, model.intercept_ = minimize_two_variable(problem, loss, 1.0, q, Settings())[0], 0.0
    options = {"groups": np.arange(20).reshape(10, 2).tolist(), "fit_intercept": False}
    if isinstance(name, str):
        alpha = 1 / (12**0.5 if name in ("root", "nuclear") else 12)
        reference = Reference(X, y, alpha, loss=name, q=q, **options)
    else:
        reference = PursuitReference(X, y, 1.0, radius=name, **options)
    assert reference.value(model) == pytest.approx(reference.solve()[0], rel=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_storage_order_and_offset_change_nothing(model):
    X, y = data_for(model)
    X.flags.writeable = y.flags.writeable = False
    model = clone(model).set_params(tol=1e-9)
    coef = model.fit(X, y).coef_
    assert coef.any()
    for stored in (*(convert(X) for convert in STORAGES.values()), sparse.dok_array(X)):
        assert_allclose(model.fit(stored, y).coef_, coef, atol=1e-5)
    assert_allclose(model.fit(X[:, ::-1], y).coef_[..., ::-1], coef, atol=1e-5)
    assert_allclose(model.fit(X + 1000, y + 1000).coef_, coef, atol=1e-5)
    assert model.fit(X.astype(np.float32), y).coef_.dtype == np.float32
    X, y = X > 0, np.round(y).astype(int)
    assert_allclose(model.fit(X, y).predict(X), model.fit(1.0 * X, 1.0 * y).predict(X))


@pytest.mark.parametrize("model", MODELS)
def test_weights_count_as_repeats_on_a_sparse_design(model):
    (X, y), counts = data_for(model), np.arange(30) % 3
    model = clone(model).set_params(tol=1e-9)
    expected = model.fit(X.repeat(counts, axis=0), y.repeat(counts, axis=0)).predict(X)
    assert_allclose(model.fit(sparse.csr_array(X), y, counts).predict(X), expected, atol=1e-5)


@pytest.mark.parametrize("model", [*MODELS, SqrtLasso(), SqrtLassoCV(alphas=3)])
@pytest.mark.parametrize("value", [0, 3])
def test_constant_target(model, value):
    X, y = data_for(model)
    model = clone(model).fit(X, np.full(y.shape, value))
    assert not model.coef_.any()
    assert np.all(model.intercept_ == value)


@pytest.mark.parametrize(
    "model", [SqrtLasso(0.1), LADLasso(), MultiTaskSqrtLasso(0.3), BasisPursuit()]
)
@pytest.mark.parametrize("factor", [1e-8, 100])
def test_coefficients_scale_with_the_target(model, factor):
    X, y = data_for(model)
    expected = factor * clone(model).fit(X, y).coef_
    assert_allclose(clone(model).fit(X, factor * y).coef_, expected, atol=1e-6 * factor)


@pytest.mark.parametrize("model", [SqrtLasso(0.1), SqrtLasso(1e-7), LADLasso(0.01), BasisPursuit()])
@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_a_noiseless_signal_is_recovered_exactly(model, solver, planted):
    X, y, coef, _ = planted
    model = clone(model).set_params(solver=solver).fit(X, y)
    assert_allclose(model.coef_, coef, atol=1e-9)
    assert_array_equal(model.coef_ != 0, coef != 0)


@pytest.mark.parametrize("model", MODELS)
def test_one_iteration_warns_once_with_a_true_gap(model):
    X, y = data_for(model, 60, 400)
    with pytest.warns(ConvergenceWarning, match="max_iter=1 was reached") as record:
        early = clone(model).set_params(max_iter=1).fit(X, y)
    assert len(record) == 1
    assert early.dual_gap_ > 1e3 * clone(model).fit(X, y).dual_gap_


@pytest.mark.parametrize("model", MODELS)
def test_bad_scales_and_zero_tolerance_give_finite_values(model):
    X, y = data_for(model, 20, 30)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = clone(model).set_params(tol=0).fit(X * np.geomspace(1e-6, 1e6, 30), y)
    assert np.isfinite(model.coef_).all()
    assert model.n_iter_ < 1000
    assert model.dual_gap_ < 1e-6


@pytest.mark.parametrize("model", MODELS)
def test_one_feature_and_one_sample_keep_their_axes(model):
    X, y = data_for(model)
    assert clone(model).fit(X[:1], y[:1]).coef_.shape == (*y.shape[1:], 50)
    assert clone(model).fit(X[:2, 1:2] + [[0], [1]], y[:2]).coef_.shape == (*y.shape[1:], 1)


@pytest.mark.parametrize("model", WITH_ALPHA_MAX)
@pytest.mark.parametrize("options", [{}, {"unpenalized": [7]}, {"standardize": True}])
@pytest.mark.parametrize("has_ties", [False, True])
def test_alpha_max_is_where_the_model_empties(model, options, has_ties):
    X, y = data_for(model, 40, 12)
    y, weights = np.round(y) if has_ties else y, 1 + 49 * (np.arange(40) < 5)
    model = clone(model).set_params(**options)
    top = alpha_max(model, X, y, sample_weight=weights)
    for share, is_empty in [(1e300, True), (1, True), (0.99, False)]:
        coef = model.set_params(alpha=share * top).fit(X, y, weights).coef_
        assert np.delete(coef, options.get("unpenalized", []), axis=-1).any() != is_empty


@pytest.mark.parametrize("model", [*WITH_ALPHA_MAX, LqRegression(q=1.3)])
def test_paths_and_warm_starts_equal_cold_fits(model):
    X, y = data_for(model, 30, 150)
    model = clone(model).set_params(tol=1e-9)
    path = regularization_path(model, X, y, alphas=[0.8, 0.4, 0.1, 0.02])
    warm = clone(model).set_params(warm_start=True).fit(X[:, :5], y)
    for index, alpha in enumerate(path.alphas):
        model.set_params(alpha=alpha).fit(X, y)
        assert_allclose(path.coefs[..., index], model.coef_, atol=1e-5)
        assert_allclose(path.intercepts[..., index], model.intercept_, atol=1e-5)
        assert_allclose(warm.set_params(alpha=alpha).fit(X, y).coef_, model.coef_, atol=1e-5)


@pytest.mark.parametrize(
    ("model", "loss"), [(SqrtLasso(0.3), "root"), (MultiTaskSqrtLasso(0.5), "nuclear")]
)
def test_overlapping_groups(model, loss):
    (X, y), groups = data_for(model, 20, 9), [[0, 1, 2], [2, 3, 4], [4, 5, 6, 7, 8]]
    expected = Reference(X, y, model.alpha, groups, loss=loss).solve()[1]
    assert_allclose(clone(model).set_params(groups=groups).fit(X, y).coef_, expected, atol=1e-3)


def test_cross_validation_equals_a_grid_search():
    X, y = regression(40, 30)
    X[8:, 9] = 0  # one fold leaves this column empty
    model = SqrtLassoCV(alphas=6, groups=3).fit(sparse.csr_array(X), y)
    search = GridSearchCV(
        SqrtLasso(groups=3), {"alpha": model.alphas_}, scoring="neg_mean_squared_error"
    ).fit(X, y)
    assert_allclose(model.mse_path_.mean(axis=1), -search.cv_results_["mean_test_score"], rtol=1e-3)
    assert model.noise_level_ == pytest.approx(search.best_estimator_.noise_level_, rel=1e-4)


@pytest.mark.parametrize("groups", [None, [1, 2, 3, 4, 10, 20]])
def test_automatic_alpha_rarely_selects_noise_and_finds_a_signal(groups):
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((80, 40)) + 0.5 * rng.standard_normal((80, 1))) * np.geomspace(
        1e-3, 1e3, 40
    )
    model = SqrtLasso(groups=groups).fit(X, rng.standard_normal((80, 300)))
    assert model.coef_.any(axis=1).mean() <= 0.05
    y = 3 * X[:, 0] / X[:, 0].std() + 0.5 * rng.standard_normal(80)
    if groups is None:
        assert_array_equal(np.flatnonzero(model.fit(X, y).coef_), [0])
        assert model.noise_level_ == pytest.approx(np.std(y - model.predict(X)))
    fixed = SqrtLasso(model.alpha_, groups=groups, standardize=True).fit(X, y)
    assert_allclose(model.fit(X, y).coef_, fixed.coef_)


def test_basis_pursuit_warns_if_no_fit_is_exact_and_takes_the_least_norm():
    X, y = regression(30, 4)
    with pytest.warns(
        UserWarning, match="No coefficients meet max_residual=0: the least residual is"
    ):
        coef = BasisPursuit().fit(np.column_stack([X, 2 * X[:, 0]]), y).coef_
    expected = np.linalg.lstsq(X, y)[0]
    assert_allclose(coef, [0, *expected[1:], expected[0] / 2], atol=1e-10)


def test_basis_pursuit_recovers_a_signal_from_part_of_its_dct():
    rng, size = np.random.default_rng(0), 2**13
    rows, signal = rng.choice(size, size // 8, replace=False), np.zeros(size)
    signal[rng.choice(size, 100, replace=False)] = rng.standard_normal(100)
    A = LinearOperator(
        (rows.size, size),
        lambda x: dct(x, norm="ortho")[rows],
        lambda r: idct(np.bincount(rows, r, size), norm="ortho"),
    )
    coef = BasisPursuit().fit(A, A @ signal).coef_
    assert_allclose(coef, signal, atol=1e-9)
    assert np.count_nonzero(coef) == 100


def test_basis_pursuit_recovers_a_complex_signal_from_part_of_its_spectrum():
    rng = np.random.default_rng(0)
    A, signal = np.fft.fft(np.eye(128))[rng.choice(128, 40, replace=False)], np.zeros(128, complex)
    signal[:100:20] = rng.standard_normal(5) + 1j * rng.standard_normal(5)
    X, y, groups = real_embedding(A, A @ signal)
    assert_allclose(BasisPursuit(groups=groups).fit(X, y).coef_.view(complex), signal, atol=1e-9)


def test_lad_equals_median_regression_and_ignores_the_size_of_outliers():
    X, y = regression(101, 20)
    y[:10] += 100
    expected = QuantileRegressor(alpha=0.02).fit(X, y)
    for size in (0, 1e7):
        model = LADLasso(0.04).fit(X, y + size * (np.arange(101) < 10))
        assert_allclose(model.coef_, expected.coef_, atol=1e-6)
        assert_array_equal(model.coef_ != 0, np.abs(expected.coef_) > 1e-9)


def test_many_targets_take_conjugate_gradients_and_meet_the_optimality_conditions():
    X, Y = regression(150, 400, n_targets=30)
    model = MultiTaskSqrtLasso(fit_intercept=False)
    coef = model.set_params(alpha=0.8 * alpha_max(model, X, Y)).fit(X, Y).coef_
    left, _, right = np.linalg.svd(Y - X @ coef.T, full_matrices=False)
    scores = np.linalg.norm(X.T @ left @ right, axis=1) / (model.alpha * 150**0.5)
    assert scores.max() < 1 + 1e-3
    assert_allclose(scores[coef.any(axis=0)], 1, atol=1e-3)


@pytest.mark.parametrize("share", [0.95, 0.5])
def test_more_targets_than_samples_are_certified(share):
    X, Y = regression(40, 300, n_targets=70)
    model = MultiTaskSqrtLasso(groups=3)
    model.set_params(alpha=share * alpha_max(model, X, Y + 1000)).fit(X, Y + 1000)
    assert 0 < model.dual_gap_ < 1e-6 * np.linalg.norm(Y - Y.mean(axis=0), "nuc") / 40**0.5


@pytest.mark.parametrize("q", [0.1, 0.5, 0.9])
def test_concave_penalty_finds_the_global_minimum_on_orthogonal_columns(q):
    y, grid = np.linspace(-3, 3, 20), np.linspace(-3, 3, 60_001)
    best = grid[((y[:, None] - grid) ** 2 / 2 + np.abs(grid) ** q).argmin(axis=1)]
    assert_allclose(
        LqRegression(1 / 20, q=q, fit_intercept=False).fit(np.eye(20), y).coef_, best, atol=1e-4
    )


@pytest.mark.parametrize("seed", range(12))
def test_concave_penalty_ends_at_a_local_minimum(seed):
    rng = np.random.default_rng(seed)
    (X, y), size, q = regression(30, 48, seed), [1, 3][seed % 2], rng.uniform(0.1, 0.95)
    model = LqRegression(q=q, groups=size, solver="lbfgs" if seed % 3 == 0 else "auto")
    model.set_params(alpha=alpha_max(model, X, y) * 10 ** rng.uniform(-3, -0.5)).fit(X, y)

    def objective(coef):
        norms = np.linalg.norm(coef.reshape(-1, size), axis=1)
        return np.var(y - X @ coef) / 2 + model.alpha * (norms**q).sum()

    assert objective(model.coef_) < objective(0 * model.coef_)
    for step in 1e-3 * rng.standard_normal((20, 48)):
        assert objective(model.coef_ + step * (model.coef_ != 0)) > objective(model.coef_)


def test_concave_penalty_needs_fewer_measurements_than_basis_pursuit():
    rng, signal, counts = np.random.default_rng(0), np.zeros(200), np.zeros(2)
    for _ in range(8):
        A, signal[:15] = rng.standard_normal((48, 200)), rng.standard_normal(15)
        models = BasisPursuit(), LqRegression(1e-7, fit_intercept=False)
        counts += [np.allclose(m.fit(A, A @ signal).coef_, signal, atol=1e-4) for m in models]
    assert counts[0] <= 3 < 6 <= counts[1]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SqrtLasso("best"), "alpha must be 'auto' or a finite number >= 0, got 'best'"),
        (SqrtLasso(-1), "alpha must be .*, got -1"),
        (LqRegression(q=2), "q must be .* between 0 and 2, got 2"),
        (LqRegression(q=np.nan), "q must be .*, got nan"),
        (BasisPursuit(max_residual=-1), "max_residual must be .*, got -1"),
        (LADLasso(positive=True, unpenalized=[0]), "positive=True needs .* got 1 unpenalised"),
        (MultiTaskSqrtLasso(), "y must be 2-D .* use SqrtLasso"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*regression(10, 20))


def test_paths_that_do_not_exist():
    with pytest.raises(ValueError, match="with an alpha parameter"):
        regularization_path(BasisPursuit(), *regression(10, 20))
    with pytest.raises(ValueError, match=r"alphas must be a list of values when .* q > 1"):
        regularization_path(LqRegression(q=1.5), *regression(10, 20))


def test_an_exact_fit_on_more_columns_than_samples_keeps_its_dual_off_the_free_ones():
    model, reference = robust_problem("root", 198)
    reference.check(model)
