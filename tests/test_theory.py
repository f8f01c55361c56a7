"""The theory of Poon and Peyré, on `|Ax - y|² / (2 lam) + |x|₁`."""

from itertools import combinations, islice

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skvarpro import BilevelObjective, VarProLasso, reference


def lasso(A, y, lam):
    return VarProLasso(lam / len(y), fit_intercept=False, tol=1e-14).fit(A, y).coef_


def gaussian_problem(seed, shape=(6, 9)):
    rng = np.random.default_rng(seed)
    A, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    return A, y, 0.2 * np.abs(A.T @ y).max()


def jacobian(gradient, point, h=1e-5):
    steps = h * np.eye(point.size)
    return np.array([gradient(point + step) - gradient(point - step) for step in steps]) / (2 * h)


def stationary_point(A, y, lam, support):
    """The Lasso on some columns alone is stationary for all: a zero factor has no gradient."""
    x = np.zeros(A.shape[1])
    x[support] = lasso(A[:, support], y, lam)
    return x, np.sqrt(np.abs(x))


@pytest.mark.parametrize(
    ("method", "rate"),
    [
        (reference.ista, -2 / 3),
        (lambda problem: reference.mirror_descent(problem, 1e-4, step=0.05), -1),
        (lambda problem: reference.hadamard_descent(problem, step=0.02), -1),
    ],
)
def test_rates_on_a_fine_fourier_grid(method, rate):
    angles = 2 * np.pi * np.outer(np.arange(1, 3), np.arange(500)) / 500
    A = np.vstack([np.ones(500) / 2**0.5, np.cos(angles), np.sin(angles)]) / 2.5**0.5
    problem = reference.LassoProblem(A, A[:, 250], lam=0.1)
    optimum = 1 - 0.1 / 2  # one spike of height 1 - lam, as the columns have norm 1
    counts = np.geomspace(2000, 20_000, 12).astype(int)
    points = [x for x, _ in islice(method(problem), counts[-1])]
    errors = [problem.objective(points[k - 1]) - optimum for k in counts]
    assert np.polyfit(np.log(counts), np.log(errors), 1)[0] == pytest.approx(rate, abs=0.06)


def test_hadamard_flow_is_a_mirror_flow_with_a_shrinking_entropy():
    problem, step = reference.LassoProblem(*gaussian_problem(0)), 2e-5
    u, v = np.random.default_rng(1).uniform(0.2, 1, (2, 9))
    iterates = reference.hadamard_descent(problem, u, v, step=step)
    points = np.array([u * v, *(x for x, _ in islice(iterates, 10_000))])
    gammas = np.exp(-2 * step * np.arange(len(points)))[:, None] * np.abs(u**2 - v**2) / 2
    pushes = -2 * step * np.sum([problem.gradient(x) for x in points[:-1]], axis=0)
    mirrored = np.arcsinh(points / gammas)
    assert np.abs(pushes).max() > 0.5
    assert_allclose(mirrored[-1] - mirrored[0], pushes, atol=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_stationary_points_are_minima_or_strict_saddles(seed):
    A, y, lam = gaussian_problem(seed, (4, 5))
    f, kinds = BilevelObjective(A, y, lam), set()
    least = f.value(np.sqrt(np.abs(lasso(A, y, lam))))
    for support in (list(s) for size in range(1, 6) for s in combinations(range(5), size)):
        v = stationary_point(A, y, lam, support)[1]
        assert_allclose(f.gradient(v), 0, atol=1e-9)
        is_minimum = f.value(v) < least + 1e-10
        assert is_minimum == (np.linalg.eigvalsh(jacobian(f.gradient, v))[0] > -1e-6)
        kinds.add(is_minimum)
    assert kinds == {True, False}


@pytest.mark.parametrize("support", [[0, 1, 2], list(range(9))])
@pytest.mark.parametrize("seed", range(3))
def test_spectrum_of_the_hessian_at_a_stationary_point(seed, support):
    A, y, lam = gaussian_problem(seed)
    x, v = stationary_point(A, y, lam, support)
    xi, scaled = A.T @ (y - A @ x) / lam, (A * v)[:, x != 0]
    s = np.linalg.eigvalsh(scaled.T @ scaled)
    expected = np.sort(np.concatenate([1 - xi[x == 0] ** 2, 4 * s / (s + lam)]))
    hessian = jacobian(BilevelObjective(A, y, lam).gradient, v)
    assert_allclose(np.linalg.eigvalsh(hessian), expected, atol=1e-6)


def test_the_correlations_off_the_support_do_not_bound_the_spectrum_below():
    f = BilevelObjective(np.eye(2), [1.01, 0.0], 1.0)
    assert_allclose(
        np.linalg.eigvalsh(jacobian(f.gradient, np.array([0.1, 0]))), [4 / 101, 1], 1e-6
    )


@pytest.mark.parametrize("seed", range(5))
def test_projection_gives_a_schur_complement_that_is_better_conditioned(seed):
    A, y, lam = gaussian_problem(seed)
    x, v = stationary_point(A, y, lam, list(range(9)))

    def joint_gradient(point):
        u, v = np.split(point, 2)
        slope = A.T @ (A @ (u * v) - y) / lam
        return point + np.concatenate([v * slope, u * slope])

    joint = jacobian(joint_gradient, np.concatenate([np.sign(x) * v, v]))
    projected = jacobian(BilevelObjective(A, y, lam).gradient, v)
    schur = joint[9:, 9:] - joint[9:, :9] @ np.linalg.solve(joint[:9, :9], joint[:9, 9:])
    assert_allclose(projected, schur, atol=1e-6)
    assert np.linalg.cond(projected) < np.linalg.cond(joint) / 2
