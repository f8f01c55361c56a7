"""The log-loss of labelled samples.

Scores and residuals have a row for each class, or a single row for the second of two. Like the
rows of a design, their entries are multiplied by the square roots of the sample weights.
"""

from typing import NamedTuple

import numpy as np

from skvarpro._kernels.softmax import entropy, log_loss
from skvarpro._typing import Array
from skvarpro.core.designs import Design, make_design
from skvarpro.core.designs.operator import OperatorDesign
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.linalg import EPS


class Evaluation(NamedTuple):
    """The loss at some scores, the probabilities of all classes, and the negative gradient."""

    scores: Array
    value: float
    probabilities: Array
    residuals: Array


class LogLoss:
    """The sum over a design's samples, whose `labels` count from 0."""

    def __init__(self, design: Design, labels: Array, n_classes: int) -> None:
        self.design, self.n_classes, self.roots = design, n_classes, design.roots
        self.labels = labels[design.rows] if design.drops_rows else labels
        self.n_rows = 1 if n_classes == 2 else n_classes

    def __call__(self, scores: Array) -> Evaluation:
        shares, residuals = np.empty((self.n_classes, self.roots.size)), np.empty(scores.shape)
        value = log_loss(scores, self.roots, self.labels, shares, residuals)
        return Evaluation(scores, value, shares, residuals)

    def dual(self, residuals: Array, scale: float) -> float:
        """Return the negative conjugate at `-scale * residuals`, or -∞ outside its domain."""
        value, leak = entropy(residuals, self.roots, self.labels, scale)
        return value if leak <= 100 * EPS * value else -np.inf

    def null_intercepts(self) -> Array:
        """Return the best intercepts without features, finite even for an absent class."""
        if not self.design.center:
            return np.zeros(self.n_rows)
        counts = np.bincount(self.labels, self.roots**2, self.n_classes)
        logs = np.log(np.maximum(counts / self.roots.size, EPS**2))
        return logs[1:] - logs[0] if self.n_rows == 1 else logs

    def sample(self, stride: int) -> "LogLoss | None":
        """Return the loss of evenly spaced samples, if the design can part with rows."""
        design, rows = self.design, self.design.rows[::stride]
        if isinstance(design, OperatorDesign):
            return None
        weights = None if design.weights is None else design.weights[rows]
        part = make_design(
            design.X[rows], weights, center=design.center, standardize=design.standardize
        )
        return LogLoss(part, self.labels[::stride].copy(), self.n_classes)

    def as_regression(self) -> LeastSquares:
        """Return the least-squares problem that has our gradient at zero coefficients."""
        labels, classes = self.design.on_all_rows(self.labels), np.arange(self.n_classes)
        indicators = labels == (1 if self.n_rows == 1 else classes[:, None])
        return LeastSquares(self.design, indicators - 1 / self.n_classes, n_passes=0)
