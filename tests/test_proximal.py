"""Barrier proxes, the methods built on them, activations and the stability certificates."""

from decimal import Decimal, getcontext
from functools import reduce
from itertools import combinations, pairwise

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage, optimize
from sklearn.exceptions import ConvergenceWarning

from skvarpro.proximal import (
    Ball,
    Box,
    HalfSpace,
    Hyperslab,
    QuadraticNetwork,
    SmoothedTV,
    activations,
    interior_point,
    network_stability,
    projected_gradient,
    var_deblur,
)

NORMAL, CENTER = np.array([1.0, -2.0, 0.5, 3.0]), np.array([0.3, 0.0, -1.0, 2.0])
# Each set, with its constraints c(z) >= 0 for the conic solver.
SETS = {
    "box": (Box(-1, [0, 1, 2, 3]), lambda z: [z + 1, np.arange(4) - z]),
    "half-space": (HalfSpace(NORMAL, 0.7), lambda z: [0.7 - NORMAL @ z]),
    "hyperslab": (Hyperslab(NORMAL, -1, 2), lambda z: [NORMAL @ z + 1, 2 - NORMAL @ z]),
    "ball": (Ball(CENTER, 1.5), lambda z: [1.5**2 - cp.sum_squares(z - CENTER)]),
}
each_set = pytest.mark.parametrize(("constraint", "slacks"), SETS.values(), ids=SETS)


def differences(function, x, step=1e-6):
    basis = np.eye(x.size).reshape(-1, *x.shape)
    return np.array([(function(x + step * e) - function(x - step * e)) / (2 * step) for e in basis])


@each_set
@pytest.mark.parametrize("alpha", [0.01, 3.0])
def test_prox_projection_and_barrier_match_a_conic_solver(constraint, slacks, alpha):
    points, z = 2 * np.random.default_rng(0).standard_normal((3, 4)), cp.Variable(4)
    barrier = -sum(cp.sum(cp.log(cp.hstack([slack]))) for slack in slacks(z))
    for x, prox in zip(points, constraint.prox(points, alpha), strict=True):
        cp.Problem(cp.Minimize(alpha * barrier + cp.sum_squares(z - x) / 2)).solve(cp.CLARABEL)
        assert_allclose(prox, z.value, atol=3e-4)
        assert constraint.barrier(z.value) == pytest.approx(barrier.value)
        inside = [slack >= 0 for slack in slacks(z)]
        cp.Problem(cp.Minimize(cp.sum_squares(z - x)), inside).solve(cp.CLARABEL)
        assert_allclose(constraint.project(x), z.value, atol=3e-4)
    assert constraint.barrier(100 * NORMAL) == np.inf


@each_set
@pytest.mark.parametrize("alpha", [0.003, 0.5, 100.0])
def test_derivatives_match_finite_differences(constraint, slacks, alpha):
    for x in [CENTER, *(2 * np.random.default_rng(1).standard_normal((5, 4)))]:
        prox = constraint.linearize(x, alpha)
        in_x = differences(lambda x: constraint.prox(x, alpha), x)
        in_alpha = differences(
            lambda a, x=x: constraint.prox(x, a), np.array([alpha]), 1e-5 * alpha
        )
        assert_allclose(prox.jacobian(np.eye(4)), in_x, atol=1e-7)
        assert_allclose(prox.alpha_derivative(), in_alpha[0], rtol=1e-6, atol=1e-7)


