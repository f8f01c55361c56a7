"""Benchmark data: generated, bundled with scikit-learn, or `NAME.npz` files in a folder.

A file holds `y`, and either `X` or the CSR arrays `data`, `indices`, `indptr` and `shape`.
"""

import numpy as np
from scipy import sparse
from scipy.signal import lfilter
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_linnerud


def _targets(X, support, rng, n_targets=None):
    """Return a signal on the columns `support`, with noise a third of its size."""
    shape = () if n_targets is None else (n_targets,)
    signal = X[:, support] @ rng.standard_normal((len(support), *shape))
    return signal + signal.std() / 3 * rng.standard_normal(signal.shape)


def correlated(n, p, n_active, n_targets=None, correlation=0.5):
    """Gaussian columns, each correlated with its neighbours."""
    rng = np.random.default_rng(0)
    X = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.standard_normal((n, p)))
    return {"X": X, "y": _targets(X, rng.choice(p, n_active, replace=False), rng, n_targets)}


def grouped(n, n_groups, n_active):
    """Correlated columns in groups of 1 to 12."""
    rng = np.random.default_rng(0)
    groups = np.arange(n_groups).repeat(rng.integers(1, 13, n_groups))
    X = correlated(n, groups.size, 1)["X"]
    support = np.flatnonzero(np.isin(groups, rng.choice(n_groups, n_active, replace=False)))
    return {"X": X, "y": _targets(X, support, rng), "groups": groups}


def scattered(n, p, density, n_active):
    """A sparse design with Gaussian entries at random places."""
    rng = np.random.default_rng(0)
    count = int(n * p * density)
    places = (
        rng.integers(n, size=count, dtype=np.int32),
        rng.integers(p, size=count, dtype=np.int32),
    )
    X = sparse.csr_matrix((rng.standard_normal(count), places), shape=(n, p))
    return {"X": X, "y": _targets(X, rng.choice(p, n_active, replace=False), rng)}


def heavy_tailed(n, p, n_active):
    """Correlated columns, and noise from Student's t with two degrees of freedom."""
    data = correlated(n, p, n_active)
    return data | {"y": data["y"] + np.random.default_rng(1).standard_t(2, n)}


def sensing(n, p, n_active):
    """Noiseless Gaussian measurements of a sparse signal."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p)) / np.sqrt(n)
    return {
        "X": X,
        "y": X[:, rng.choice(p, n_active, replace=False)] @ rng.standard_normal(n_active),
    }


def tasks(n_tasks, n_rows, p, rank, condition=1.0, shared=False):
    """Low-rank tasks, whose features have a covariance with this condition number."""
    rng = np.random.default_rng(0)
    mixing = np.geomspace(1, condition**-0.5, p)[:, None] * np.linalg.qr(rng.normal(size=(p, p)))[0]
    coef = rng.standard_normal((n_tasks, rank)) @ rng.standard_normal((rank, p))
    X = rng.standard_normal((n_rows * (1 if shared else n_tasks), p)) @ mixing
    y = X @ coef.T if shared else (X.reshape(n_tasks, n_rows, p) @ coef[:, :, None]).ravel()
    y += y.std() / 3 * rng.standard_normal(y.shape)
    return {"X": X, "y": y} | ({} if shared else {"task": np.arange(n_tasks).repeat(n_rows)})


def _bundled(loader):
    return dict(zip("Xy", loader(return_X_y=True), strict=True))


BUILT_IN = {
    "diabetes": lambda: _bundled(load_diabetes),
    "cancer": lambda: _bundled(load_breast_cancer),
    "digits": lambda: _bundled(load_digits),
    "wide": lambda: correlated(500, 5000, 50),
    "tall": lambda: correlated(20_000, 500, 50),
    "sparse": lambda: scattered(10_000, 50_000, 1e-3, 200),
    "wide-groups": lambda: grouped(400, 600, 15),
    "tall-groups": lambda: grouped(10_000, 80, 15),
    "5-targets": lambda: correlated(300, 3000, 30, n_targets=5),
    "60-targets": lambda: correlated(200, 2000, 30, n_targets=60),
    "heavy-small": lambda: heavy_tailed(100, 20, 5),
    "heavy-wide": lambda: heavy_tailed(200, 1000, 20),
    "heavy-tall": lambda: heavy_tailed(3000, 100, 20),
    "sensing-small": lambda: sensing(50, 200, 8),
    "sensing-easy": lambda: sensing(300, 2000, 30),
    "sensing-hard": lambda: sensing(300, 2000, 70),
    "sensing-large": lambda: sensing(1000, 8000, 120),
    "3-targets-small": lambda: correlated(30, 60, 5, n_targets=3),
    "10-targets-small": lambda: correlated(60, 200, 8, n_targets=10),
    "5-targets-tall": lambda: correlated(200, 30, 8, n_targets=5),
    "5-targets-medium": lambda: correlated(150, 600, 15, n_targets=5),
    "tasks-well": lambda: tasks(100, 100, 40, 4),
    "tasks-ill": lambda: tasks(100, 100, 40, 4, 1e4),
    "few-rows-well": lambda: tasks(300, 20, 80, 4),
    "few-rows-ill": lambda: tasks(300, 20, 80, 4, 1e4),
    "shared-well": lambda: tasks(100, 1000, 200, 5, shared=True),
    "shared-ill": lambda: tasks(100, 1000, 200, 5, 1e4, shared=True),
    "linnerud": lambda: _bundled(load_linnerud),
}


def _read(path):
    with np.load(path) as archive:
        data = dict(archive)
    if "indptr" in data:
        arrays = data["data"], data["indices"], data["indptr"]
        data["X"] = sparse.csr_matrix(arrays, shape=tuple(data["shape"]))
    return data


def load(name, folder, layout):
    """Return `X` and `y` in float64 and the labels of groups or of tasks; None if it is missing."""
    if name in BUILT_IN:
        data = BUILT_IN[name]()
    elif folder is not None:
        data = _read(folder / f"{name}.npz")
    else:
        return None
    X = data["X"].astype(np.float64)
    if sparse.issparse(X):
        X = X.tocsr() if layout == "rows" else X.tocsc()
    else:
        X = np.asarray(X, order="C" if layout == "rows" else "F")
    return X, data["y"].astype(np.float64), data.get("groups", data.get("task"))
