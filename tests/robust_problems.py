"""Seeded problems for the nonsmooth losses, basis pursuit and ℓq, each with its reference."""

import warnings

import numpy as np

from skvarpro import BasisPursuit, LADLasso, LqRegression, MultiTaskSqrtLasso, SqrtLasso, alpha_max
from tests.oracles import STORAGES, PursuitReference, Reference, regression

FAMILIES = ("root", "pursuit", "absolute", "nuclear", "power")


def robust_problem(family, seed):
    """Return a fitted model and the problem that it claims to have solved."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    n, p = pick(2, 7, 20, 25 if family == "nuclear" else 60), pick(1, 3, 12, 45, 170)
    n_targets = {"nuclear": pick(1, 2, 4, 9), "pursuit": pick(None, None, 3)}.get(family)
    X, y = regression(n, p, seed, n_targets, pick(0, 0.3))
    if p > 3 and pick(0, 0, 1):
        X[:, 1], X[:, 2], X[:, -1] = X[:, 0], 0, 3
    X *= pick(1, 1, 1, 10 ** rng.uniform(-2, 2, p))
    y = np.round(y) if pick(0, 0, 0, 1) else y
    labels = pick(np.arange(p), rng.integers(pick(2, 5, p), size=p))
    labels = np.arange(p) if family == "absolute" else labels
    groups = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
    weights = pick(None, rng.uniform(0.2, 3, len(groups)))
    ratio = pick(1, 0.5, 0.5, 0.1, 0.1, 0.01, 1e-3, 0)
    shared = {"fit_intercept": pick(True, False), "standardize": pick(False, False, True)}
    if pick(0, 0, 1):
        weights = rng.choice([0, 1, 2, np.inf], len(groups), p=[0.1, 0.5, 0.3, 0.1])
    may_bound = family in ("root", "pursuit") or (ratio and (weights is None or weights.all()))
    if n_targets is None and may_bound:
        shared["positive"] = pick(False, False, False, True)
    sample_weight = pick(None, np.append(rng.integers(3, size=n - 1), 1))
    options = {"penalty_weights": weights, "solver": pick("auto", "auto", "auto", "lbfgs")}
    if family != "nuclear":
        options["linear_solver"] = pick("auto", "auto", "auto", "cholesky", "woodbury", "cg")
    if family != "absolute":
        options["groups"] = groups
    stored, data = pick(*STORAGES.values())(X), {"sample_weight": sample_weight, **shared}

    if family == "pursuit":
        radius = pick(0, 0, 0, 1e-3, 0.1, 0.5, 2) * y.std() * np.sqrt(y.size)
        model = BasisPursuit(max_residual=radius, **shared, **options)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "No coefficients meet")
            model.fit(stored, y, sample_weight)
        return model, PursuitReference(X, y, 1.0, groups, weights, radius=radius, **data)
    if family == "power":
        q = pick(1, 1.001, 1.05, 1.3, 1.5, 1.95)
        model, data["q"] = LqRegression(q=1, **shared, **options), q
    else:
        model = {"root": SqrtLasso, "absolute": LADLasso, "nuclear": MultiTaskSqrtLasso}[family]
        model, data["loss"] = model(**shared, **options), family
    top = alpha_max(model, stored, y, sample_weight=sample_weight)
    model.set_params(alpha=(top if top > 1e-6 else 1.0) * ratio)
    if family == "power":
        model.set_params(q=q)
    return model.fit(stored, y, sample_weight), Reference(
        X, y, model.alpha, groups, weights, **data
    )
