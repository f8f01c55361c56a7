"""One benchmark problem, and the one judge of every contender's answer."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Case:
    """A Lasso, a group Lasso (with `sizes` of contiguous groups) or a multi-task Lasso."""

    dataset: str
    label: str
    X: object
    y: np.ndarray
    alphas: np.ndarray
    sizes: np.ndarray | None = None
    intercept: bool = True
    # A search does not show every fit it makes, so tolerances are found on this case instead.
    calibration: "Case | None" = None

    @property
    def alpha(self):
        return float(self.alphas[0])

    def norms(self, coef):
        """Return the norm of each group of `coef`, whose last axis is the features."""
        squares = np.atleast_2d(coef**2).sum(axis=0)
        if self.sizes is not None:
            squares = np.add.reduceat(squares, np.cumsum(self.sizes) - self.sizes)
        return np.sqrt(squares)

    def alpha_max(self):
        y = self.y - self.y.mean(axis=0) if self.intercept else self.y
        return self.norms((self.X.T @ y).T).max() / len(y)

    def objectives(self, coefs):
        """Judge `coefs`, with alpha on the first axis. Each gets its best intercept."""
        values = []
        for alpha, coef in zip(self.alphas, coefs, strict=True):
            coef = np.asarray(coef, dtype=np.float64)
            residual = self.y - self.X @ coef.T
            if self.intercept:
                residual = residual - residual.mean(axis=0)
            values.append((residual**2).sum() / (2 * len(self.y)) + alpha * self.norms(coef).sum())
        return np.array(values)

    def miniature(self):
        """Return a tiny case of the same types, on which a contender compiles."""
        sizes = None if self.sizes is None else self.sizes[:8]
        rng = np.random.default_rng(0)
        X = rng.standard_normal((50, 8 if sizes is None else sizes.sum()))
        X = (
            type(self.X)(X)
            if sparse.issparse(self.X)
            else np.array(X, order="F" if np.isfortran(self.X) else "C")
        )
        small = replace(self, X=X, y=rng.standard_normal((50, *self.y.shape[1:])), sizes=sizes)
        return replace(small, alphas=small.alpha_max() * np.array([0.5, 0.1])[: self.alphas.size])
