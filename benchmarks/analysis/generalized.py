"""The generalised Lasso against cvxpy with Clarabel, at its loosest tolerance that reaches 1e-6."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from benchmarks.tables import duration, timed
from skvarpro import GeneralizedLasso, alpha_max, difference_operator, graph_operator


def grid_operator(side):
    nodes = np.arange(side**2).reshape(side, side)
    return graph_operator(
        np.vstack([np.c_[a[:-1].ravel(), a[1:].ravel()] for a in (nodes, nodes.T)])
    )


def problems(data):
    rng = np.random.default_rng(1)

    def steps(size):
        return rng.standard_normal(9)[np.sort(rng.integers(9, size=size))]

    def signal(truth, operator):
        return (
            sparse.eye_array(truth.size, format="csr"),
            truth + 0.5 * rng.standard_normal(truth.size),
            operator,
        )

    def regression(n, truth, operator):
        X = rng.standard_normal((n, truth.size))
        return X, X @ truth + rng.standard_normal(n), operator

    gasoline = np.load(data / "gasoline.npz")
    yield "Fused, gasoline 60 × 401", gasoline["X"], gasoline["y"], difference_operator(401)
    yield "Fused, 200 × 1000", *regression(200, steps(1000), difference_operator(1000))
    yield "Fused, 2000 × 300", *regression(2000, steps(300), difference_operator(300))
    yield (
        "Linear trend, 200 × 500",
        *regression(200, steps(500).cumsum() / 50, difference_operator(500, 2)),
    )
    operator = sparse.vstack([difference_operator(400), 0.3 * sparse.eye_array(400)])
    yield "Sparse and fused, 300 × 400", *regression(300, steps(400), operator)
    yield (
        "32² grid, 100 samples",
        *regression(100, np.outer(steps(32), steps(32)).ravel(), grid_operator(32)),
    )
    for size in 1000, 30_000:
        yield f"Fused signal of {size}", *signal(steps(size), difference_operator(size))
        yield (
            f"Linear trend of {size}",
            *signal(20 * steps(size).cumsum() / size, difference_operator(size, 2)),
        )
    yield (
        "Signal on a 128² grid",
        *signal(np.outer(steps(128), steps(128)).ravel(), grid_operator(128)),
    )


def against_cvxpy(X, y, operator, alpha):
    def judge(w, b):
        return np.mean((y - X @ w - b) ** 2) / 2 + alpha * abs(operator @ w).sum()

    def conic(tol):
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        objective = cp.sum_squares(y - X @ w - b) / 2 + len(y) * alpha * cp.norm1(operator @ w)
        cp.Problem(cp.Minimize(objective)).solve(
            cp.CLARABEL, tol_gap_rel=tol, tol_gap_abs=0, tol_feas=100 * tol
        )
        return judge(w.value, b.value)

    model, ours = timed(lambda: GeneralizedLasso(alpha, operator=operator).fit(X, y), 5)
    for tol in 1e-5, 1e-6, 1e-7, 1e-9:
        try:
            value, seconds = timed(lambda tol=tol: conic(tol), budget=0.3)
        except cp.SolverError:
            return np.nan, f"cvxpy fails ({duration(ours)})"
        if value <= (1 + 1e-6) * judge(model.coef_, model.intercept_):
            return seconds / ours, f"{seconds / ours:.1f}× ({duration(ours)})"
    return seconds / ours, f"> {seconds / ours:.1f}× ({duration(ours)})"


def generalized_lasso(data):
    yield "Problem", "α_max / 10", "α_max / 1000"
    ratios = []
    for name, X, y, operator in problems(data):
        top = alpha_max(GeneralizedLasso(operator=operator), X, y)
        results = [against_cvxpy(X, y, operator, top / divisor) for divisor in (10, 1000)]
        ratios.append([ratio for ratio, _ in results])
        yield name, *(text for _, text in results)
    yield "Geometric mean", *(f"{mean:.1f}×" for mean in np.exp(np.nanmean(np.log(ratios), axis=0)))