def exact_box_prox(x, alpha, upper):
    """Bisect in 60 digits; return the prox on [0, upper] and its two derivatives."""
    getcontext().prec = 60
    x, alpha, upper, low = Decimal(float(x)), Decimal(alpha), Decimal(upper), Decimal(0)
    high = min(upper, abs(x) + 100)
    for _ in range(140):
        z = (low + high) / 2
        low, high = (low, z) if z - x - alpha / z + alpha / (upper - z) > 0 else (z, high)
    slope = 1 / (1 + alpha / z**2 + alpha / (upper - z) ** 2)
    return float(z), float(slope), float(slope * (1 / z - 1 / (upper - z)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("alpha", [1e-12, 1e-8, 1e-4, 0.03, 0.3, 1.0, 1e3])
def test_scalar_proxes_keep_their_relative_accuracy_next_to_a_bound(dtype, alpha):
    x = np.array([-3e3, -5, -0.2, -1e-4, -1e-7, 0, 1e-9, 1e-4, 0.1, 0.3, 0.999, 1, 1.2, 40], dtype)
    rtol = 40 * np.finfo(dtype).eps
    prox = Box(0, 1).linearize(x, alpha)
    value, slope, in_alpha = np.transpose([exact_box_prox(v, alpha, 1) for v in x])
    assert prox.value.dtype == dtype
    assert_allclose(prox.value, value, rtol=rtol)
    assert_allclose(prox.jacobian(1), slope, rtol=rtol)
    assert_allclose(prox.alpha_derivative(), in_alpha, rtol=rtol, atol=rtol * 0.01)

    value, _, in_alpha = np.transpose([exact_box_prox(v, alpha, "1e40") for v in x])
    prox = HalfSpace(np.array([-1], dtype), 0).linearize(x[:, None], alpha)
    assert (abs(prox.value[:, 0] - value) <= rtol * (abs(x) + value)).all()
    assert_allclose(prox.alpha_derivative()[:, 0], in_alpha, rtol=rtol)

    value = [exact_box_prox(float(v) + 1, alpha, 2)[0] - 1 for v in x]
    assert_allclose(Ball().prox(x[:, None], alpha)[:, 0], value, atol=rtol)


@each_set
@pytest.mark.parametrize(
    ("method", "options"),
    [
        (interior_point, {}),
        (interior_point, {"exact": True}),
        (interior_point, {"step": 0.02, "mu": lambda k: (k + 1.0) ** -4}),
        (projected_gradient, {}),
        (projected_gradient, {"step": 0.02, "accelerated": False}),
    ],
)
def test_the_methods_minimise_a_smooth_loss_with_a_regulariser(constraint, slacks, method, options):
    rng, z = np.random.default_rng(2), cp.Variable(4)
    H = rng.standard_normal((12, 4))
    y = H @ NORMAL + rng.standard_normal(12)
    objective = cp.sum(cp.huber(H @ z - y)) / 2 + 0.3 * cp.sum(cp.logistic(z))
    cp.Problem(cp.Minimize(objective), [slack >= 0 for slack in slacks(z)]).solve(cp.CLARABEL)

    def gradient(x):
        return H.T @ (H @ x - y).clip(-1, 1) + 0.3 / (1 + np.exp(-x))

    result = method(gradient, np.zeros(4), constraint, **options)
    assert_allclose(result.x, z.value, atol=3e-4)
    assert result.residual <= 1e-6


def test_an_exact_step_is_the_prox_of_the_whole_objective():
    def value(x):
        return 0.7 * ((x**4).sum() / 4 - x @ NORMAL + 0.1 * Box(-1, 1).barrier(x)) + x @ x / 2

    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        result = interior_point(
            lambda x: x**3 - NORMAL, np.zeros(4), Box(-1, 1),
            step=0.7, mu=lambda k: 0.1, exact=True, max_iter=1,
        )  # fmt: skip
    expected = optimize.minimize(value, np.zeros(4), bounds=[(-0.999, 0.999)] * 4).x
    assert_allclose(result.x, expected, atol=2e-3)


def test_smoothed_tv_has_the_true_gradient():
    x = np.random.default_rng(3).uniform(size=(2, 4, 5))
    across, down = (np.diff(x, axis=axis, append=x.take([-1], axis)) for axis in (2, 1))
    assert SmoothedTV(x, 0.1).value() == pytest.approx(
        np.sqrt((across**2 + down**2) / 0.01 + 1).sum()
    )
    expected = differences(lambda x: SmoothedTV(x, 0.1).value(), x)
    assert_allclose(SmoothedTV(x, 0.1).gradient().ravel(), expected, atol=1e-6)


def test_var_matches_a_quasi_newton_solver():
    rng = np.random.default_rng(4)
    y, kernel = rng.uniform(-0.3, 1.3, (6, 7)), rng.uniform(size=(3, 3))

    def objective(x):
        misfit = ndimage.convolve(x.reshape(y.shape), kernel / kernel.sum(), mode="wrap") - y
        return (misfit**2).sum() / 2 + 1e-3 * SmoothedTV(x.reshape(y.shape), 0.05).value()

    best = optimize.minimize(objective, np.full(42, 0.5), bounds=[(0, 1)] * 42, tol=1e-13)
    assert_allclose(var_deblur(y, kernel, 1e-3, 0.05, tol=1e-8).ravel(), best.x, atol=1e-4)


@pytest.mark.parametrize(
    "activation",
    [getattr(activations, name) for name in ("relu", "sigmoid", "elliot", "softmax", "squash")]
    + [activations.prelu(0.2)],
)
def test_each_activation_minimises_its_potential(activation):
    rng = np.random.default_rng(5)
    for x in 1.5 * rng.standard_normal((10, 3)):
        moves = rng.standard_normal((600, 3)) * np.geomspace(1e-4, 2, 600)[:, None]
        moves[::2] -= moves[::2].mean(axis=1, keepdims=True)  # these stay on the simplex
        z = activation.apply(x) + np.vstack([np.zeros(3), moves])
        values = activation.potential(z) + ((z - x) ** 2).sum(axis=1) / 2
        assert values.argmin() == 0
        assert np.isfinite(values).sum() > 30


def test_the_lipschitz_bound_sums_over_all_cuts_of_the_chain():
    rng = np.random.default_rng(6)
    matrices = [rng.standard_normal(shape) for shape in [(4, 3), (2, 4), (5, 2), (3, 5)]]

    def norm(start, stop):
        return np.linalg.norm(reduce(np.matmul, matrices[start:stop][::-1]), 2)

    all_cuts = [cuts for count in range(4) for cuts in combinations([1, 2, 3], count)]
    theta = sum(np.prod([norm(*block) for block in pairwise([0, *cuts, 4])]) for cuts in all_cuts)
    assert network_stability(matrices) == (pytest.approx(theta / 8), None)


def is_averaged(change, step, alpha):
    return (change**2).sum() + (1 / alpha - 1) * ((step - change) ** 2).sum() <= (step**2).sum() * (
        1 + 1e-9
    )


def test_certified_networks_are_averaged():
    rng, alphas = np.random.default_rng(7), []
    for _ in range(150):
        matrices = rng.uniform(-1, 1) * np.eye(2) + 0.3 * rng.standard_normal(
            (rng.integers(1, 4), 2, 2)
        )
        lipschitz, alpha = network_stability(matrices)
        for step in rng.standard_normal((30, 2)):
            change = step
            for matrix, line in zip(matrices, rng.standard_normal((3, 2)), strict=False):
                change = matrix @ change
                change = change - rng.integers(2) * line * (line @ change) / (line @ line)
            assert np.linalg.norm(change) <= lipschitz * np.linalg.norm(step) * (1 + 1e-12)
            assert alpha is None or is_averaged(change, step, alpha)
        alphas.append(alpha or np.inf)
    assert np.histogram(alphas, [0.5, 0.7, 1, np.inf])[0].min() >= 10
    assert network_stability([-0.6 * np.eye(2)]).alpha == pytest.approx(0.8)


@pytest.mark.parametrize("depth", [1, 3, 40])
def test_the_quadratic_network_is_certified_and_keeps_its_promise(depth):
    rng = np.random.default_rng(8)
    kernel, gammas = rng.uniform(size=(2, 3)), rng.uniform(1.0, 1.9, depth)
    network = QuadraticNetwork(kernel, (4, 5), gammas, 0.01, 1e-3)
    lipschitz, alpha = network.stability()
    y, first, second = rng.uniform(size=(3, 4, 5))
    change = network(first, y) - network(second, y)
    assert np.linalg.norm(change) <= lipschitz * np.linalg.norm(first - second)
    assert is_averaged(change, first - second, alpha)

    basis = np.eye(20).reshape(20, 4, 5)
    H = ndimage.convolve(basis, kernel[None] / kernel.sum(), mode="wrap").reshape(20, 20).T
    D = np.vstack([(np.roll(basis, 1, axis) - basis).reshape(20, 20).T for axis in (1, 2)])
    matrices = [np.eye(20) - gamma * (H.T @ H + 0.01 * D.T @ D) for gamma in gammas]
    dense = network_stability(matrices)
    assert dense.lipschitz == pytest.approx(lipschitz)
    assert dense.alpha <= alpha + 1e-9
    x = first.ravel()
    for matrix, gamma in zip(matrices, gammas, strict=True):
        x = Box(0, 1).prox(matrix @ x + gamma * H.T @ y.ravel(), gamma * 1e-3)
    assert_allclose(network(first, y).ravel(), x)
    assert QuadraticNetwork(kernel, (4, 5), 2 * gammas, 0.01, 1e-3).stability().alpha is None


def test_without_regularisation_a_blur_with_a_null_space_gives_the_closed_form():
    network = QuadraticNetwork(np.ones((2, 2)), (4, 4), [1.5, 0.5, 0.5], 0, 1e-3)
    least = (1 - 1.5) * 0.5**2
    assert network.stability() == (1, pytest.approx(1 - (1 + least) / 2**4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Box(1, 0), "lower must be below upper"),
        (lambda: Box(0, np.inf), "both finite"),
        (lambda: Box().prox([0.5], 0), "alpha must be a finite number > 0, got 0"),
        (lambda: HalfSpace([0, 0], 1), "normal must be a finite, non-zero"),
        (lambda: Ball(0, -1), "radius must be"),
        (lambda: activations.prelu(2), "slope must be"),
        (lambda: network_stability([np.eye(2), np.eye(3)]), "applied in turn"),
        (lambda: interior_point(lambda x: x[:1], [0.5, 0.5], Box()), r"must have shape \(2,\)"),
        (lambda: QuadraticNetwork([[1]], (3, 3), -1, 0, 1), "gammas and mus must be > 0"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
