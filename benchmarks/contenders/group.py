"""The group Lasso: one fit, or a path."""

import numpy as np

from benchmarks.contenders import OURS, unlimited
from benchmarks.contenders.adelie_fit import adelie_path


def our_path(model, case):
    from skvarpro import regularization_path

    if case.alphas.size == 1:
        return [model.fit(case.X, case.y).coef_]
    return np.moveaxis(regularization_path(model, case.X, case.y, alphas=case.alphas).coefs, -1, 0)


def warm_path(model, case):
    """Fit each alpha from the last, on data that is converted only once."""
    if case.alphas.size == 1:
        return [model.fit(case.X, case.y).coef_]
    X = np.asfortranarray(case.X) if isinstance(case.X, np.ndarray) else case.X.tocsc()
    model.set_params(warm_start=True)
    return [model.set_params(alpha=alpha).fit(X, case.y).coef_.copy() for alpha in case.alphas]


def ours(case, **options):
    from skvarpro import VarProGroupLasso

    model = VarProGroupLasso(case.alpha, groups=case.sizes, fit_intercept=case.intercept, **options)
    return our_path(model, case)


def celer(case, **options):
    from celer import GroupLasso, celer_path

    groups, options = case.sizes.tolist(), unlimited(options, max_iter=1000)
    if case.intercept:
        return warm_path(GroupLasso(groups, case.alpha, **options), case)
    return celer_path(
        case.X, case.y, "grouplasso", alphas=case.alphas, groups=groups, prune=True, **options
    )[1].T


def skglm(case, **options):
    from skglm import GroupLasso

    options = unlimited(options, max_iter=1000)
    return warm_path(
        GroupLasso(case.sizes.tolist(), case.alpha, fit_intercept=case.intercept, **options), case
    )


CONTENDERS = {OURS: ours, "adelie": adelie_path, "celer": celer, "skglm": skglm}
