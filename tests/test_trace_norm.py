"""Trace-norm multi-task regression."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skvarpro import TraceNormMultiTask, TraceNormMultiTaskCV, alpha_max, regularization_path
from skvarpro.core.designs import make_design
from skvarpro.core.tasks import make_tasks
from skvarpro.solvers import Settings
from skvarpro.solvers.trace.regression import minimize_factor
from tests.task_problems import TraceReference, low_rank_tasks, task_problem
from tests.test_resources import peak_bytes

LAYOUTS = ["shared", "missing", "separate"]


def problem(layout, n=90, p=8, n_tasks=6, **options):
    """Return a model, `X` and `y` in this layout."""
    X, Y, tasks = low_rank_tasks(n, p, n_tasks, **options)
    if layout == "separate":
        X, y = np.column_stack([X, tasks]), Y[np.arange(n), tasks]
        return TraceNormMultiTask(0.1, task_column=-1), X, y
    if layout == "missing":
        Y[np.arange(n), tasks] = np.nan
    return TraceNormMultiTask(0.5), X, Y


@pytest.fixture
def frame():
    X, Y, tasks = low_rank_tasks(150, 4, 5)
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame.insert(1, "site", np.array(["v", "w", "x", "y", "z"])[tasks])
    return frame, Y[np.arange(150), tasks]


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("seed", range(80))
def test_random_problems_match_a_conic_solver(seed):
    model, reference = task_problem(seed)
    reference.check(model)


def test_an_orthogonal_design_thresholds_the_singular_values():
    Y = np.random.default_rng(0).standard_normal((150, 90))
    left, values, right = np.linalg.svd(Y, full_matrices=False)
    model = TraceNormMultiTask(18 / 150, fit_intercept=False).fit(np.eye(150), Y)
    assert model.rank_ == np.count_nonzero(values > 18)
    assert_allclose(model.coef_.T, left * np.maximum(values - 18, 0) @ right, atol=1e-6)


@pytest.mark.parametrize("task_column", [None, -1])
@pytest.mark.parametrize("share", [0.3, 0.01, 1e-7])
@pytest.mark.parametrize("tol", [1e-2, 1e-6])
def test_thresholding_of_well_conditioned_tasks_has_a_true_gap(task_column, share, tol):
    rng, tasks = np.random.default_rng(0), np.arange(840) % 12
    X, Y = rng.standard_normal((840, 12)), rng.standard_normal((840, 12))
    Y += X @ rng.standard_normal((12, 12))
    data = X, Y
    if task_column:
        data = np.c_[X, tasks], Y[np.arange(840), tasks]
        Y = np.where(tasks[:, None] == np.arange(12), Y, np.nan)
    model = TraceNormMultiTask(task_column=task_column, tol=tol)
    model.set_params(alpha=share * alpha_max(model, *data)).fit(*data)
    # One missing row puts the same problem in the hands of Newton's method.
    padded = np.vstack([X, X[:1]]), np.vstack([Y, np.full(12, np.nan)])
    best = TraceNormMultiTask(model.alpha * 840 / 841, tol=1e-9).fit(*padded)
    objective = TraceReference(X, Y, model.alpha).objective
    value, least = (objective(fit.coef_, fit.intercept_[None]).value for fit in (model, best))
    assert value - least - 1e-12 <= model.dual_gap_ <= tol * value


def test_lbfgs_alone_finds_the_minimum():
    _, X, Y = problem("missing")
    coef, _ = minimize_factor(make_tasks(make_design(X), Y.T.copy(), None), 90 * 0.5, Settings())
    assert_allclose(coef, TraceNormMultiTask(0.5, fit_intercept=False).fit(X, Y).coef_, atol=1e-3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_rank_is_exact_and_the_factors_give_the_predictions(layout):
    model, X, y = problem(layout, n=600)
    features = model.fit(X, y).transform(X)
    assert model.rank_ == np.linalg.matrix_rank(model.coef_) == features.shape[1] == 2
    assert_allclose(model.components_ @ model.components_.T, np.eye(2), atol=1e-12)
    assert_allclose(model.singular_values_, np.linalg.svd(model.coef_)[1][:2])
    every = features @ model.loadings_.T + model.intercept_
    own = every[np.arange(600), X[:, -1].astype(int)] if layout == "separate" else every
    assert_allclose(model.predict(X), own)
    assert_allclose(model.predict(sparse.csr_array(X)), own)
    assert len(model.get_feature_names_out()) == 2
    assert len(pickle.dumps(model)) < X.nbytes / 10


def test_a_single_target_is_a_ridge_regression():
    _, X, Y = problem("shared")
    model = TraceNormMultiTask(0.5, fit_intercept=False).fit(X, Y[:, 0])
    ridge = 90 * 0.5 / np.linalg.norm(model.coef_) * np.eye(8)
    assert_allclose(model.coef_, [np.linalg.solve(X.T @ X + ridge, X.T @ Y[:, 0])], atol=1e-8)
    assert (model.rank_, model.predict(X).shape) == (1, (90,))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_paths_warm_starts_and_weights(layout):
    model, X, y = problem(layout)
    counts = np.arange(90) % 3
    path = regularization_path(model.set_params(tol=1e-10), X, y, alphas=5, sample_weight=counts)
    assert not path.coefs[..., 0].any()
    model.set_params(warm_start=True).fit(X[:, 3:], y)
    X, y = X.repeat(counts, axis=0), y.repeat(counts, axis=0)
    assert model.set_params(alpha=0.99 * path.alphas[0]).fit(X, y).rank_ == 1
    for index in (1, 4, 0, 2):
        model.set_params(alpha=path.alphas[index]).fit(X, y)
        assert_allclose(model.coef_, path.coefs[..., index], atol=1e-6)
        assert_allclose(model.intercept_, path.intercepts[..., index], atol=1e-6)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_scale_offset_and_dtype_change_nothing(layout):
    model, X, y = problem(layout)
    X.flags.writeable = y.flags.writeable = False
    coef, alpha = model.set_params(tol=1e-10).fit(X, y).coef_, model.alpha
    assert_allclose(model.fit(X + 1e6, y + 1000).coef_, coef, atol=1e-6)
    assert_allclose(
        model.fit(X.astype(np.float32), y).coef_, coef.astype(np.float32), atol=1e-4, strict=True
    )
    assert_allclose(
        model.set_params(alpha=1e-8 * alpha).fit(X, 1e-8 * y).coef_, 1e-8 * coef, atol=1e-14
    )
    model.fit(X, 0 * y + 3)
    assert (model.rank_, model.transform(X).shape) == (0, (90, 0))
    assert_allclose(model.intercept_, 3)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n", [6, 200])
def test_a_column_of_huge_scale_leaves_the_others_right(layout, n):
    model, X, y = problem(layout, n, n_tasks=3)
    X[:, 0] *= 1e3
    expected = model.fit(X, y).predict(X)
    X[:, 0] *= 1e3
    assert_allclose(model.fit(X, y).predict(X), expected, atol=1e-2)


def test_one_iteration_warns_once_with_a_true_gap():
    model, X, Y = problem("missing")
    reference = TraceReference(X, Y, model.alpha)
    best = reference.objective(model.fit(X, Y).coef_, model.intercept_[None]).value
    for max_iter in (1, 2):
        with pytest.warns(ConvergenceWarning, match="was reached") as record:
            model.set_params(max_iter=max_iter).fit(X, Y)
        assert len(record) == 1
        value = reference.objective(model.coef_, model.intercept_[None]).value
        assert 0 < value - best <= model.dual_gap_


def test_labels_in_any_container_give_the_same_model(frame):
    X, y = frame
    model = TraceNormMultiTask(0.05, task_column="site").fit(X, y)
    assert model.tasks_.tolist() == ["v", "w", "x", "y", "z"]
    assert model.coef_.shape == (5, 4)
    numbered = X.assign(site=10 * X.site.map(ord))
    for other in (X.astype({"site": "category"}), X.to_numpy(), X.to_numpy().tolist(), numbered):
        again = TraceNormMultiTask(0.05, task_column=1).fit(other, y)
        assert_allclose(again.predict(other), model.predict(X))
        assert_allclose(again.transform(other), model.transform(X))


def test_unseen_and_missing_labels_are_named(frame):
    X, y = frame
    model = TraceNormMultiTask(0.05, task_column="site").fit(X, y)
    with pytest.raises(ValueError, match="seen in fit, got 'new'"):
        model.predict(X.assign(site="new"))
    assert_array_equal(model.transform(X.assign(site="new")), model.transform(X))
    for dtype in (object, "string", "category"):
        broken = X.assign(site=X.site.where(X.index != 7).astype(dtype))
        for call in (model.predict, lambda X: TraceNormMultiTask(task_column=1).fit(X, y)):
            with pytest.raises(ValueError, match=r"no missing label, got .* in row 7"):
                call(broken)


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("town", lambda X, y: (X, y), "task_column names the column 'town'"),
        (5, lambda X, y: (X, y), "task_column must hold column indices from 0 to 4, got 5"),
        (1, lambda X, y: (X, np.c_[y, y]), "y must be 1-D when task_column is set"),
        (1, lambda X, y: (X.assign(a=np.inf), y), "X contains infinity"),
        (1, lambda X, y: (X, y * np.nan), "y contains NaN"),
        (None, lambda X, y: (X[["a"]], np.c_[y, y * np.nan]), "got only NaN for 1"),
    ],
)
def test_bad_input(column, change, message, frame):
    with pytest.raises(ValueError, match=message):
        TraceNormMultiTask(task_column=column).fit(*change(*frame))


def test_a_pipeline_under_grid_search(frame):
    X, y = frame
    scaler = make_column_transformer(
        (StandardScaler(), list("abcd")), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(scaler, TraceNormMultiTask(task_column="site"))
    grid = {"tracenormmultitask__alpha": [100, 0.01]}
    search = GridSearchCV(pipeline.set_output(transform="pandas"), grid).fit(X, y)
    assert search.best_params_ == {"tracenormmultitask__alpha": 0.01}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cross_validation_equals_fits_on_each_fold(layout):
    model, X, y = problem(layout, n=200)
    weights, splitter = 1.0 + np.arange(200) % 2, StratifiedKFold(3) if y.ndim == 1 else KFold(3)
    options = {"task_column": model.task_column, "standardize": True, "tol": 1e-9}
    search = TraceNormMultiTaskCV(alphas=4, cv=splitter, n_jobs=2, **options).fit(X, y, weights)
    for errors, (train, test) in zip(search.mse_path_.T, splitter.split(X, X[:, -1]), strict=True):
        for error, alpha in zip(errors, search.alphas_, strict=True):
            model.set_params(alpha=alpha, **options).fit(X[train], y[train], weights[train])
            squares = np.ma.masked_invalid((y[test] - model.predict(X[test])).T ** 2)
            shares = np.broadcast_to(weights[test], squares.shape)
            assert error == pytest.approx(np.ma.average(squares, weights=shares), rel=1e-5)
    model.set_params(alpha=search.alpha_).fit(X, y, weights)
    assert_allclose(search.transform(X), model.transform(X), atol=1e-5)
    assert search.score(X, y) == pytest.approx(model.score(X, y))
    assert search.score(X, y) > 0.9


def test_cross_validation_deals_sorted_and_tiny_tasks_to_all_folds():
    _, X, y = problem("separate", n=300)
    order = X[:, -1].argsort()
    X, y = X[order], y[order]
    X[0, -1] = 99  # a task of one row
    assert (
        TraceNormMultiTaskCV(task_column=-1, alphas=6).fit(X, y).mse_path_.mean(axis=1).min()
        < 0.1 * y.var()
    )


def test_no_gram_matrix_is_held_for_a_task_with_few_rows():
    X, Y, _ = low_rank_tasks(2000, 300, 200, rank=1)
    tasks = np.arange(2000) % 200
    X, y, model = np.c_[X, tasks], Y[np.arange(2000), tasks], TraceNormMultiTask(task_column=-1)
    model.set_params(alpha=0.8 * alpha_max(model, X, y))
    assert peak_bytes(lambda: model.fit(X, y)) < 4 * X.nbytes < 200 * 300**2 * 8 / 5


def test_a_design_too_large_on_both_sides_is_refused():
    with pytest.raises(ValueError, match="at most 6000 rows or at most 6000 columns"):
        TraceNormMultiTask().fit(sparse.eye_array(7000), np.ones((7000, 2)))
