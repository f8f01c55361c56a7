"""A real cluster of two worker processes on loopback."""

import os
import signal

import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

from skvarpro import (
    IRestNetDeblur,
    SparseLogisticRegressionCV,
    TVRestoration,
    VarProLasso,
    VarProLassoCV,
)
from tests.oracles import regression
from tests.test_chunks import assert_same_model


@pytest.fixture(scope="module")
def cluster_client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def client(cluster_client):
    """Wait for a killed worker's successor: with one worker, joblib runs everything locally."""
    cluster_client.wait_for_workers(2)
    return cluster_client


def tasks_run(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.mark.parametrize(
    ("model", "shape", "sizes"),
    [(VarProLassoCV(), (600, 15), (100, 15)), (VarProLasso(0.1), (40, 900), (40, 150))],
)
def test_a_fit_survives_a_killed_worker(client, model, shape, sizes, tmp_path):
    def read(chunk, block_id=None):
        if sum(block_id) == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    X, y = regression(*shape)
    workers = client.run(os.getpid).values()
    ours = model.fit(da.from_array(X, sizes).map_blocks(read, meta=X[:0, :0]), y)
    assert int((tmp_path / "killed").read_text()) in workers
    assert_same_model(ours, type(model)(**model.get_params()).fit(X, y))


@pytest.mark.parametrize("kind", ["regression", "classes", "chunks"])
def test_folds_run_under_the_dask_backend(client, kind):
    X, y = regression(40, 90)
    model = VarProLassoCV(alphas=5, eps=0.1, cv=3)
    if kind == "classes":
        model, y = SparseLogisticRegressionCV(alphas=5, cv=3), y > 2
    expected, before = model.fit(X, y).mse_path_, tasks_run(client)
    with joblib.parallel_config(backend="dask"):
        model.fit(da.from_array(X, (40, 45)) if kind == "chunks" else X, y)
    assert tasks_run(client) > before
    assert_allclose(model.mse_path_, expected)


@pytest.mark.parametrize("model", [TVRestoration(0.1), IRestNetDeblur(np.ones((3, 3)))])
def test_images_run_under_the_dask_backend(client, model):
    images = np.random.default_rng(0).random((3, 24, 20))
    expected, before = model.transform(images), tasks_run(client)
    with joblib.parallel_config(backend="dask"):
        assert_allclose(model.transform(images), expected, atol=1e-5)
    assert tasks_run(client) > before
