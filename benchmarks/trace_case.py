"""A trace-norm case and its judge."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from benchmarks.case import Case


class TraceCase(Case):
    """Tasks are the columns of `y`, or else are numbered in the last column of `X`."""

    def blocks(self):
        """Yield each centred design with its centred targets, which lie in columns."""
        if self.y.ndim == 2:
            yield self.X - self.X.mean(axis=0), self.y - self.y.mean(axis=0)
            return
        tasks = self.X[:, -1].astype(int)
        order = np.argsort(tasks, kind="stable")
        for first, last in pairwise([0, *np.cumsum(np.bincount(tasks))]):
            X, y = self.X[order[first:last], :-1], self.y[order[first:last], None]
            yield X - X.mean(axis=0), y - y.mean()

    def alpha_max(self):
        return np.linalg.norm(np.hstack([X.T @ y for X, y in self.blocks()]), 2) / len(self.y)

    def objectives(self, coefs):
        parts = [coefs[0]] if self.y.ndim == 2 else coefs[0][:, None]
        pairs = zip(self.blocks(), parts, strict=True)
        error = sum(((y - X @ coef.T) ** 2).sum() for (X, y), coef in pairs)
        return error / (2 * len(self.y)) + self.alphas * np.linalg.norm(coefs[0], "nuc")

    def miniature(self):
        rng = np.random.default_rng(0)
        X = np.column_stack([rng.standard_normal((40, 4)), np.arange(40) % 3])
        small = replace(self, X=X, y=rng.standard_normal((40, 3)[: self.y.ndim]))
        return replace(small, alphas=np.array([small.alpha_max() / 2]))
