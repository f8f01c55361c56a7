"""A Lasso path, without an intercept."""

from benchmarks.contenders import OURS, unlimited
from benchmarks.contenders.adelie_fit import adelie_path


def ours(case, **options):
    from skvarpro import lasso_path

    return lasso_path(case.X, case.y, alphas=case.alphas, **options)[1].T


def scikit_learn(case, **options):
    from sklearn.linear_model import lasso_path

    return lasso_path(case.X, case.y, alphas=case.alphas, **unlimited(options, max_iter=10**8))[1].T


def celer(case, centring=(), **options):
    from celer import celer_path

    options = unlimited(options, max_iter=1000) | dict(centring)
    return celer_path(case.X, case.y, "lasso", alphas=case.alphas, prune=True, **options)[1].T


CONTENDERS = {OURS: ours, "adelie": adelie_path, "scikit-learn": scikit_learn, "celer": celer}
