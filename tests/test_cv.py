import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, linear_model
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

import skvarpro
from skvarpro import (
    VarProGroupLasso,
    VarProGroupLassoCV,
    VarProLasso,
    VarProLassoCV,
    VarProMultiTaskLasso,
    VarProMultiTaskLassoCV,
    alpha_max,
)
from tests.oracles import STORAGES, regression


class Bootstrap(KFold):
    def split(self, X, y=None, groups=None):
        for train, test in super().split(X):
            yield np.random.default_rng(0).choice(train, train.size), test


SPLITTERS = [
    KFold(3, shuffle=True, random_state=0),
    RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ShuffleSplit(2, train_size=0.5, test_size=0.2, random_state=0),
    TimeSeriesSplit(2),
    Bootstrap(2),
]
FAMILIES = [
    (VarProLassoCV, VarProLasso, {}, None),
    (VarProLassoCV, VarProLasso, {"standardize": True, "unpenalized": [1]}, None),
    (
        VarProGroupLassoCV,
        VarProGroupLasso,
        {"groups": 3, "fit_intercept": False, "standardize": True},
        None,
    ),
    (VarProMultiTaskLassoCV, VarProMultiTaskLasso, {}, 2),
]


@pytest.mark.parametrize(
    ("shape", "storage"),
    [
        ((40, 90), "C"),
        ((3000, 12), "C"),
        ((3000, 24), "F"),
        ((900, 24), "csr"),
        ((40, 6), "operator"),
    ],
)
@pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)
@pytest.mark.parametrize(("search", "single", "options", "n_targets"), FAMILIES)
def test_errors_are_those_of_fits_on_each_fold(
    search, single, options, n_targets, cv, shape, storage
):
    X, y = regression(*shape, n_targets=n_targets)
    weights, options = np.arange(len(y)) % 4, options | {"tol": 1e-10}
    search = search(alphas=4, eps=0.02, cv=cv, **options).fit(STORAGES[storage](X), y, weights)
    assert search.alphas_[0] == pytest.approx(
        alpha_max(single(**options), X, y, sample_weight=weights)
    )
    for errors, (train, test) in zip(search.mse_path_.T, cv.split(X), strict=True):
        for error, alpha in zip(errors, search.alphas_, strict=True):
            model = single(alpha, **options).fit(X[train], y[train], weights[train])
            squares = np.average(
                (model.predict(X[test]) - y[test]) ** 2, axis=0, weights=weights[test]
            )
            assert error == pytest.approx(squares.mean(), rel=1e-5)
    assert_allclose(
        search.coef_, single(search.alpha_, **options).fit(X, y, weights).coef_, atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LassoCV", {}),
        ("LassoCV", {"positive": True}),
        ("ElasticNetCV", {"l1_ratio": [0.3, 0.9]}),
        ("ElasticNetCV", {"l1_ratio": [0.3, 0.9], "alphas": [0.1, 1, 0.01]}),
        ("ElasticNetCV", {"l1_ratio": [0.4]}),
        ("MultiTaskLassoCV", {}),
    ],
)
def test_changing_the_import_changes_no_result(name, options):
    X, y = regression(60, 15, n_targets=2 if "Multi" in name else None)
    options = options | {"tol": 1e-12, "max_iter": 10**5}
    ours = getattr(skvarpro, f"VarPro{name}")(**options).fit(X, y)
    theirs = getattr(linear_model, name)(**options).fit(X, y)
    for attribute in ("alpha_", "alphas_", "mse_path_", "coef_", "intercept_", "l1_ratio_"):
        expected = getattr(theirs, attribute, 0.0)
        assert_allclose(getattr(ours, attribute, 0.0), expected, atol=1e-6, strict=True)


