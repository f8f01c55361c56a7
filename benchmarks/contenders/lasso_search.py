"""`GridSearchCV` over the alphas of a Lasso."""

from sklearn.model_selection import GridSearchCV

from benchmarks.contenders import OURS


def _search(model, case):
    return [GridSearchCV(model, {"alpha": case.alphas}).fit(case.X, case.y).best_estimator_.coef_]


def ours(case):
    from skvarpro import VarProLasso

    return _search(VarProLasso(), case)


def scikit_learn(case):
    from sklearn.linear_model import Lasso

    return _search(Lasso(), case)


CONTENDERS = {OURS: ours, "scikit-learn": scikit_learn}
