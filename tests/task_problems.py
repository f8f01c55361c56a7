"""Seeded trace-norm problems, and their conic reference."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from skvarpro import TraceNormMultiTask, alpha_max
from tests.oracles import STORAGES, regression, solve_conic


def low_rank_tasks(n, p, n_tasks, rank=2, seed=0, noise=0.3):
    """Return `X`, a target for every row and task, and a task for each row, of unequal shares."""
    rng = np.random.default_rng(seed)
    X = regression(n, p, seed)[0]
    Y = X @ rng.standard_normal((p, rank)) @ rng.standard_normal((rank, n_tasks))
    Y += noise * rng.standard_normal(Y.shape) + rng.standard_normal(n_tasks)
    tasks = rng.choice(n_tasks, n, p=rng.dirichlet(np.full(n_tasks, 2.0)))
    return X, Y, np.unique(tasks, return_inverse=True)[1]


@dataclass
class TraceReference:
    """Every layout is a shared design with missing targets."""

    X: np.ndarray
    Y: np.ndarray
    alpha: float
    sample_weight: np.ndarray | None = None
    fit_intercept: bool = True
    standardize: bool = False

    def objective(self, coef, intercept):
        counts = np.ones(len(self.X)) if self.sample_weight is None else self.sample_weight
        shares = counts / counts.sum()
        deviations = np.sqrt(shares @ (self.X - shares @ self.X) ** 2)
        scales = np.where(self.standardize & (deviations > 1e-12), deviations, 1)
        residual = np.nan_to_num(self.Y) - self.X @ coef.T - np.ones((len(self.X), 1)) @ intercept
        error = cp.sum_squares(cp.multiply(np.sqrt(shares)[:, None] * ~np.isnan(self.Y), residual))
        return error / 2 + (self.alpha and self.alpha * cp.normNuc(coef @ np.diag(scales)))

    def check(self, model):
        """Assert that `model` is optimal, and that its gap is both true and small."""
        shape = model.coef_.shape
        intercept = cp.Variable((1, shape[0])) if self.fit_intercept else np.zeros((1, shape[0]))
        optimum = solve_conic(self.objective(cp.Variable(shape), intercept))
        value = self.objective(model.coef_, model.intercept_[None]).value
        assert value - optimum <= model.dual_gap_ + 1e-8 * (optimum + 0.01)
        assert model.dual_gap_ <= 1e-6 * value + 1e-12
        assert model.rank_ == np.linalg.matrix_rank(model.coef_)
        assert np.allclose(model.loadings_ @ model.components_, model.coef_, atol=1e-9)


def task_problem(seed):
    """Return a fitted model and the problem that it claims to have solved."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    n, p, n_tasks = pick(2, 8, 30, 120), pick(1, 3, 7, 18), pick(1, 2, 5, 12)
    X, Y, tasks = low_rank_tasks(n, p, n_tasks, pick(1, 3), seed, pick(0, 0.3, 3))
    if p > 3 and pick(0, 0, 1):
        X[:, 1], X[:, 2], X[:, -1] = X[:, 0], 0, 3
    X *= pick(1, 1, 10 ** rng.uniform(-2, 2, p))
    shared = {"fit_intercept": pick(True, False), "standardize": pick(False, False, True)}
    sample_weight = pick(None, np.append(rng.integers(3, size=n - 1), 1))
    model = TraceNormMultiTask(solver=pick("auto", "auto", "auto", "lbfgs"), **shared)
    layout, storage = pick("shared", "missing", "separate"), pick(*STORAGES)
    if layout == "separate":
        position, y = int(rng.integers(p + 1)), Y[np.arange(n), tasks]
        stored = STORAGES[storage.replace("operator", "C")](np.insert(X, position, tasks, axis=1))
        model.set_params(task_column=position)
        Y = np.where(tasks[:, None] == np.arange(tasks.max() + 1), y[:, None], np.nan)
    else:
        Y[1:][rng.random((n - 1, n_tasks)) < 0.4 * (layout == "missing")] = np.nan
        stored, y = STORAGES[storage](X), Y
    top = alpha_max(model, stored, y, sample_weight=sample_weight)
    alpha = (top if top > 1e-6 else 1.0) * pick(1, 0.5, 0.1, 0.01, 1e-3, 1e-5, 0)
    model.set_params(alpha=alpha).fit(stored, y, sample_weight)
    return model, TraceReference(X, Y, alpha, sample_weight, **shared)
