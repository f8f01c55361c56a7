"""A single Lasso fit."""

from functools import partial

from benchmarks.contenders import OURS, unlimited
from benchmarks.contenders.adelie_fit import adelie_path


def ours(case, **options):
    from skvarpro import VarProLasso

    return [VarProLasso(case.alpha, **options).fit(case.X, case.y).coef_]


def scikit_learn(case, precompute=False, **options):
    from sklearn.linear_model import Lasso

    if precompute and case.X.shape[1] > 3 * case.X.shape[0]:
        return None  # the Gram matrix would dwarf the data
    model = Lasso(case.alpha, precompute=precompute, **unlimited(options, max_iter=10**8))
    return [model.fit(case.X, case.y).coef_]


def celer(case, **options):
    from celer import Lasso

    return [Lasso(case.alpha, **unlimited(options, max_iter=1000)).fit(case.X, case.y).coef_]


def skglm(case, **options):
    from skglm import Lasso

    return [Lasso(case.alpha, **unlimited(options, max_iter=1000)).fit(case.X, case.y).coef_]


CONTENDERS = {
    OURS: ours,
    "adelie": adelie_path,
    "skglm": skglm,
    "celer": celer,
    "scikit-learn": scikit_learn,
    "scikit-learn (Gram)": partial(scikit_learn, precompute=True),
}
