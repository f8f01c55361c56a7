"""ℓ1-penalised logistic regression of two classes: one fit, or a path.

celer has no intercept, so every problem is raced both with one and without.
"""

import numpy as np

from benchmarks.contenders import OURS, unlimited
from benchmarks.contenders.adelie_fit import adelie_path
from benchmarks.contenders.group import our_path, warm_path


def ours(case, **options):
    from skvarpro import SparseLogisticRegression

    model = SparseLogisticRegression(case.alpha, fit_intercept=case.intercept, **options)
    return np.reshape(our_path(model, case), (case.alphas.size, -1))


def liblinear(case, **options):
    """With an intercept, a large constant column makes its penalty negligible."""
    from sklearn.linear_model import LogisticRegression

    options = unlimited(options, max_iter=10**6) | {"fit_intercept": case.intercept}
    model = LogisticRegression(l1_ratio=1, solver="liblinear", intercept_scaling=1e4, **options)
    strengths = 1 / (len(case.y) * case.alphas)
    return [model.set_params(C=C).fit(case.X, case.y).coef_[0] for C in strengths]


def skglm(case, **options):
    from skglm import SparseLogisticRegression

    options = unlimited(options, max_iter=1000)
    model = SparseLogisticRegression(case.alpha, fit_intercept=case.intercept, **options)
    return np.reshape(warm_path(model, case), (case.alphas.size, -1))


def celer(case, **options):
    from celer import celer_path

    if case.intercept:
        return None
    options, alphas = unlimited(options, max_iter=1000), len(case.y) * case.alphas
    return celer_path(case.X, 2 * case.y - 1, "logreg", alphas=alphas, use_PN=True, **options)[1].T


def adelie(case, **options):
    """Its outer loop has a tolerance too."""
    outer = {"irls_tol": options["tol"]} if options else {}
    return adelie_path(case, "binomial", **options, **outer)


CONTENDERS = {OURS: ours, "adelie": adelie, "liblinear": liblinear, "skglm": skglm, "celer": celer}
