"""Five-fold cross-validation of the Lasso with an intercept, and the final fit."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.model_selection import KFold

from benchmarks.contenders import OURS, lasso_path, unlimited
from benchmarks.contenders.adelie_fit import adelie_path


def ours(case, **options):
    from skvarpro import VarProLassoCV

    return [VarProLassoCV(alphas=case.alphas, **options).fit(case.X, case.y).coef_]


def scikit_learn(case, **options):
    from sklearn.linear_model import LassoCV

    model = LassoCV(alphas=case.alphas, **unlimited(options, max_iter=10**8))
    return [model.fit(case.X, case.y).coef_]


def _celer_path_with_intercept(case, **options):
    X, y, means = case.X, case.y - case.y.mean(), np.asarray(case.X.mean(axis=0)).ravel()
    if not sparse.issparse(X):
        return lasso_path.celer(replace(case, X=np.subtract(X, means, order="F"), y=y), **options)
    centring = {"X_offset": means, "X_scale": np.ones(means.size)}
    return lasso_path.celer(replace(case, y=y), centring, **options)


def by_paths(path, case, **options):
    """Cross-validate with a path function, for a peer that has no working class."""
    errors = 0
    for train, test in KFold().split(case.y):
        X, y = case.X[train], case.y[train]
        coefs = path(replace(case, X=X, y=y), **options)
        intercepts = y.mean() - coefs @ np.asarray(X.mean(axis=0)).ravel()
        errors += np.mean((case.X[test] @ coefs.T + intercepts - case.y[test, None]) ** 2, axis=0)
    return path(replace(case, alphas=case.alphas[[np.argmin(errors)]]), **options)


CONTENDERS = {
    OURS: ours,
    "adelie": partial(by_paths, adelie_path),
    "scikit-learn": scikit_learn,
    "celer": partial(by_paths, _celer_path_with_intercept),
}
