"""Every storage of the design, against the matrix written out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skvarpro.core.designs import make_design
from skvarpro.core.least_squares import LeastSquares, Subproblem
from skvarpro.core.linalg import matmul
from tests.oracles import STORAGES, regression


def close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(("p", "density"), [(11, 0.6), (37, 0.1)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("standardize", [False, True])
def test_products(storage, p, density, weighted, center, standardize):
    X, y = regression(301, p, n_targets=2, density=density)
    weights = np.arange(301.0) % 3 if weighted else np.ones(301)
    design = make_design(
        STORAGES[storage](X), weights if weighted else None, center=center, standardize=standardize
    )
    means = np.average(X, axis=0, weights=weights)
    scales = np.sqrt(np.average((X - means) ** 2, axis=0, weights=weights)) if standardize else 1
    roots = np.sqrt(weights / weights[weights > 0].mean())[:, None]
    A = (roots * (X - center * means) / scales)[weights > 0]
    b = (roots * (y - center * np.average(y, axis=0, weights=weights)))[weights > 0]

    data = LeastSquares(design, y.T.copy(), n_passes=0)
    close(data.correlation, b.T @ A)
    first = Subproblem(data, np.array([7, 2, 5]))
    close(first.gram, A[:, [7, 2, 5]].T @ A[:, [7, 2, 5]])
    part, indices = first.changed(np.array([0, 2]), np.array([9, 0, 9])), [7, 5, 9, 0, 9]
    coef, B = np.random.default_rng(0).standard_normal((2, 5)), A[:, indices]
    close(part.gram, B.T @ B)
    close(part.columns.to_rows(), B.T)
    close(part.residual(coef), b.T - coef @ B.T)
    close(part.columns.correlate(np.ones(len(B))), B.sum(axis=0))
    close(part.columns.outer(np.arange(5.0)), B * np.arange(5) @ B.T)
    close(design.means[indices], center * means[indices])
    if storage != "operator":
        data.form_gram()
        close(data.gram, A.T @ A)
        close(data.correlation, b.T @ A)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("leading", [(), (1,), (2,), (3, 2)])
def test_matmul(dtype, order, leading):
    rng = np.random.default_rng(0)
    left, right = rng.standard_normal((*leading, 501)), rng.standard_normal((501, 703))
    right = right.astype(dtype, order=order)
    close(matmul(left, right), left @ right.astype(np.float64))
