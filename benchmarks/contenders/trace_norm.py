"""One fit of trace-norm regression. Every contender starts from `X` and `y`."""

from itertools import pairwise

import numpy as np

from benchmarks.contenders import OURS


def ours(case, **options):
    from skvarpro import TraceNormMultiTask

    model = TraceNormMultiTask(case.alpha, task_column=None if case.y.ndim == 2 else -1, **options)
    return [model.fit(case.X, case.y).coef_]


def normal_equations(case):
    """Return a Gram matrix for each design, and a row of correlations for each task."""
    grams, rows = zip(*((X.T @ X, y.T @ X) for X, y in case.blocks()), strict=True)
    return np.array(grams), np.vstack(rows)


def _times(grams, coef):
    return coef @ grams[0] if len(grams) == 1 else (grams @ coef[:, :, None])[:, :, 0]


def _shrink(matrix, threshold):
    """Threshold the singular values, through the smaller Gram matrix: faster than an SVD."""
    if len(matrix) < matrix.shape[1]:
        return _shrink(matrix.T, threshold).T
    values, vectors = np.linalg.eigh(matrix.T @ matrix)
    vectors, values = vectors[:, values > threshold**2], values[values > threshold**2]
    return (matrix @ vectors * (1 - threshold / np.sqrt(values))) @ vectors.T


def _largest_eigenvalue(grams):
    """Estimate it by the power method, which is faster than diagonalising every matrix."""
    vectors = np.random.default_rng(0).standard_normal(grams.shape[:2])
    for _ in range(15):
        vectors = _times(
            grams, vectors / np.maximum(np.linalg.norm(vectors, axis=1), 1e-300)[:, None]
        )
    return 1.05 * np.linalg.norm(vectors, axis=1).max()


class TraceProblem:
    """What the proximal gradient methods need, on the Gram matrices."""

    def __init__(self, case):
        self.grams, self.correlation = normal_equations(case)
        self.lam, self.shape = case.alpha * len(case.y), self.correlation.shape
        self.lipschitz = _largest_eigenvalue(self.grams)

    def gradient(self, coef):
        return _times(self.grams, coef) - self.correlation

    def shrink(self, coef, step):
        return _shrink(coef, step * self.lam)


def fista(case, tol=1e-6):
    """FISTA with the gradient restart of O'Donoghue and Candès."""
    from skvarpro import reference

    for (old, _), (new, _) in pairwise(reference.fista(TraceProblem(case))):
        if np.vdot(move := new - old, move) <= tol**2 * np.vdot(new, new):
            return [new]


CONTENDERS = {OURS: ours, "FISTA": fista}
