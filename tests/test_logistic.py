"""Sparse logistic regression, against a conic solver and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

from skvarpro import (
    SparseLogisticRegression,
    SparseLogisticRegressionCV,
    alpha_max,
    regularization_path,
)
from tests.class_problems import classification, indicators, random_classifier
from tests.oracles import STORAGES, LogisticReference

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


@pytest.mark.parametrize("seed", range(1, 41))
def test_random_options_match_a_conic_solver(seed):
    model, reference = random_classifier(seed)
    reference.check(model, slack=1e-7)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_elastic_net_is_scikit_learns(n_classes):
    X, y = classification(80, 10, n_classes)
    weights, names = np.arange(80) % 3, np.array(list("dcba"))[y]
    ours = SparseLogisticRegression(0.02, l1_ratio=0.6, class_weight={"c": 3}, tol=1e-12)
    rows = np.arange(80).repeat(weights * np.where(names == "c", 3, 1))
    theirs = LogisticRegression(C=1 / (0.02 * rows.size), l1_ratio=0.6, solver="saga", tol=1e-9)
    theirs.set_params(max_iter=10**5, random_state=0).fit(X[rows], names[rows])
    ours.fit(X, names, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5, strict=True)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-5, strict=True)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_overlapping_groups_and_a_warm_start(n_classes):
    X, y = classification(50, 6, n_classes)
    groups = [[0, 1, 2], [2, 3], [3, 4, 5]]
    model = SparseLogisticRegression(0.1, groups=groups, warm_start=True).fit(X, y)
    model.set_params(alpha=0.02, tol=1e-10).fit(X, y)
    assert_allclose(
        model.coef_.ravel(),
        LogisticReference(X, indicators(y), 0.02, groups).solve()[1].ravel(),
        atol=2e-4,
    )


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("alpha", [1e-4, 1e-10, 0])
def test_separable_classes(alpha, n_classes):
    X, y = classification(30, 60, n_classes)
    model = SparseLogisticRegression(alpha).fit(X, y)
    assert model.score(X, y) == 1
    assert np.isfinite(model.predict_log_proba(1000 * X)).all()
    if alpha:  # optimality, since a conic solver cannot resolve so small an objective
        residual = np.eye(n_classes)[y] - model.predict_proba(X)
        pulls = (residual.T @ X)[-len(model.coef_) :] / (30 * alpha)
        assert np.abs(pulls).max() < 1.01
        assert_allclose(pulls[model.coef_ != 0], np.sign(model.coef_[model.coef_ != 0]), atol=0.01)


def test_a_gross_outlier_and_a_timestamp():
    X, y = classification(3000, 3, noise=0.1)
    X[0], y[0] = 40 * X[far := np.abs(X).sum(axis=1).argmax()], 1 - y[far]
    model = SparseLogisticRegression(1e-4, tol=1e-10).fit(X, y)
    assert abs(model.decision_function(X[:1])) > 30
    LogisticReference(X, indicators(y), 1e-4).check(model)
    assert_allclose(clone(model).fit(X + 1e7, y).coef_, model.coef_, rtol=1e-4)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_tall_data_starts_from_a_sample_and_ends_at_the_optimum(storage, n_classes):
    X, y = classification(9100, 4, n_classes)
    weights, model = (
        np.arange(9100) % 3,
        SparseLogisticRegression(0.01, standardize=True, tol=1e-12),
    )
    path = regularization_path(model, X, y, alphas=[0.1, 0.01], sample_weight=weights)
    model.fit(STORAGES[storage](X), y, weights)
    assert_allclose(model.coef_, path.coefs[..., -1], atol=1e-5)
    assert_allclose(model.intercept_, path.intercepts[..., -1], atol=1e-5)


def test_sweeps_on_a_large_sparse_support_meet_the_optimality_conditions():
    rng = np.random.default_rng(0)
    X = sparse.random_array((1500, 3000), density=0.005, rng=rng)
    y = X @ rng.standard_normal(3000) > 0
    model = SparseLogisticRegression(1e-4, tol=1e-9).fit(X, y)
    pulls, coef = X.T @ (y - model.predict_proba(X)[:, 1]) / (1500 * 1e-4), model.coef_[0]
    assert np.count_nonzero(coef) > 500
    assert np.abs(pulls).max() < 1.001
    assert_allclose(pulls[coef != 0], np.sign(coef[coef != 0]), atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_path_starts_at_alpha_max_and_equals_single_fits(n_classes):
    X, y = classification(60, 20, n_classes)
    model = SparseLogisticRegression(unpenalized=[0], class_weight="balanced", tol=1e-11)
    path = regularization_path(model, X, y, alphas=12, eps=0.01)
    assert np.abs(path.coefs[:, 1:, 0]).max() < 1e-8
    assert model.set_params(alpha=0.99 * alpha_max(model, X, y)).fit(X, y).coef_[:, 1:].any()
    assert_allclose(
        model.set_params(alpha=path.alphas[-1]).fit(X, y).coef_, path.coefs[..., -1], atol=1e-4
    )


def test_a_stop_short_warns_with_a_true_gap():
    X, y = classification(60, 900)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = SparseLogisticRegression(1e-3, max_iter=1).fit(X, y)
    reference, best = LogisticReference(X, indicators(y), 1e-3), SparseLogisticRegression(1e-3)
    assert 0 < reference.value(model) - reference.value(best.fit(X, y)) <= model.dual_gap_


@pytest.mark.parametrize("scoring", [None, "accuracy", "roc_auc_ovr"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_cross_validation_scores_are_those_of_single_fits(scoring, n_classes):
    X, y = classification(90, 8, n_classes)
    frame, names = pd.DataFrame(X[y.argsort()], columns=list("abcdefgh")), np.sort(y).astype(str)
    search = SparseLogisticRegressionCV(alphas=[0.1, 0.01], scoring=scoring, cv=3, tol=1e-12)
    search.fit(frame, names)
    for alpha, scores in zip(search.alphas_, search.scores_, strict=True):
        model = SparseLogisticRegression(alpha, tol=1e-12)
        options = {"cv": StratifiedKFold(3), "scoring": scoring or "neg_log_loss"}
        assert_allclose(scores, cross_val_score(model, frame, names, **options), atol=1e-5)
    assert search.alpha_ == search.alphas_[search.scores_.mean(axis=1).argmax()]
    assert_allclose(search.coef_, model.set_params(alpha=search.alpha_).fit(frame, names).coef_)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_that_a_training_set_lacks(n_classes):
    X, y = classification(40, 5, 2)
    y = y * (n_classes - 2)
    y[0] = 7
    search = SparseLogisticRegressionCV(alphas=5).fit(X, y)
    assert np.isfinite(search.scores_).all()
    assert search.classes_[-1] == 7


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, ["a"] * 4, "at least 2 classes"),
        ({"class_weight": {0: 0}}, [0, 1, 0, 1], "at least 2 classes"),
        ({"class_weight": {"spam": 2}}, [0, 1, 0, 1], "class_weight must have keys"),
        ({"class_weight": {0: -1}}, [0, 1, 0, 1], r"class_weight\[0\] must be"),
        ({"class_weight": "auto"}, [0, 1, 0, 1], "class_weight must be"),
        ({}, np.array(["a", None, "b", "a"]), "none missing"),
        ({}, [0, 1, np.nan, 1], "NaN"),
        ({}, [0.5, 1, 0, 1], "continuous"),
    ],
)
def test_bad_labels_are_named(options, y, message):
    with pytest.raises(ValueError, match=message):
        SparseLogisticRegression(**options).fit(np.eye(4), y)
