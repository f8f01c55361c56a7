"""Seeded classification problems that mix every option, each with its reference."""

import numpy as np

from skvarpro import SparseLogisticRegression, alpha_max
from tests.oracles import STORAGES, LogisticReference, regression


def classification(n, p, n_classes=2, seed=0, noise=1.0):
    """Return samples and their labels, among which every class occurs."""
    X, scores = regression(n, p, seed, n_classes, noise)
    labels = (scores - scores.mean(axis=0)).argmax(axis=1)
    labels[:n_classes] = np.arange(n_classes)
    return X, labels


def indicators(labels):
    columns = labels[:, None] == np.unique(labels)
    return 1.0 * (columns if columns.shape[1] > 2 else columns[:, 1:])


class _Elementwise(LogisticReference):
    """Each coefficient is its own group, so the norm of a feature's is their ℓ1 norm."""

    def __post_init__(self):
        super().__post_init__()
        self.l1_share = 1.0


def random_classifier(seed):
    """Return a fitted model and the problem that it claims to have solved."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    n, p, n_classes = pick(7, 20, 60), pick(1, 3, 12, 45), pick(2, 2, 3, 4)
    X, y = classification(n, p, n_classes, seed, pick(0, 1, 5))
    if p > 3 and pick(0, 0, 1):
        X[:, 1], X[:, 2], X[:, -1] = X[:, 0], 0, 3
    shared = {"fit_intercept": pick(True, False), "standardize": pick(False, False, True)}
    is_grouped, ratio = pick(False, True), pick(1.0, 1.0, 0.5, 0.0)
    labels = rng.integers(pick(2, 5, p), size=p) if is_grouped else np.arange(p)
    groups = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
    weights = pick(
        np.ones(len(groups)),
        rng.uniform(0.2, 3, len(groups)),
        rng.choice([0, 1, 1, 1, 2, np.inf], len(groups)),
    )
    shared["positive"] = bool(weights.all()) and pick(False, False, True)
    sample_weight = pick(None, np.append(np.ones(n_classes), rng.integers(3, size=n - n_classes)))
    model = SparseLogisticRegression(
        l1_ratio=ratio,
        groups=groups if is_grouped else None,
        penalty_weights=weights,
        solver=pick("auto", "auto", "auto", "lbfgs"),
        linear_solver=pick("auto", "auto", "auto", "cholesky", "woodbury", "cg"),
        **shared,
    )
    stored = pick(*STORAGES.values())(X)
    top = alpha_max(model, stored, y, sample_weight=sample_weight)
    alpha = (top if 1e-6 < top < np.inf else 1.0) * pick(1, 0.5, 0.1, 0.01, 1e-3)
    model.set_params(alpha=alpha).fit(stored, y, sample_weight)
    return model, (LogisticReference if is_grouped else _Elementwise)(
        X, indicators(y), alpha, groups, weights, 0.0, 1 - ratio, sample_weight, **shared
    )
