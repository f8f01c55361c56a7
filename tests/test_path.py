import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from skvarpro import (
    VarProElasticNet,
    VarProGroupLasso,
    VarProLasso,
    VarProLassoCV,
    VarProMultiTaskLasso,
    alpha_max,
    enet_path,
    lasso_path,
    regularization_path,
)
from tests.oracles import STORAGES, regression

MODELS = [
    (VarProLasso(), None),
    (VarProLasso(), 2),
    (VarProLasso(standardize=True, unpenalized=[3], positive=True), None),
    (VarProLasso(linear_solver="cg", unpenalized=[3]), None),
    (VarProElasticNet(l1_ratio=0.3, penalty_weights={0: np.inf, 1: 4}), None),
    (VarProGroupLasso(groups=4, penalty_weights="sqrt_size"), None),
    (VarProGroupLasso(groups=4, l1_ratio=0.5, unpenalized=[0]), None),
    (VarProGroupLasso(groups=[[0, 1, 2], [2, 3, 4], [4, 5, 0]]), None),
    (VarProMultiTaskLasso(groups=2), 3),
]


@pytest.mark.parametrize(
    ("shape", "storage"),
    [((40, 400), "C"), ((3000, 24), "F"), ((150, 300), "csr"), ((30, 12), "operator")],
)
@pytest.mark.parametrize(("model", "n_targets"), MODELS)
def test_each_point_equals_a_single_fit(model, n_targets, shape, storage):
    X, y = regression(*shape, n_targets=n_targets)
    weights, model = np.arange(len(y)) % 4, clone(model).set_params(tol=1e-11)
    path = regularization_path(
        model, STORAGES[storage](X), y, alphas=40, eps=0.02, sample_weight=weights
    )
    assert not hasattr(model, "n_features_in_")
    for index in (0, 1, 13, 26, 39):
        model.set_params(alpha=path.alphas[index]).fit(X, y, weights)
        assert_allclose(path.coefs[..., index], model.coef_, atol=1e-5, strict=True)
        assert_allclose(path.intercepts[..., index], model.intercept_, atol=1e-5)
        assert path.dual_gaps[..., index].shape == np.shape(model.dual_gap_)


@pytest.mark.parametrize(("model", "n_targets"), MODELS)
@pytest.mark.parametrize("sign", [1, -1])
def test_alpha_max_is_where_the_first_penalised_term_enters(model, n_targets, sign):
    X, y = regression(40, 24, n_targets=n_targets)
    y, weights = sign * y, np.where(np.arange(40) < 5, 50, 1)
    top = alpha_max(model, X, y, sample_weight=weights)
    penalised = np.setdiff1d(np.arange(24), model.unpenalized or [])
    for factor, is_empty in [(1 + 1e-9, True), (1 - 1e-3, False)]:
        coef = clone(model).set_params(alpha=factor * top, tol=1e-12).fit(X, y, weights).coef_
        assert coef[..., penalised].any() != is_empty


@pytest.mark.parametrize("n_targets", [None, 1, 3])
@pytest.mark.parametrize("name", ["lasso_path", "enet_path"])
def test_interchangeable_with_scikit_learn(name, n_targets):
    X, y = regression(40, 25, n_targets=n_targets)
    options = {"eps": 1e-2, "tol": 1e-13, "max_iter": 10**5, "return_n_iter": True}
    ours = {"lasso_path": lasso_path, "enet_path": enet_path}[name](X, y, **options)
    theirs = getattr(linear_model, name)(X, y, **options)
    assert [np.shape(part) for part in ours] == [np.shape(part) for part in theirs]
    assert_allclose(ours[0], theirs[0])
    assert_allclose(ours[1], theirs[1], atol=2e-6)
    assert not ours[1][..., 0].any()


def test_given_alphas_are_sorted_and_may_repeat_or_be_zero():
    X, y = regression(40, 8)
    alphas, coefs, _ = lasso_path(X, y, alphas=[0, 0.1, 5, 0.1, 0], coef_init=np.ones(8))
    assert_array_equal(alphas, [5, 0.1, 0.1, 0, 0])
    assert_allclose(coefs[:, 1], coefs[:, 2])
    assert_allclose(coefs[:, -1], np.linalg.lstsq(X, y, rcond=None)[0])


def test_lbfgs_traces_the_same_path():
    X, y = regression(30, 60)
    paths = [
        lasso_path(X, y, n_alphas=8, eps=0.02, solver=solver)[1] for solver in ("auto", "lbfgs")
    ]
    assert_allclose(*paths, atol=1e-6)


def test_a_path_warns_once(capsys):
    X, y = regression(100, 2000)
    with pytest.warns(ConvergenceWarning, match="in 2 of 2 fits") as record:
        lasso_path(X, y, alphas=[1e-2, 1e-4], max_iter=1, verbose=True)
    assert [warning.filename for warning in record] == [__file__]
    assert "2/2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[
            ({"alphas": value}, "alphas")
            for value in (0, [], [1, -1], [np.nan], 0.5, "auto", [[1.0]])
        ],
        *[({"eps": value}, "eps") for value in (0, 2, np.nan)],
        ({"alphas": 3, "n_alphas": 4}, "must agree"),
        ({"l1_ratio": 0}, "l1_ratio=0"),
        ({"coef_init": np.ones(2)}, r"coef_init .* \(3,\), got shape \(2,\)"),
        ({"fit_intercept": True}, "got fit_intercept"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        enet_path(*regression(10, 3), **options)


@pytest.mark.parametrize("estimator", [linear_model.Lasso(), VarProLassoCV()])
def test_an_estimator_without_a_problem_is_refused(estimator):
    with pytest.raises(ValueError, match="estimator must be a skvarpro estimator with an alpha"):
        regularization_path(estimator, *regression(10, 3))
