"""The log-loss and its conjugate, accurate for probabilities next to 0 and 1.

Arrays have a row for each class, but for the first of two, whose score is zero. Scores and
residuals are multiplied by `roots`, the square roots of the sample weights.
"""

from math import exp, log, log1p

from skvarpro._kernels.jit import kernel
from skvarpro._typing import Array


@kernel
def log_loss(scores: Array, roots: Array, labels: Array, shares: Array, residuals: Array) -> float:
    """Return the loss; set the probabilities `shares` of all classes, and its negative gradient."""
    n_classes, total, weight, excess = len(shares), 0.0, 0.0, 0.0
    for i in range(roots.size if n_classes == 2 else 0):
        label = labels[i]
        margin = (2 * label - 1) * scores[0, i] / roots[i]
        rest = exp(-abs(margin))
        likely = 1 / (1 + rest)
        wrong = rest * likely if margin > 0 else likely
        shares[label, i], shares[1 - label, i] = likely if margin > 0 else rest * likely, wrong
        residuals[0, i] = (2 * label - 1) * wrong * roots[i]
        # Samples of one weight share a logarithm: `excess` is their product less 1.
        if roots[i] * roots[i] != weight or excess > 1e100:
            total, weight, excess = total + weight * log1p(excess), roots[i] * roots[i], 0.0
        excess = excess + rest * (1 + excess)
        total += weight * (abs(margin) - margin) / 2
    for i in range(roots.size if n_classes > 2 else 0):
        label, top, rest, wrong = labels[i], 0, 0.0, 0.0
        for c in range(n_classes):
            top = c if scores[c, i] > scores[top, i] else top
        for c in range(n_classes):
            shares[c, i] = exp((scores[c, i] - scores[top, i]) / roots[i])
            rest += 0.0 if c == top else shares[c, i]
        for c in range(n_classes):
            shares[c, i] /= 1 + rest
            residuals[c, i] = -shares[c, i] * roots[i]
            wrong += 0.0 if c == label else shares[c, i]
        residuals[label, i] = wrong * roots[i]
        total += roots[i] * (roots[i] * log1p(rest) + (scores[top, i] - scores[label, i]))
    return total + weight * log1p(excess)


@kernel
def entropy(residuals: Array, roots: Array, labels: Array, scale: float) -> tuple[float, float]:
    """Return the entropy of the probabilities with these residuals, and their negative mass."""
    total = leak = 0.0
    for i in range(roots.size):
        weight, wrong = roots[i] * roots[i], 0.0
        for c in range(len(residuals)):
            if len(residuals) == 1:
                share = (2 * labels[i] - 1) * scale * residuals[0, i] / roots[i]
            else:
                share = 0.0 if c == labels[i] else -scale * residuals[c, i] / roots[i]
            if share > 0:
                total, wrong = total - weight * share * log(share), wrong + share
            else:
                leak -= weight * share
        if wrong < 1:
            total -= weight * (1 - wrong) * (log(1 - wrong) if wrong > 0.01 else log1p(-wrong))
        else:
            leak += weight * (wrong - 1)
    return total, leak
