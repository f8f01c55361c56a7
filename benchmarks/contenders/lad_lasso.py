"""One fit of least absolute deviations with an ℓ1 penalty."""

from benchmarks.contenders import OURS, without_tolerance


def ours(case, **options):
    from skvarpro import LADLasso

    return [LADLasso(case.alpha, **options).fit(case.X, case.y).coef_]


@without_tolerance
def scikit_learn(case, **options):
    from sklearn.linear_model import QuantileRegressor

    return [QuantileRegressor(alpha=case.alpha / 2).fit(case.X, case.y).coef_]


CONTENDERS = {OURS: ours, "scikit-learn": scikit_learn}
