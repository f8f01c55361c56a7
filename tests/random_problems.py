"""Seeded problems that mix every option, each with its reference."""

import numpy as np

from skvarpro import VarProElasticNet, VarProGroupLasso, VarProMultiTaskLasso, alpha_max
from tests.oracles import STORAGES, Reference, regression


def random_problem(seed):
    """Return a fitted model and the problem that it claims to have solved."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    family = pick("elastic net", "group", "multi-task")
    n, p = pick(2, 7, 20, 60), pick(1, 3, 12, 45)
    X, y = regression(n, p, seed, pick(1, 2, 9) if family == "multi-task" else None, pick(0, 0.3))
    if p > 3 and pick(0, 0, 1):
        X[:, 1], X[:, 2], X[:, -1] = X[:, 0], 0, 3
    shared = {"fit_intercept": pick(True, False), "standardize": pick(False, False, True)}
    if family != "multi-task":
        shared["positive"] = pick(False, False, True)
    labels = np.arange(p) if family == "elastic net" else rng.integers(pick(2, 5, p), size=p)
    groups = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
    weights = pick(
        None, rng.uniform(0.2, 3, len(groups)), rng.choice([0, 1, 1, 2, np.inf], len(groups))
    )
    sample_weight = pick(None, np.append(rng.integers(3, size=n - 1), 1))
    options = {
        "penalty_weights": weights,
        "solver": pick("auto", "auto", "lbfgs"),
        "linear_solver": pick("auto", "auto", "auto", "cholesky", "woodbury", "cg"),
    }
    ratio, shares = pick(0.0, 0.0, 0.3, 1.0), {}
    if family == "elastic net":
        model, shares = VarProElasticNet(l1_ratio=1 - ratio), {"ridge_share": ratio}
    elif family == "group":
        model, shares = VarProGroupLasso(groups=groups, l1_ratio=ratio), {"l1_share": ratio}
    else:
        model = VarProMultiTaskLasso(groups=groups)
    model.set_params(**shared, **options)
    stored = pick(*STORAGES.values())(X)
    top = alpha_max(model, stored, y, sample_weight=sample_weight)
    alpha = (top if 1e-6 < top < np.inf else 1.0) * pick(1, 0.5, 0.1, 0.01, 1e-3, 0)
    model.set_params(alpha=alpha).fit(stored, y, sample_weight)
    return model, Reference(
        X, y, alpha, groups, weights, sample_weight=sample_weight, **shared, **shares
    )
