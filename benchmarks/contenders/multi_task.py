"""The multi-task Lasso: one fit, or a path."""

import numpy as np

from benchmarks.contenders import OURS, unlimited
from benchmarks.contenders.adelie_fit import adelie_path
from benchmarks.contenders.group import our_path, warm_path


def ours(case, **options):
    from skvarpro import VarProMultiTaskLasso

    return our_path(VarProMultiTaskLasso(case.alpha, fit_intercept=case.intercept, **options), case)


def scikit_learn(case, **options):
    from sklearn.linear_model import MultiTaskLasso, lasso_path

    options = unlimited(options, max_iter=10**8)
    if case.intercept:
        return warm_path(MultiTaskLasso(case.alpha, **options), case)
    return lasso_path(case.X, case.y, alphas=case.alphas, **options)[1].transpose(2, 0, 1)


def celer(case, **options):
    from celer.homotopy import mtl_path  # its estimator fails on current scikit-learn

    X, y = case.X, case.y
    if case.intercept:
        X, y = np.subtract(X, X.mean(axis=0), order="F"), y - y.mean(axis=0)
    X, y, options = np.asfortranarray(X), np.asfortranarray(y), unlimited(options, max_iter=1000)
    return mtl_path(X, y, alphas=case.alphas, **options)[1].transpose(2, 0, 1)


def skglm(case, **options):
    from skglm import MultiTaskLasso

    options = unlimited(options, max_iter=1000)
    return warm_path(MultiTaskLasso(case.alpha, fit_intercept=case.intercept, **options), case)


CONTENDERS = {
    OURS: ours,
    "celer": celer,
    "adelie": adelie_path,
    "skglm": skglm,
    "scikit-learn": scikit_learn,
}
