"""Basis pursuit with no residual."""

import numpy as np

from benchmarks.contenders import OURS, without_tolerance


def ours(case, **options):
    from skvarpro import BasisPursuit

    return [BasisPursuit(**options).fit(case.X, case.y).coef_]


@without_tolerance
def highs(case, **options):
    from scipy.optimize import linprog

    p = case.X.shape[1]
    parts = linprog(np.ones(2 * p), A_eq=np.hstack([case.X, -case.X]), b_eq=case.y).x
    return [parts[:p] - parts[p:]]


def spgl1(case, tol=1e-4):
    from spgl1 import spg_bp

    options = {"opt_tol": tol, "bp_tol": min(tol, 1e-6), "ls_tol": 1e-12, "iter_lim": 10**6}
    return [spg_bp(case.X, case.y, **options)[0]]


CONTENDERS = {OURS: ours, "HiGHS": highs, "spgl1": spgl1}
