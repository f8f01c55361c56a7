"""Trace-norm regression against iteratively reweighted least squares."""

import numpy as np

from benchmarks.contenders import OURS
from benchmarks.contenders.trace_norm import normal_equations, ours


def irls(case, tol=1e-6):
    """Alternate ridge regressions with `D = (WᵀW + ε²I)^½`, while `ε` shrinks.

    A small `ε` freezes the subspace, so it halves only once that has stopped turning.
    """
    grams, correlation = normal_equations(case)
    lam, identity = case.alpha * len(case.y), np.eye(correlation.shape[1])
    smoothing = np.linalg.norm(correlation, 2) / np.trace(grams.mean(axis=0)) * len(identity)
    coef, precision = np.zeros(correlation.shape), identity / smoothing
    while True:
        matrices = grams + lam * precision
        if len(grams) == 1:
            new = np.linalg.solve(matrices[0], correlation.T).T
        else:
            new = np.linalg.solve(matrices, correlation[:, :, None])[:, :, 0]
        coef, change, size = new, np.linalg.norm(new - coef), np.linalg.norm(new)
        if change <= smoothing * max(smoothing / size, tol**0.5):
            if smoothing <= tol * size:
                return [coef]
            smoothing /= 2
        _, values, vectors = np.linalg.svd(coef, full_matrices=len(coef) < len(identity))
        values = np.pad(values, (0, len(identity) - values.size))
        precision = vectors.T / np.hypot(values, smoothing) @ vectors


CONTENDERS = {OURS: ours, "IRLS": irls}
