"""Every convex regression on nearly dependent or badly scaled columns, down to 1e-10 alpha_max.

No solver can be trusted there. But any point bounds the minimum from above, so a fit is wrong if a
rival's point does better, by an objective computed in extended precision.
"""

import warnings
from contextlib import suppress

import cvxpy as cp
import numpy as np
from sklearn.base import clone

import skvarpro as sv
from tests.hard_designs import HARD_DESIGNS, hard_problem

# Each of these takes arrays or cvxpy expressions, with the module that suits them.
LOSSES = {
    "squared": lambda m, r, y: m.sum(m.square(r)) / (2 * len(y)),
    "root": lambda m, r, y: norm(m, r) / len(y) ** 0.5,
    "absolute": lambda m, r, y: m.sum(m.abs(r)) / len(y),
    "logistic": lambda m, r, y: m.sum(softplus(m, m.multiply(2 * y - 1, r - y))) / len(y),
}
PENALTIES = {
    "l1": lambda m, w: m.sum(m.abs(w)),
    "net": lambda m, w: m.sum(m.abs(w) / 2 + m.square(w) / 4),
    "triples": lambda m, w: m.sum(norm(m, m.vstack([w[k::3, 0] for k in range(3)]), axis=0)),
    "rows": lambda m, w: m.sum(norm(m, w, axis=1)),
    "steps": lambda m, w: m.sum(m.abs(w[1:] - w[:-1])),
    "trace": lambda m, w: cp.normNuc(w) if m is cp else np.linalg.norm(w.astype(float), "nuc"),
}
MODELS = [
    (sv.VarProLasso(), "squared", "l1"),
    (sv.VarProElasticNet(), "squared", "net"),
    (sv.VarProGroupLasso(groups=3), "squared", "triples"),
    (sv.VarProMultiTaskLasso(), "squared", "rows"),
    (sv.GeneralizedLasso(), "squared", "steps"),
    (sv.TraceNormMultiTask(), "squared", "trace"),
    (sv.SqrtLasso(1.0), "root", "l1"),
    (sv.LADLasso(), "absolute", "l1"),
    (sv.SparseLogisticRegression(), "logistic", "l1"),
    (sv.SparseLogisticRegression(groups=3), "logistic", "triples"),
]


def norm(module, values, axis=None):
    if module is cp:
        return cp.norm(values, "fro" if axis is None else 2, axis=axis)
    return np.sqrt(np.square(values).sum(axis=axis))


def softplus(module, values):
    return cp.logistic(values) if module is cp else np.logaddexp(0, values)


def check_extreme_problem(seed):
    """Assert that no rival beats the fit by more than its gap, and that this is small."""
    rng = np.random.default_rng(seed)
    model, loss, penalty = MODELS[seed % len(MODELS)]
    n, p = [(5, 18), (20, 36), (60, 12)][rng.integers(3)]
    X, y, _ = hard_problem(rng.choice(list(HARD_DESIGNS)), n, p, rng.choice([0, 0.1]), seed)
    Y = np.column_stack([y, X[:, 0] - y] if penalty in ("rows", "trace") else [y])
    if loss == "logistic":
        Y = 1.0 * (np.median(Y) < Y)
        Y[:2, 0] = 0, 1
    y, has_intercept = Y if Y.shape[1] > 1 else Y[:, 0], bool(rng.integers(2))
    model = clone(model).set_params(fit_intercept=has_intercept)
    alpha = sv.alpha_max(model, X, y) * 10.0 ** -rng.choice([0, 1, 3, 5, 7, 10])

    def objective(module, w, b):
        residual = Y - X @ w - has_intercept * b
        return LOSSES[loss](module, residual, Y) + alpha * PENALTIES[penalty](module, w)

    def fit(alpha):
        model.set_params(alpha=alpha).fit(X, y)
        return np.atleast_2d(model.coef_).T, np.reshape(model.intercept_, (1, -1))

    w, b = cp.Variable((p, Y.shape[1])), cp.Variable((1, Y.shape[1]))
    with warnings.catch_warnings(action="ignore"):
        rivals = [fit(alpha / 3), fit(3 * alpha)]
        with suppress(cp.SolverError):
            cp.Problem(cp.Minimize(objective(cp, w, b))).solve(cp.CLARABEL)
            rivals += [] if w.value is None else [(w.value, b.value)]
    ours = fit(alpha)
    value, *others = (objective(np, *map(np.longdouble, point)) for point in [ours, *rivals])
    # What rounding the coefficients to float64 can do to the residual, and so to the objective.
    error = 1e-14 * (np.abs(Y) + np.abs(X) @ np.abs(ours[0])).max()
    rounding = error * (error + 2 * value**0.5) if loss == "squared" else error
    assert value - min(others) <= min(2e-6 * value, model.dual_gap_ + 1e-9 * value) + rounding
