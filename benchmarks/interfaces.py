"""What each form of input, option and interface costs: `python -m benchmarks.interfaces`.

The first cell of a row is the time of a plain fit, and the others are multiples of it.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import skvarpro as sv
from benchmarks.tables import duration, timed

SHAPES = {
    "small": [(100, 20)],
    "usual": [(3000, 100), (200, 1500)],
    "large": [(30_000, 100), (200, 15_000)],
}
MODELS = [
    sv.VarProLasso(),
    sv.VarProElasticNet(),
    sv.VarProGroupLasso(groups=5),
    sv.VarProMultiTaskLasso(),
    sv.SqrtLasso(1.0),
    sv.MultiTaskSqrtLasso(),
    sv.LADLasso(),
    sv.BasisPursuit(fit_intercept=True),
    sv.LqRegression(),
    sv.TraceNormMultiTask(),
    sv.GeneralizedLasso(),
    sv.SparseLogisticRegression(),
    sv.SparseLogisticRegression(groups=5),
]


def problem(model, n, p):
    """Half the entries are zero. The classifier with groups has four classes."""
    rng = np.random.default_rng(n + p)
    X = (rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1))) * (
        rng.random((n, p)) < 0.5
    )
    Y = X[:, :10] @ rng.standard_normal((10, 4)) + rng.standard_normal((n, 4))
    if isinstance(model, sv.SparseLogisticRegression):
        return X, Y.argmax(axis=1) if model.groups else Y[:, 0] > 0
    return X, Y if "MultiTask" in type(model).__name__ else Y[:, 0]


def calls(model, X, y):
    """Yield each way to use the model, by name."""
    if hasattr(model, "alpha"):
        top = sv.alpha_max(model, X, y)
        model.set_params(alpha=top / 10)
    else:
        model.set_params(max_residual=1.1 * len(y) ** 0.5)
    yield "fit", partial(model.fit, X, y)
    forms = {
        "F": np.asfortranarray,
        "f32": np.float32,
        "CSR": sparse.csr_array,
        "frame": pd.DataFrame,
    }
    for name, form in forms.items():
        yield name, partial(clone(model).fit, form(X), y)
    yield "no b", partial(clone(model).set_params(fit_intercept=False).fit, X, y)
    yield "weights", partial(clone(model).fit, X, y, np.linspace(0.5, 1.5, len(y)))
    scaled = clone(model).set_params(standardize=True)
    yield "scaled", partial(scaled.fit, X / X.std(axis=0), y)
    yield "predict", partial(model.predict, X)
    yield "score", partial(model.score, X, y)
    if hasattr(model, "alpha"):
        alphas = top * np.geomspace(1, 0.1, 20)
        yield "path of 20", partial(sv.regularization_path, model, X, y, alphas=alphas)
        yield "grid of 2", partial(GridSearchCV(model, {"alpha": alphas[-2:]}).fit, X, y)
    if search := getattr(sv, f"{type(model).__name__}CV", None):
        options = {"groups": model.groups} if hasattr(model, "groups") else {}
        yield "CV of 20", partial(search(alphas=alphas, **options).fit, X, y)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="+", choices=SHAPES)
    parser.add_argument("--only", default="", help="part of an estimator's name")
    arguments = parser.parse_args()
    for shape in (shape for size in arguments.sizes for shape in SHAPES[size]):
        rows = {}
        for model in (clone(model) for model in MODELS if arguments.only in repr(model)):
            label = type(model).__name__ + "+groups" * bool(getattr(model, "groups", None))
            times = {
                name: timed(call, budget=1)[1]
                for name, call in calls(model, *problem(model, *shape))
            }
            rows[label] = {name: f"{seconds / times['fit']:.1f}" for name, seconds in times.items()}
            rows[label]["fit"] = duration(times["fit"])
        print(shape, pd.DataFrame(rows).T.fillna("").to_string(), sep="\n", flush=True)
