"""Trace-norm regression against cvxpy, which is given each task's triangular factor."""

import numpy as np
from scipy import sparse

from benchmarks.contenders import OURS
from benchmarks.contenders.trace_norm import ours


def scs(case, tol=1e-4):
    import cvxpy as cp

    factors = [(*np.linalg.qr(X), y) for X, y in case.blocks()]
    designs = [R for _, R, y in factors for _ in y.T]
    target = np.concatenate([(y.T @ Q).ravel() for Q, _, y in factors])
    coef = cp.Variable((len(designs), designs[0].shape[1]))
    error = cp.sum_squares(sparse.block_diag(designs) @ cp.vec(coef, order="C") - target)
    objective = error / (2 * len(case.y)) + case.alpha * cp.normNuc(coef)
    cp.Problem(cp.Minimize(objective)).solve(solver="SCS", eps=tol)
    return [coef.value]


CONTENDERS = {OURS: ours, "cvxpy (SCS)": scs}
