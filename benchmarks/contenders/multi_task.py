"""The multi-task Lasso: one fit, or a path."""

from benchmarks.contenders import OURS, unlimited
from benchmarks.contenders.adelie_fit import adelie_path
from benchmarks.contenders.group import our_path, warm_path


def ours(case, **options):
    from skvarpro import VarProMultiTaskLasso

    return our_path(VarProMultiTaskLasso(case.alpha, **options), case)


def scikit_learn(case, **options):
    from sklearn.linear_model import MultiTaskLasso, lasso_path

    options = unlimited(options, max_iter=10**8)
    if case.intercept:
        return warm_path(MultiTaskLasso(case.alpha, **options), case)
    return lasso_path(case.X, case.y, alphas=case.alphas, **options)[1].transpose(2, 0, 1)


def celer(case, **options):
    from celer import MultiTaskLasso

    options = unlimited(options, max_iter=1000)
    return warm_path(MultiTaskLasso(case.alpha, fit_intercept=case.intercept, **options), case)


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
