"""Dask arrays and memory maps give the results of data in memory, at the stated cost."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

import skvarpro
from skvarpro import (
    VarProElasticNet,
    VarProGroupLasso,
    VarProLasso,
    VarProLassoCV,
    VarProMultiTaskLasso,
    VarProMultiTaskLassoCV,
    lasso_path,
    regularization_path,
)
from skvarpro.core.designs import chunked, chunks
from tests.oracles import regression

SHAPES = {
    "tall": ((300, 12), (70, 12)),
    "grid": ((300, 12), (70, 5)),
    "wide": ((30, 400), (16, 150)),
}
MODELS = [
    VarProLasso(0.02),
    VarProLasso(0.02, standardize=True, unpenalized=[3]),
    VarProElasticNet(0.05, fit_intercept=False, standardize=True, positive=True),
    VarProGroupLasso(0.1, groups=4),
    VarProMultiTaskLasso(0.1),
    VarProLassoCV(alphas=6, eps=0.02, standardize=True),
    VarProMultiTaskLassoCV(alphas=4, eps=0.1, cv=ShuffleSplit(2, random_state=0)),
    VarProLassoCV(alphas=4, eps=0.1, cv=TimeSeriesSplit(2)),
]


def assert_same_model(ours, expected):
    for name in "coef_", "intercept_", "mse_path_":
        assert_allclose(getattr(ours, name, 0), getattr(expected, name, 0), rtol=1e-6, atol=1e-7)


def counting(X, sizes):
    """Return a Dask array, and a function that gives how many passes were made over it."""
    reads = []

    def read(chunk):
        reads.append(chunk.size)
        return chunk

    array = da.from_array(X, sizes).map_blocks(read, meta=X[:0, :0])
    return array, lambda: sum(reads) / X.size


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("model", MODELS)
def test_a_dask_array_gives_the_result_in_memory(model, shape, weighted):
    (n, p), sizes = SHAPES[shape]
    X, y = regression(n, p, n_targets=3 if "MultiTask" in repr(model) else None)
    weights = np.arange(n) % 3 * (np.arange(n) // 70 != 1) if weighted else None
    model = clone(model).set_params(tol=1e-12)
    if weighted and isinstance(getattr(model, "cv", None), type(None)) and "CV" in repr(model):
        model.set_params(cv=KFold(shuffle=True, random_state=0))
    ours = clone(model).fit(array := da.from_array(X, sizes), da.from_array(y, 50), weights)
    assert_same_model(ours, model.fit(X, y, weights))
    assert_allclose(ours.predict(array), model.predict(X), atol=1e-6)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_a_large_memory_map_of_bytes_is_never_converted_whole(shape, order, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_MAPPED_ENTRIES", 1000)
    monkeypatch.setattr(chunks, "CHUNK_ENTRIES", 900)
    monkeypatch.setattr("skvarpro.linear_model.inputs.check_array", None)
    X, y = regression(*SHAPES[shape][0])
    np.save(tmp_path / "X.npy", X.round().astype(np.int8, order=order))
    mapped, model = np.load(tmp_path / "X.npy", mmap_mode="r"), VarProLassoCV(alphas=5, eps=0.05)
    assert_same_model(clone(model).fit(mapped, y), model.fit(X.round(), y))
    assert_allclose(model.predict(mapped), model.predict(X.round()))


def test_tall_data_costs_one_pass():
    X, y = regression(400, 10)
    X[:, 0] += 1e9  # a timestamp
    X[:, 1] = np.arange(400) < 5  # empty in one training set
    for fit in (
        lambda X: VarProLasso(0.01).fit(X, y).coef_,
        lambda X: VarProLassoCV(standardize=True).fit(X, y).mse_path_,
        lambda X: regularization_path(VarProGroupLasso(groups=2, tol=1e-10), X, y).coefs,
    ):
        array, passes = counting(X, (90, 10))
        assert_allclose(fit(array), fit(X), rtol=1e-5, atol=1e-7)
        assert passes() == 1


def test_a_target_that_is_made_from_the_chunks_rides_on_the_same_pass():
    X, y = regression(400, 10)
    X = np.column_stack([X, y + 1e8])
    for model in VarProLasso(0.01), VarProLassoCV():
        table, passes = counting(X, (90, 11))
        ours = clone(model).fit(table[:, :-1], table[:, -1])
        assert passes() == 1
        assert_same_model(ours, model.fit(X[:, :-1], X[:, -1]))
    with pytest.raises(ValueError, match="Input y contains NaN"):
        model.fit(table[:, :-1], table[:, -1] * np.nan)


def test_wide_data_costs_a_pass_a_round_and_the_chunks_of_its_working_set():
    X, y = regression(40, 3000)
    array, passes = counting(X, (40, 10))
    model = VarProLasso(0.3).fit(array, y)
    assert model.n_iter_ + 1 <= passes() <= model.n_iter_ + 2
    assert_allclose(
        lasso_path(array, y, alphas=4, eps=0.1)[1],
        lasso_path(X, y, alphas=4, eps=0.1)[1],
        atol=1e-9,
    )


def test_long_columns_are_not_held_even_for_an_exact_fit(monkeypatch):
    monkeypatch.setattr(chunked, "MAX_HELD_TALL", 0)
    monkeypatch.setattr(chunked, "MAX_HELD", 0)
    monkeypatch.setattr("skvarpro.core.designs.base.MAX_FACTOR_SIZE", 0)
    X, y = regression(300, 8, noise=0)
    for model in VarProLasso(1e-9), VarProLasso(0), VarProLassoCV(alphas=[1e-2, 1e-8], cv=2):
        assert_same_model(clone(model).fit(da.from_array(X, (100, 8)), y), model.fit(X, y))
    with pytest.raises(ValueError, match="at most 0 of its columns can be held"):
        VarProLasso(0.01).fit(da.from_array(X.T), y[:8])


@pytest.mark.parametrize(
    "call",
    [
        *(
            getattr(skvarpro, name)().fit
            for name in (
                *("SqrtLasso", "SqrtLassoCV", "BasisPursuit", "LADLasso", "LqRegression"),
                *("MultiTaskSqrtLasso", "GeneralizedLasso", "TraceNormMultiTask"),
                *("SparseLogisticRegression", "SparseLogisticRegressionCV"),
            )
        ),
        skvarpro.TraceNormMultiTask(task_column=0).fit,
        skvarpro.real_embedding,
        lambda X, y: skvarpro.BilevelObjective(X, y, 1.0),
        lambda X, y: skvarpro.TVRestoration().transform(X),
        lambda X, y: skvarpro.IRestNetDeblur(np.ones((3, 3))).predict(X),
        lambda X, y: skvarpro.transport.wasserstein1(X, X),
    ],
)
def test_whatever_cannot_read_chunks_says_so_and_loads_nothing(call):
    array, passes = counting(np.ones((20, 8)), (10, 8))
    with pytest.raises(ValueError, match="must be in memory"):
        call(array, np.arange(20) % 2)
    assert passes() == 0


@pytest.mark.parametrize("shape", SHAPES)
def test_bad_chunks_are_named(shape):
    X, y = regression(*SHAPES[shape][0])
    X[20, 7] = np.nan
    array = da.from_array(X, SHAPES[shape][1])
    for model in VarProLasso(), VarProLassoCV():
        with pytest.raises(ValueError, match="Input X contains NaN"):
            model.fit(array, y)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        VarProLasso().fit(array[array[:, 0] > 0], y)
    with pytest.raises(ValueError, match="real numbers"):
        VarProLasso().fit(array * 1j, y)
