"""Cases whose loss is not the squared error, each with its judge."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit

from benchmarks.case import Case


class _LossCase(Case):
    """A case with an intercept, given by its `loss` and that loss's `gradient`."""

    def centered(self, residual):
        return residual - residual.mean(axis=0)

    def alpha_max(self):
        return self.norms((self.X.T @ self.gradient(self.centered(self.y))).T).max()

    def objectives(self, coefs):
        losses = [self.loss(self.centered(self.y - self.X @ coef.T)) for coef in coefs]
        return losses + self.alphas * [self.norms(coef).sum() for coef in coefs]


class SqrtCase(_LossCase):
    def loss(self, residual):
        return np.linalg.norm(residual) / np.sqrt(len(residual))

    def gradient(self, residual):
        return residual / self.loss(residual) / len(residual)


class AbsoluteCase(_LossCase):
    def centered(self, residual):
        return residual - np.median(residual)

    def loss(self, residual):
        return np.abs(residual).mean()

    def gradient(self, residual):
        signs, ties = np.sign(residual), residual == 0
        return (signs - ties * signs.sum() / max(ties.sum(), 1)) / len(residual)


class NuclearCase(_LossCase):
    def loss(self, residual):
        return np.linalg.norm(residual, "nuc") / np.sqrt(len(residual))

    def gradient(self, residual):
        left, _, right = np.linalg.svd(residual, full_matrices=False)
        return left @ right / np.sqrt(len(residual))


class LogisticCase(Case):
    """Two classes, labelled 0 and 1."""

    def alpha_max(self):
        residual = self.y - (self.y.mean() if self.intercept else 0.5)
        return np.abs(self.X.T @ residual).max() / len(self.y)

    def _loss(self, scores):
        if self.intercept:
            bound = np.abs(scores).max() + 40
            scores = scores + brentq(lambda b: (expit(scores + b) - self.y).sum(), -bound, bound)
        return -log_expit((2 * self.y - 1) * scores).mean()

    def objectives(self, coefs):
        return [self._loss(self.X @ coef) for coef in coefs] + self.alphas * np.abs(coefs).sum(1)

    def miniature(self):
        small = replace(super().miniature(), y=np.arange(50.0) % 2)
        return replace(small, alphas=small.alpha_max() * np.array([0.5, 0.1])[: self.alphas.size])


class PursuitCase(Case):
    """Basis pursuit. An answer counts only if its residual is within `1e-6 |y|`."""

    def objectives(self, coefs):
        miss = np.linalg.norm(self.y - self.X @ coefs[0]) / np.linalg.norm(self.y)
        return np.array([np.abs(coefs[0]).sum() if miss <= 1e-6 else np.inf])

    def miniature(self):
        X = np.random.default_rng(0).standard_normal((8, 50))
        return replace(self, X=X, y=X[:, 0].copy())
