"""Cross-validation on generated chunks, against Dask's own `XᵀX`: `python -m benchmarks.scale`."""

import argparse
import resource

import dask
import dask.array as da
import numpy as np

from benchmarks.tables import clocked
from skvarpro import VarProLassoCV


def problem(n_samples, n_features=200):
    """Return `X`, which each pass generates anew, `y`, which is computed from it, and the truth."""
    rng = da.random.default_rng(0)
    X = rng.standard_normal((n_samples, n_features), chunks=(50_000, n_features))
    truth = np.where(np.arange(n_features) % 10 == 0, 1.0, 0.0)
    return X, X @ truth + rng.standard_normal(n_samples, chunks=50_000), truth


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=20_000_000)
    parser.add_argument("--workers", type=int, default=1, help="Dask's threads")
    arguments = parser.parse_args()
    dask.config.set(num_workers=arguments.workers)
    VarProLassoCV().fit(*problem(1000)[:2])  # compiles
    X, y, truth = problem(arguments.samples)
    model, fitting = clocked(VarProLassoCV().fit, X, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    _, product = clocked((X.T @ X).compute)
    print(f"Dask's X.T @ X: {product:.1f} s")
    print(f"Fit: {fitting:.1f} s, {fitting / product:.2f} times that; peak {peak:.2f} GB")
    print(f"Largest error of a coefficient: {np.abs(model.coef_ - truth).max():.0e}")
