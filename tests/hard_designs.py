"""Designs whose columns are nearly dependent, or badly scaled."""

import numpy as np


def _gaussian(rng, n, p):
    return rng.standard_normal((n, p))


def _near_copies(rng, n, p):
    A = rng.standard_normal((n, p // 2))
    return np.hstack([A, A + 1e-7 * rng.standard_normal(A.shape)])


def _copies(rng, n, p):
    return rng.standard_normal((n, p // 3))[:, rng.integers(p // 3, size=p)]


def _vandermonde(rng, n, p):
    return np.vander(rng.uniform(-1, 1, n), p)


def _bumps(rng, n, p):
    return np.exp(-(((np.linspace(0, 1, n)[:, None] - np.linspace(0, 1, p)) / 0.1) ** 2))


def _fourier(rng, n, p):
    return np.cos(np.pi * np.arange(n)[:, None] * np.linspace(0, 0.5, p))


def _scaled(rng, n, p):
    return rng.standard_normal((n, p)) * np.logspace(-6, 6, p)


def _low_rank(rng, n, p):
    return rng.standard_normal((n, 4)) @ rng.standard_normal((4, p))


HARD_DESIGNS = {
    function.__name__[1:]: function
    for function in (
        *(_gaussian, _near_copies, _copies, _vandermonde),
        *(_bumps, _fourier, _scaled, _low_rank),
    )
}


def hard_problem(name, n, p, noise, seed=0):
    """Return a design, a target and the three coefficients that made it."""
    rng = np.random.default_rng(seed)
    X = HARD_DESIGNS[name](rng, n, p)
    coef = np.zeros(X.shape[1])
    coef[rng.choice(coef.size, 3, replace=False)] = rng.standard_normal(3)
    y = X @ coef
    return X, y + noise * y.std() * rng.standard_normal(n), coef
