"""The estimators as citizens of scikit-learn."""

import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import skvarpro
from skvarpro import (
    VarProElasticNet,
    VarProElasticNetCV,
    VarProGroupLasso,
    VarProGroupLassoCV,
    VarProLasso,
    VarProLassoCV,
    VarProMultiTaskLasso,
    VarProMultiTaskLassoCV,
)
from tests.oracles import regression

REPLACED = ["Lasso", "ElasticNet", "MultiTaskLasso", "LassoCV", "ElasticNetCV", "MultiTaskLassoCV"]


def pairs(names):
    return np.arange(len(names)) // 2 if len(names) > 2 else np.zeros(len(names))


@parametrize_with_checks(
    [
        VarProLasso(),
        VarProLasso(0.01, solver="lbfgs", standardize=True),
        VarProElasticNet(),
        VarProGroupLasso(),
        VarProGroupLasso(0.01, groups=pairs, l1_ratio=0.3),
        VarProMultiTaskLasso(),
        VarProLassoCV(),
        VarProElasticNetCV(),
        VarProGroupLassoCV(),
        VarProMultiTaskLassoCV(),
        skvarpro.SqrtLasso(),
        skvarpro.SqrtLasso(0.05),
        skvarpro.SqrtLassoCV(alphas=8),
        skvarpro.BasisPursuit(),
        skvarpro.SparseLogisticRegression(),
        skvarpro.SparseLogisticRegression(groups=pairs, l1_ratio=0.7),
        skvarpro.SparseLogisticRegressionCV(alphas=8),
        skvarpro.LADLasso(),
        skvarpro.MultiTaskSqrtLasso(),
        skvarpro.LqRegression(),
        skvarpro.LqRegression(0.01),
        skvarpro.LqRegression(0.01, q=1.5),
        skvarpro.TraceNormMultiTask(0.01),
        skvarpro.TraceNormMultiTaskCV(alphas=8),
    ]
)
@pytest.mark.filterwarnings("ignore:No coefficients meet max_residual")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", [*REPLACED, "lasso_path", "enet_path"])
def test_every_parameter_of_scikit_learn_is_taken(name):
    ours = getattr(skvarpro, name if name.endswith("path") else f"VarPro{name}")
    theirs = inspect.signature(getattr(linear_model, name)).parameters.keys()
    assert theirs <= inspect.signature(ours).parameters.keys()


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("name", "n_targets"),
    [(name, t) for name in REPLACED[:3] for t in (None, 1, 3) if t or "Multi" not in name],
)
def test_changing_the_import_changes_no_result(name, n_targets, fit_intercept):
    X, y = regression(50, 20, n_targets=n_targets)
    weights = np.linspace(0, 2, 50)
    options = {"alpha": 0.05, "fit_intercept": fit_intercept, "tol": 1e-12, "max_iter": 10**5}
    ours = getattr(skvarpro, f"VarPro{name}")(**options).fit(X, y, weights)
    theirs = getattr(linear_model, name)(**options).fit(X, y, weights)
    for attribute in ("coef_", "intercept_", "dual_gap_", "n_iter_"):
        assert np.shape(getattr(ours, attribute)) == np.shape(getattr(theirs, attribute))
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-7, strict=True)
    assert_allclose(ours.sparse_coef_.toarray(), theirs.sparse_coef_.toarray(), atol=1e-8)


def test_grid_search_over_a_pipeline_agrees_with_scikit_learn():
    X, y = regression(60, 30)
    scores = [
        GridSearchCV(
            make_pipeline(StandardScaler(), model), {f"{step}__alpha": [1.0, 0.1, 0.01]}
        ).fit(X, y)
        for model, step in [
            (VarProLasso(), "varprolasso"),
            (linear_model.Lasso(tol=1e-10), "lasso"),
        ]
    ]
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in scores), atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        VarProLasso(0.02),
        VarProElasticNet(0.05),
        VarProGroupLasso(0.2, groups=3),
        VarProElasticNetCV(),
    ],
)
def test_select_from_model_keeps_the_non_zero_features(model):
    selector = SelectFromModel(model).fit(*regression(60, 30))
    assert 0 < selector.get_support().sum() < 30
    assert_array_equal(selector.get_support(), selector.estimator_.coef_ != 0)


def test_a_pickle_holds_the_model_and_not_the_data():
    X, y = regression(2000, 12)
    model = VarProGroupLassoCV(groups=3, alphas=5).fit(X, y)
    stored = pickle.dumps(model)
    assert len(stored) < X.nbytes / 20
    assert_array_equal(pickle.loads(stored).predict(X), model.predict(X))
    assert_array_equal(pickle.loads(stored).groups_, model.groups_)
    assert not hasattr(clone(model), "groups_")
