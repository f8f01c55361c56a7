"""Memory, threads, imports and interruption."""

import os
import signal
import subprocess
import sys
import textwrap
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from threadpoolctl import threadpool_info

from skvarpro import VarProLasso, VarProLassoCV, alpha_max, lasso_path
from skvarpro.linear_model.threads import share_blas_threads
from tests.oracles import regression


def peak_bytes(function):
    function()  # compiles
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def python(code, **options):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "shape", [(300, 5000), (1500, 1500), (8000, 400), (30_000, 100), (100_000, 25)]
)
def test_a_dense_fit_takes_under_half_the_memory_of_x(order, shape):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.standard_normal(shape), order=order)
    y = X[:, :12].sum(axis=1) + rng.standard_normal(shape[0])
    model = VarProLasso(alpha_max(VarProLasso(), X, y) / 10, standardize=True)
    assert peak_bytes(lambda: model.fit(X, y, np.arange(len(y)) % 5)) < X.nbytes / 2


def test_a_path_over_a_million_sparse_columns_allocates_little_beyond_its_result():
    rng = np.random.default_rng(0)
    places = rng.integers(20_000, size=10**6), rng.integers(10**6, size=10**6)
    X = sparse.csr_array((rng.standard_normal(10**6), places), shape=(20_000, 10**6))
    y = X[:, :200] @ np.ones(200)
    result_bytes = 8 * 10**6 * 100
    assert peak_bytes(lambda: lasso_path(X, y, eps=0.1)) < 1.2 * result_bytes


def test_concurrent_fits_are_right_and_leave_the_blas_threads_alone():
    problems, before = [regression(60, 200, seed) for seed in range(6)], blas_threads()
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(lambda data: VarProLassoCV(n_jobs=2).fit(*data), problems))
    assert blas_threads() == before
    for model, data in zip(models, problems, strict=True):
        assert_allclose(model.coef_, VarProLassoCV().fit(*data).coef_, atol=1e-10)
    with share_blas_threads(os.cpu_count() + 1):
        assert set(blas_threads()) == {1}


def test_it_fits_with_no_writable_cache_and_imports_no_extra():
    code = """
        import sys
        import numba.core.caching
        def refuse(locator):
            raise PermissionError
        numba.core.caching._CacheLocator.ensure_cache_path = refuse
        from skvarpro import VarProLasso
        from skvarpro._kernels.dense import gather
        coef = VarProLasso(1.0).fit([[0], [2]], [0, 6]).coef_[0]
        print(round(coef, 9), gather.stats.cache_path, {"matplotlib", "torch"} & set(sys.modules))
    """
    assert python(code).communicate()[0] == "2.0 None set()\n"


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_interrupts_a_long_fit():
    code = """
        import signal
        import numpy as np
        from skvarpro import lasso_path
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rng = np.random.default_rng(0)
        X, y = rng.standard_normal((3000, 9000)), rng.standard_normal(3000)
        lasso_path(X[:200], y[:200], alphas=5, linear_solver="cholesky")
        try:
            print("started", flush=True)
            lasso_path(X, y, alphas=5000, eps=1e-4, linear_solver="cholesky")
        except KeyboardInterrupt:
            print("interrupted")
    """
    with python(code) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20)[0] == "interrupted\n"
        finally:
            process.kill()