def test_one_standard_error_rule():
    X, y = regression(60, 40, noise=2)
    model = VarProLassoCV(rule="1se").fit(X, y)
    mean = model.mse_path_.mean(axis=1)
    limit = mean.min() + model.mse_path_[mean.argmin()].std(ddof=1) / np.sqrt(5)
    assert model.alpha_ == model.alpha_1se_ == model.alphas_[mean <= limit].max()
    assert model.alpha_ > model.alpha_min_ == VarProLassoCV().fit(X, y).alpha_
    assert_allclose(model.coef_, VarProLasso(model.alpha_).fit(X, y).coef_)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_results_do_not_depend_on_n_jobs(backend):
    X, y = regression(80, 300)
    with joblib.parallel_config(backend):
        parallel = VarProLassoCV(n_jobs=2).fit(X, y)
    assert_allclose(parallel.mse_path_, VarProLassoCV().fit(X, y).mse_path_, rtol=1e-10)


@pytest.mark.parametrize("storage", ["C", "csr"])
@pytest.mark.parametrize("standardize", [False, True])
def test_a_column_that_one_fold_leaves_empty(storage, standardize):
    X, y = regression(4000, 10)
    X[:, 9] = 0
    X[:3, 9], y[:3] = 0.7, 30
    model = VarProLassoCV(alphas=[1e-3, 1e-9], standardize=standardize)
    errors = model.fit(STORAGES[storage](X), y).mse_path_[:, 0]
    assert_allclose(errors, clone(model).fit(X[:, :9], y).mse_path_[:, 0])


def test_errors_stay_accurate_when_the_fit_is_nearly_exact():
    X, y = regression(4000, 10, noise=1e-8)
    assert_allclose(VarProLassoCV(alphas=[1e-12]).fit(X, y).mse_path_, 1e-16, rtol=0.2)


def test_metadata_reaches_the_splitter():
    X, y = regression(40, 10)
    groups, weights = np.arange(40) % 4, np.linspace(1, 2, 40)
    expected = VarProLassoCV(cv=GroupKFold(4).split(X, y, groups)).fit(
        sparse.csr_array(X), y, weights
    )
    model = VarProLassoCV(cv=GroupKFold(4))
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        model.fit(X, y, groups=groups)
    with config_context(enable_metadata_routing=True):
        model.fit(X, y, weights, groups=groups)
    assert_allclose(model.mse_path_, expected.mse_path_)


def test_group_attributes_and_a_list_of_ratios():
    X, y = regression(60, 12)
    model = VarProGroupLassoCV(groups=4, l1_ratio=[0, 0.5, 1], alphas=10).fit(X, y)
    single = VarProGroupLasso(model.alpha_, groups=4, l1_ratio=model.l1_ratio_).fit(X, y)
    assert model.mse_path_.shape == (3, 10, 5)
    assert_allclose(model.coef_, single.coef_, atol=1e-8)
    assert_array_equal(model.active_groups_, single.active_groups_)


def test_verbose_shows_a_progress_bar(capsys):
    VarProLassoCV(cv=3).fit(*regression(20, 4))
    assert capsys.readouterr() == ("", "")
    VarProLassoCV(cv=3, verbose=1).fit(*regression(20, 4))
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("rule", "best"),
        ("n_jobs", 0),
        ("verbose", "yes"),
        ("l1_ratio", []),
        ("l1_ratio", [0.5, 2]),
        ("precompute", "no"),
        ("cv", []),
        ("cv", [([0, 1], [])]),
        ("cv", [([0, 1], [99])]),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name}"):
        VarProGroupLassoCV(**{name: value}).fit(*regression(10, 3))


def test_the_wrong_number_of_target_axes_points_to_the_right_class():
    X, y = regression(10, 3, n_targets=2)
    with pytest.raises(ValueError, match="use VarProMultiTaskLassoCV"):
        VarProLassoCV().fit(X, y)
    with pytest.raises(ValueError, match="use VarProLasso"):
        VarProMultiTaskLassoCV().fit(X, y[:, 0])
