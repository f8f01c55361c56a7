"""Time and peak memory on problems too large for the races: `python -m benchmarks.large`."""

import argparse
import multiprocessing
import resource
from pathlib import Path

import numpy as np
from scipy.fft import dct, idct
from scipy.sparse.linalg import LinearOperator

from benchmarks import datasets
from benchmarks.tables import clocked
from skvarpro import BasisPursuit, MultiTaskSqrtLasso, TraceNormMultiTask, alpha_max


def subsampled_dct(size, n_active):
    """Return an eighth of the rows of a DCT as an operator, and a sparse signal."""
    rng = np.random.default_rng(0)
    rows, signal = np.sort(rng.choice(size, size // 8, replace=False)), np.zeros(size)
    signal[rng.choice(size, n_active, replace=False)] = rng.standard_normal(n_active)

    def adjoint(samples):
        full = np.zeros(size)
        full[rows] = samples.ravel()
        return idct(full, norm="ortho")

    shape = rows.size, size
    return LinearOperator(shape, lambda x: dct(x.ravel(), norm="ortho")[rows], adjoint), signal


def recover(folder):
    from spgl1 import spg_bp

    small, signal = subsampled_dct(2**14, 200)
    BasisPursuit().fit(small, small @ signal)  # compiles
    for n_active in (1000, 4000):
        A, signal = subsampled_dct(2**18, n_active)
        y, norm = A @ signal, np.abs(signal).sum()
        model, seconds = clocked(BasisPursuit().fit, A, y)
        error = np.abs(model.coef_ - signal).max()
        yield f"{n_active} non-zeros: {seconds:.2f} s, error {error:.0e}"
        for tol in 10.0 ** -np.arange(3, 10):
            (coef, *_), seconds = clocked(spg_bp, A, y, opt_tol=tol, bp_tol=min(tol, 1e-6))
            miss = np.linalg.norm(A @ coef - y) / np.linalg.norm(y)
            if max(miss, np.abs(coef).sum() / norm - 1) <= 1e-6:
                break
        yield f"  spgl1: {seconds:.2f} s, error {np.abs(coef - signal).max():.0e}"


def _fits(model, X, y, divisors, describe):
    model.fit(X[:60], y[:60])  # compiles
    top = alpha_max(model, X, y)
    for divisor in divisors:
        seconds = clocked(model.set_params(alpha=top / divisor).fit, X, y)[1]
        yield f"1/{divisor}: {seconds:.1f} s, {describe(model)}"


def meg(folder):
    if data := datasets.load("meg", folder, "rows"):
        model = MultiTaskSqrtLasso(groups=data[2])
        yield from _fits(model, *data[:2], (2, 4), lambda fit: f"{fit.active_groups_.size} sources")


def shared_design(folder):
    data = datasets.tasks(1000, 4000, 2000, 10, shared=True)
    yield from _fits(TraceNormMultiTask(), data["X"], data["y"], (2, 10, 100), _rank)


def own_designs(folder):
    data = datasets.tasks(2000, 30, 500, 10)
    X = np.column_stack([data.pop("X"), data["task"]])
    yield from _fits(TraceNormMultiTask(task_column=-1), X, data["y"], (2, 5, 10), _rank)


def _rank(model):
    return f"rank {model.rank_}"


PROBLEMS = {"dct": recover, "meg": meg, "shared-design": shared_design, "own-designs": own_designs}


def _report(name, folder):
    for line in PROBLEMS[name](folder):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes
        print(f"{name}, {line}; peak so far {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    parser.add_argument("--data", type=Path, help="folder of NAME.npz files with the real data")
    arguments = parser.parse_args()
    for name in arguments.only:  # each in a process of its own, for its own peak
        process = multiprocessing.Process(target=_report, args=(name, arguments.data))
        process.start()
        process.join()
