"""Independent judges: a conic solver, and objectives and bounds in plain NumPy."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

STORAGES = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "operator": aslinearoperator,
}


def regression(n, p, seed=0, n_targets=None, noise=0.3, density=0.6):
    """Correlated, unevenly scaled columns with zeros, and a target with an offset."""
    rng = np.random.default_rng(seed)
    X = (rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1)) + 0.3) * rng.uniform(
        0.5, 2, p
    )
    X *= rng.random((n, p)) < density
    shape = () if n_targets is None else (n_targets,)
    signal = X[:, :5] @ rng.standard_normal((min(p, 5), *shape))
    return X, signal + noise * rng.standard_normal(signal.shape) + 2


def solve_conic(objective, constraints=()):
    """Return the least value of a cvxpy expression."""
    problem = cp.Problem(cp.Minimize(objective), list(constraints))
    try:
        problem.solve(solver="CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-10, tol_feas=1e-10)
    except cp.SolverError:  # so tight a tolerance is sometimes beyond it
        problem.solve(solver="CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-8)
    return problem.value


@dataclass
class Reference:
    """A problem written out in full. `groups` are lists of columns, and may overlap."""

    X: np.ndarray
    y: np.ndarray
    alpha: float
    groups: list | None = None
    weights: np.ndarray | None = None
    l1_share: float = 0.0
    ridge_share: float = 0.0
    sample_weight: np.ndarray | None = None
    fit_intercept: bool = True
    standardize: bool = False
    positive: bool = False
    loss: str = "squared"
    q: float = 1.0

    def __post_init__(self):
        n, p = self.X.shape
        self.Y = self.y.reshape(n, -1)
        self.groups = [[j] for j in range(p)] if self.groups is None else self.groups
        self.weights = np.ones(len(self.groups)) if self.weights is None else self.weights
        counts = np.ones(n) if self.sample_weight is None else self.sample_weight
        self.shares = counts / counts.sum()
        deviations = np.sqrt(self.shares @ (self.X - self.shares @ self.X) ** 2)
        self.scales = (
            np.where(deviations > 1e-12, deviations, 1) if self.standardize else np.ones(p)
        )

    def _loss(self, residual):
        if self.loss == "absolute":
            return cp.sum(self.shares @ cp.abs(residual))
        residual = cp.multiply(np.sqrt(self.shares)[:, None], residual)
        if self.loss == "squared":
            return cp.sum_squares(residual) / 2
        return cp.norm(residual, {"root": "fro", "nuclear": "nuc"}[self.loss])

    def _misfit(self, prediction):
        return self._loss(self.Y - prediction)

    def _objective(self, coef, intercept, parts):
        total = self._misfit(self.X @ coef + np.ones((len(self.Y), 1)) @ intercept)
        for group, weight, part in zip(self.groups, self.weights, parts, strict=True):
            if 0 < weight < np.inf:
                part = cp.multiply(self.scales[group, None], part)
                norm = (1 - self.l1_share) * cp.norm(part, "fro") + self.l1_share * cp.sum(
                    cp.abs(part)
                )
                norm = norm if self.q == 1 else cp.power(norm, self.q, approx=False)
                ridge = self.ridge_share * cp.sum_squares(part) / 2 if self.ridge_share else 0
                total += self.alpha * weight * ((1 - self.ridge_share) * norm + ridge)
        return total

    def _variables(self):
        p, n_targets = self.X.shape[1], self.Y.shape[1]
        parts = [
            cp.Variable((len(group), n_targets), nonneg=self.positive)
            if weight < np.inf
            else np.zeros((len(group), n_targets))
            for group, weight in zip(self.groups, self.weights, strict=True)
        ]
        coef = np.eye(p)[:, np.concatenate(self.groups)] @ cp.vstack(parts)
        intercept = cp.Variable((1, n_targets)) if self.fit_intercept else np.zeros((1, n_targets))
        return coef, intercept, parts

    def solve(self):
        """Return the least objective and its coefficients, from the conic solver."""
        coef, intercept, parts = self._variables()
        value = solve_conic(self._objective(coef, intercept, parts))
        return value, coef.value.T.reshape(*self.y.shape[1:], self.X.shape[1])

    def value(self, model):
        """Return the objective of a fitted model. The groups must not overlap."""
        coef = np.atleast_2d(model.coef_).T
        assert not self.positive or coef.min() >= 0
        assert not any(
            coef[g].any() for g, c in zip(self.groups, self.weights, strict=True) if c == np.inf
        )
        intercept = np.broadcast_to(model.intercept_, (1, coef.shape[1]))
        return float(self._objective(coef, intercept, [coef[group] for group in self.groups]).value)

    def check(self, model, slack=1e-8):
        """Assert that `model` is optimal, and that its gap is both true and small."""
        optimum, value = self.solve()[0], self.value(model)
        assert value - optimum <= model.dual_gap_ + slack * (optimum + 0.01)
        assert model.dual_gap_ <= 1e-6 * value + 1e-12


@dataclass
class PursuitReference(Reference):
    """Basis pursuit. If `radius` is too small, the fit must be that of least squares."""

    radius: float = 0.0

    def _loss(self, residual):
        return cp.Constant(0.0)

    def _residual(self, coef, intercept):
        counts = np.ones(len(self.Y)) if self.sample_weight is None else self.sample_weight
        residual = self.Y - self.X @ coef - np.ones((len(self.Y), 1)) @ intercept
        return cp.multiply(np.sqrt(counts)[:, None], residual)

    def least_residual(self):
        """Return the shortest weighted residual."""
        coef, intercept, _ = self._variables()
        residual = self._residual(coef, intercept)
        solve_conic(cp.sum_squares(residual))
        return residual.value

    def solve(self):
        least, (coef, intercept, parts) = self.least_residual(), self._variables()
        residual, size = self._residual(coef, intercept), np.linalg.norm(least)
        if size < self.radius:
            constraint = cp.norm(residual, "fro") <= self.radius
        else:
            constraint = residual == (least if size > 1e-4 else 0)
        return solve_conic(self._objective(coef, intercept, parts), [constraint]), None

    def check(self, model):
        coef = np.atleast_2d(model.coef_).T
        residual = self._residual(coef, np.broadcast_to(model.intercept_, (1, coef.shape[1])))
        bound = max(self.radius, np.linalg.norm(self.least_residual()))
        assert np.linalg.norm(residual.value) <= bound + 1e-8 * np.linalg.norm(self.Y)
        super().check(model, slack=1e-6)


class LogisticReference(Reference):
    """`y` holds a column of indicators for each class, or one for the second of two."""

    def _misfit(self, scores):
        if self.Y.shape[1] == 1:
            return cp.sum(self.shares @ cp.logistic(cp.multiply(1 - 2 * self.Y, scores)))
        own = cp.sum(cp.multiply(self.Y, scores), axis=1)
        return self.shares @ (cp.log_sum_exp(scores, axis=1) - own)


def lasso_objective(X, y, coef, alpha, intercept=0.0):
    """The Lasso's objective, in extended precision."""
    residual = y.astype(np.longdouble) - X.astype(np.longdouble) @ coef - intercept
    return float(residual @ residual / (2 * len(y)) + alpha * np.abs(coef).sum())
