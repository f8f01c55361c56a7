"""Data in the forms that users hold, and the errors for what is not data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.base import clone

from skvarpro import (
    VarProElasticNet,
    VarProGroupLasso,
    VarProLasso,
    VarProLassoCV,
    VarProMultiTaskLasso,
    lasso_path,
)
from tests.oracles import STORAGES, regression


def with_wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def with_unsorted_duplicates(kind):
    def convert(X):
        X = kind(X)
        runs = zip(X.indptr[:-1], X.indptr[1:], strict=True)
        order = np.concatenate([np.tile(np.arange(*run)[::-1], 2) for run in runs])
        return kind((X.data[order] / 2, X.indices[order], 2 * X.indptr), shape=X.shape)

    return convert


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


FORMS = {
    **STORAGES,
    **{
        kind.__name__: kind
        for kind in (sparse.coo_array, sparse.dok_array, sparse.lil_matrix, sparse.bsr_array)
    },
    "int64 indices": with_wide_indices,
    "csr duplicates": with_unsorted_duplicates(sparse.csr_matrix),
    "csc duplicates": with_unsorted_duplicates(sparse.csc_array),
    "sparse integers": lambda X: sparse.csr_matrix(X.astype(np.int16)),
    "integers": lambda X: X.astype(np.int8),
    "objects": lambda X: X.astype(object),
    "big-endian": lambda X: X.astype(">f8"),
    "lists": np.ndarray.tolist,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "frame": pd.DataFrame,
    "nullable frame": lambda X: pd.DataFrame(X).convert_dtypes(),
    "sparse frame": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0.0)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(30, 200), (4000, 10)])
def test_any_form_of_x_gives_the_same_fit(form, shape):
    X, y = regression(*shape, density=0.3)
    X, weights = np.round(3 * X), np.arange(len(y)) % 3
    for model in (VarProLasso(0.05, standardize=True), VarProGroupLasso(0.1, groups=2, tol=1e-10)):
        expected = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
        model.fit(FORMS[form](X), y, weights)
        assert_allclose(model.coef_, expected.coef_, atol=1e-7)
        assert_allclose(model.predict(FORMS[form](X)), expected.predict(X), atol=1e-6)


@pytest.mark.parametrize("storage", ["C", "F", "csr"])
@pytest.mark.parametrize("shape", [(60, 400), (20_000, 20), (20_000, 6)])
def test_float32_is_solved_in_float64_and_returned_in_float32(storage, shape):
    X, y = regression(*shape)
    X[:, -2:] = np.arange(len(y))[:, None] % [1001, 19_999] == 5  # rare indicators
    X = X.astype(np.float32)
    model = VarProLassoCV(alphas=20).fit(STORAGES[storage](X), y)
    expected = VarProLassoCV(alphas=20).fit(X.astype(np.float64), y)
    assert model.coef_.dtype == model.intercept_.dtype == model.predict(X).dtype == np.float32
    assert_allclose(model.coef_, expected.coef_, rtol=1e-6, atol=1e-9)


def test_boolean_data():
    X, y = regression(40, 10)
    X, y = X > 0, y > 2
    assert_array_equal(
        VarProLasso(0.01).fit(X, y).coef_, VarProLasso(0.01).fit(1.0 * X, 1.0 * y).coef_
    )


def test_a_memory_map_is_read_by_parallel_folds(tmp_path):
    X, y = regression(60, 100)
    np.save(tmp_path / "X.npy", X)
    model = VarProLassoCV(n_jobs=2).fit(np.load(tmp_path / "X.npy", mmap_mode="r"), read_only(y))
    assert_allclose(model.coef_, VarProLassoCV().fit(X, y).coef_)


@pytest.mark.parametrize("form", ["C", "F", "csr duplicates", "csc duplicates"])
@pytest.mark.parametrize("shape", [(30, 200), (4000, 10)])
def test_inputs_are_left_as_they_were(form, shape):
    X, y = regression(*shape)
    X, weights, penalties = FORMS[form](X), np.linspace(0, 1, len(y)), np.ones(shape[1])
    arrays = [
        y,
        weights,
        penalties,
        *([X.data, X.indices, X.indptr] if sparse.issparse(X) else [X]),
    ]
    before = [array.copy() for array in arrays]
    options = {"penalty_weights": penalties, "unpenalized": [1], "standardize": True}
    VarProLassoCV(alphas=5, copy_X=False, **options).fit(X, y, weights)
    for array, original in zip(arrays, before, strict=True):
        assert_array_equal(array, original)


def test_an_operator_for_a_cumulative_sum():
    y = np.repeat([0.0, 2, -1], 20) + 0.1 * np.random.default_rng(0).standard_normal(60)
    operator = LinearOperator(
        (60, 60), matvec=np.cumsum, rmatvec=lambda r: np.cumsum(r[::-1])[::-1]
    )
    model = VarProLasso(0.02).fit(operator, y)
    assert_allclose(model.coef_, VarProLasso(0.02).fit(np.tri(60), y).coef_, atol=1e-9)


@pytest.mark.parametrize("shape", [(20, 1), (1, 5), (1, 1)])
def test_one_feature_or_one_sample_keeps_the_axes(shape):
    X, y = regression(*shape, n_targets=2)
    assert VarProLasso(0.1).fit(X, y[:, 0]).coef_.shape == shape[1:]
    assert VarProMultiTaskLasso(0.1).fit(X, y).coef_.shape == (2, shape[1])


def test_columns_can_be_named():
    X, y = regression(40, 4)
    frame = pd.DataFrame(X, columns=list("abcd"))
    expected = VarProLasso(0.3, penalty_weights=[0, np.inf, 1, 0.2]).fit(X, y).coef_
    for weights in ({"d": 0.2, 1: np.inf}, pd.Series({"d": 0.2, "c": 1, "b": np.inf, "a": 7})):
        model = VarProLasso(0.3, penalty_weights=weights, unpenalized=["a"]).fit(frame, y)
        assert_allclose(model.coef_, expected)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("bacd")])
    assert not hasattr(
        model.set_params(penalty_weights=None, unpenalized=None).fit(X, y), "feature_names_in_"
    )


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("shape", [(30, 200), (4000, 10)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_x_is_refused_even_where_it_is_multiplied_by_zero(storage, shape, value):
    X, y = regression(*shape)
    model = VarProLasso().fit(X, y)
    X[3, 7] = value
    X = STORAGES[storage](X)
    for call in (
        lambda: model.predict(X),
        lambda: VarProLasso().fit(X, y),
        lambda: VarProLasso(standardize=True).fit(X, 0 * y),
        lambda: VarProLasso().fit(X, y, np.arange(len(y)) != 3),
        lambda: VarProLassoCV().fit(X, y),
        lambda: lasso_path(X, y),
    ):
        with (
            pytest.raises(ValueError, match=r"X .*contain.* (NaN|infinity)"),
            np.errstate(invalid="ignore"),
        ):
            call()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("alpha", value) for value in (-1, np.nan, np.inf, "1", True, None)],
        *[("tol", value) for value in (-1e-3, np.nan)],
        *[("max_iter", value) for value in (0, 2.5)],
        *[("l1_ratio", value) for value in (1.5, np.nan)],
        *[
            (name, "yes")
            for name in ("fit_intercept", "positive", "warm_start", "standardize", "copy_X")
        ],
        *[
            (name, "best")
            for name in ("solver", "linear_solver", "selection", "precompute", "random_state")
        ],
        *[
            ("penalty_weights", value)
            for value in ([1, 2], [1, -1, 1], [1, np.nan, 1], "size", 2, {"a": 1}, {0: "x"})
        ],
        *[("unpenalized", value) for value in ([3], [-1], ["a"], "a", 0, [0.5])],
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name}"):
        VarProElasticNet(**{name: value}).fit(*regression(10, 3))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.ones(9)}, "X and y have inconsistent numbers of samples: 10 and 9"),
        ({"y": np.full(10, np.nan)}, "y contains NaN"),
        ({"y": np.ones((10, 2, 2))}, "dim 3"),
        ({"y": np.arange(10) * 1e200}, "X and y must have squares within the range"),
        ({"y": np.arange(10) * 1e-200}, "X and y must have squares within the range"),
        ({"X": 1e-170 * np.eye(10)}, "X and y must have squares within the range"),
        ({"X": np.ones(10)}, "Expected 2D array"),
        ({"X": np.ma.masked_equal(np.eye(10), 1)}, "X must have no missing values"),
        ({"X": aslinearoperator(1j * np.eye(10))}, "X must be real"),
        ({"X": LinearOperator((10, 10), matvec=np.cumsum)}, "X must define rmatvec"),
        ({"sample_weight": np.arange(10.0) - 1}, "sample_weight must be finite and >= 0, got -1"),
        ({"sample_weight": np.full(10, np.nan)}, "sample_weight must be finite"),
        ({"sample_weight": np.ones(3)}, r"sample_weight must have shape \(10,\), got \(3,\)"),
        ({"sample_weight": 0}, "all weights zero"),
    ],
)
def test_bad_data_is_named(change, message):
    X, y = regression(10, 3)
    with pytest.raises(ValueError, match=message):
        VarProLasso().fit(**{"X": X, "y": y} | change)


def test_the_largest_alpha_gives_an_empty_model():
    assert not VarProElasticNet(1e308).fit(*regression(10, 3)).coef_.any()


def test_a_forced_factor_beyond_the_size_limit_is_refused():
    with pytest.raises(ValueError, match=r"linear_solver='woodbury' .* 6000, got .* 7000"):
        VarProLasso(0.01, linear_solver="woodbury").fit(*regression(7000, 3))
