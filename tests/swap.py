"""A pytest plugin that runs scikit-learn's own tests on our classes, from the installed package:

pytest -p tests.swap -W default --pyargs sklearn.linear_model.tests.test_coordinate_descent \
    sklearn.linear_model.tests.test_sparse_coordinate_descent
"""

import pytest
from sklearn import linear_model

import skvarpro

# The tests that fail on purpose, by reason.
DIFFERENCES = {
    "the error has other words, and is always a ValueError": (
        "enet_l1_ratio",
        "enet_nonfinite_params",
        "lassocv_alphas_validation",
        "path_unknown_parameter",
    ),
    "precompute, copy_X and check_input change nothing": (
        "check_input_false",
        "elasticnet_precompute_incorrect_gram",
        "enet_copy_X_False_check_input_False",
        "lassoCV_does_not_set_precompute",
        "overridden_gram_matrix",
    ),
    "the fit converges, or is not deprecated, so nothing warns": (
        "enet_coordinate_descent_raises_convergence",
        "lasso_alpha_warning",
        "path_function_deprecated_n_alphas",
        "sparse_enet_coordinate_descent",
        "sparse_input_convergence_warning",
    ),
    "n_iter_ counts rounds": (
        "warm_start_convergence",
        "warm_start_convergence_with_regularizer_decrement",
    ),
    "it compares digits below the tolerance, or below rounding": (
        "1d_multioutput_enet_and_multitask_enet_cv",
        "lasso_dual_gap",
        "sparse_dense_descent_paths",
    ),
}


def pytest_configure():
    for name in "Lasso", "ElasticNet", "MultiTaskLasso":
        for suffix in "", "CV":
            setattr(linear_model, name + suffix, getattr(skvarpro, f"VarPro{name}{suffix}"))
    linear_model.lasso_path, linear_model.enet_path = skvarpro.lasso_path, skvarpro.enet_path


def pytest_collection_modifyitems(items):
    reasons = {f"test_{name}": why for why, names in DIFFERENCES.items() for name in names}
    for item in items:
        if item.originalname in reasons:
            item.add_marker(pytest.mark.xfail(reason=reasons[item.originalname]))
