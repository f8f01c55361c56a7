"""One fit of the multi-task square-root Lasso."""

import numpy as np

from benchmarks.contenders import OURS


def ours(case, **options):
    from skvarpro import MultiTaskSqrtLasso

    return [MultiTaskSqrtLasso(case.alpha, **options).fit(case.X, case.y).coef_]


def _cvxpy(case, **options):
    import cvxpy as cp

    X, y = case.X - case.X.mean(axis=0), case.y - case.y.mean(axis=0)
    coef = cp.Variable((X.shape[1], y.shape[1]))
    loss = cp.normNuc(y - X @ coef) / np.sqrt(len(y))
    cp.Problem(cp.Minimize(loss + case.alpha * cp.sum(cp.norm(coef, axis=1)))).solve(**options)
    return [coef.value.T]


def scs(case, tol=1e-4):
    return _cvxpy(case, solver="SCS", eps=tol)


def clarabel(case, tol=1e-8):
    if sum(case.y.shape) > 100:  # its dense block for the cone would take gigabytes
        return None
    return _cvxpy(case, solver="CLARABEL", tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol)


CONTENDERS = {OURS: ours, "cvxpy (SCS)": scs, "cvxpy (Clarabel)": clarabel}
