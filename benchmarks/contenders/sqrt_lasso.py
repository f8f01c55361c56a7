"""One fit of the square-root Lasso."""

import numpy as np

from benchmarks.contenders import OURS, unlimited


def ours(case, **options):
    from skvarpro import SqrtLasso

    return [SqrtLasso(case.alpha, **options).fit(case.X, case.y).coef_]


def skglm(case, **options):
    from skglm.experimental import SqrtLasso

    model = SqrtLasso(case.alpha * np.sqrt(len(case.y)), **unlimited(options, max_iter=1000))
    X = np.asfortranarray(case.X) if isinstance(case.X, np.ndarray) else case.X.tocsc()
    return [model.fit(X, case.y).coef_]


CONTENDERS = {OURS: ours, "skglm": skglm}
