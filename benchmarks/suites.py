"""The benchmarks. A new one needs a function that makes its cases, and a line in `SUITES`."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.case import Case
from benchmarks.loss_cases import AbsoluteCase, LogisticCase, NuclearCase, PursuitCase, SqrtCase
from benchmarks.trace_case import TraceCase

LASSO_DATA = (
    *("leukemia", "riboflavin", "colon", "gasoline", "mice", "meg", "california", "a8a", "imdb"),
    *("diabetes", "digits", "wide", "tall", "sparse"),
)
GROUP_DATA = ("bardet", "birthwt", "meg", "mice", "wheat", "imdb", "wide-groups", "tall-groups")
MULTI_TASK_DATA = ("meg", "wheat", "sarcos", "5-targets", "60-targets")
SQRT_DATA = (
    *("leukemia", "riboflavin", "gasoline", "mice", "california", "imdb", "diabetes", "digits"),
    *("wide", "tall"),
)
PURSUIT_DATA = (
    *("leukemia", "riboflavin", "colon", "gasoline"),
    *("sensing-small", "sensing-easy", "sensing-hard", "sensing-large"),
)
LAD_DATA = (
    *("leukemia", "riboflavin", "gasoline", "bardet", "birthwt", "wheat", "sarcos", "diabetes"),
    *("digits", "heavy-small", "heavy-wide", "heavy-tall"),
)
NUCLEAR_DATA = (
    *("linnerud", "sarcos", "wheat", "meg"),
    *("3-targets-small", "10-targets-small", "5-targets-tall", "5-targets-medium"),
)
LOGISTIC_DATA = ("leukemia", "colon", "a8a", "imdb", "cancer", "wide", "tall", "sparse")
TRACE_DATA = (
    *("school", "parkinsons", "sarcos", "tasks-well", "tasks-ill"),
    *("few-rows-well", "few-rows-ill", "shared-well", "shared-ill"),
)


def _fits(case, divisors):
    top = case.alpha_max()
    return [replace(case, label=f"1/{d}", alphas=np.array([top / d])) for d in divisors]


def _path(case, divisor, count=100):
    alphas = case.alpha_max() * np.geomspace(1, 1 / divisor, count)
    return replace(case, label=f"path to 1/{divisor}", alphas=alphas)


def _lasso(name, X, y, groups):
    return Case(name, "", X, y if y.ndim == 1 else y[:, 0].copy(), np.empty(0))


def _centered(case):
    """Path functions fit no intercept, so dense data is centred beforehand."""
    X = case.X - case.X.mean(axis=0) if isinstance(case.X, np.ndarray) else case.X
    return replace(case, X=X, y=case.y - case.y.mean(axis=0), intercept=False)


def lasso_fits(*data):
    return _fits(_lasso(*data), (2, 10, 50, 500))


def lasso_paths(*data):
    case = _centered(_lasso(*data))
    return [_path(case, 100), _path(case, 1000)]


def lasso_cv(*data):
    case = _lasso(*data)
    return [replace(_path(case, 100), calibration=_path(_centered(case), 100))]


def lasso_search(*data):
    return [_path(_lasso(*data), 100, count=20)]


def _fits_and_path(case):
    return [*_fits(case, (2, 10, 50)), _path(_centered(case), 50)]


def group_cases(name, X, y, groups):
    """Use the data's own groups, or else contiguous groups of five."""
    sizes = np.bincount(np.arange(X.shape[1]) // 5 if groups is None else groups)
    return _fits_and_path(replace(_lasso(name, X, y, groups), sizes=sizes))


def multi_task_cases(name, X, y, groups):
    return _fits_and_path(Case(name, "", X, y, np.empty(0)))


def _as(kind, case):
    return kind(**vars(case))


def sqrt_cases(*data):
    return _fits(_as(SqrtCase, _lasso(*data)), (2, 5, 20))


def pursuit_cases(*data):
    return [replace(_as(PursuitCase, _lasso(*data)), label="exact fit", alphas=np.ones(1))]


def lad_cases(*data):
    return _fits(_as(AbsoluteCase, _lasso(*data)), (2, 10, 100))


def nuclear_cases(name, X, y, groups):
    """Cut the data to a size that cvxpy can hold."""
    X, y = X[:200, :: -(-X.shape[1] // 600)].copy(), y[:200, :: -(-y.shape[1] // 20)].copy()
    return _fits(NuclearCase(name, "", X, y, np.empty(0)), (2, 5, 20))


def _classes(name, X, y, groups):
    """Split a target at its mean. Dense columns are standardised, as is usual."""
    X = (X - X.mean(axis=0)) / X.std(axis=0) if isinstance(X, np.ndarray) else X
    return LogisticCase(name, "", X, 1.0 * (y > y.mean()), np.empty(0))


def logistic_fits(*data):
    case = _classes(*data)
    (plain,) = _fits(replace(case, intercept=False), (20,))
    return [*_fits(case, (2, 10, 100)), replace(plain, label="1/20, no intercept")]


def logistic_paths(*data):
    case = _classes(*data)
    plain = replace(_path(replace(case, intercept=False), 100), label="the same, no intercept")
    return [_path(case, 100), plain]


def trace_cases(name, X, y, tasks):
    if tasks is not None:
        X, y = np.column_stack([X, tasks]), y if y.ndim == 1 else y[:, 0].copy()
    return _fits(TraceCase(name, "", X, y, np.empty(0)), (2, 10, 100, 1000))


class Suite(NamedTuple):
    """`kind` names a module of contenders; `calibration`, the one that finds their tolerances."""

    kind: str
    datasets: tuple[str, ...]
    cases: Callable
    calibration: str | None = None
    tuned: bool = True


SUITES = {
    "lasso": Suite("lasso", LASSO_DATA, lasso_fits),
    "lasso-path": Suite("lasso_path", LASSO_DATA, lasso_paths),
    "lasso-cv": Suite("lasso_cv", LASSO_DATA, lasso_cv, calibration="lasso_path"),
    "lasso-path-defaults": Suite(
        "lasso_path", LASSO_DATA, lambda *data: lasso_paths(*data)[:1], tuned=False
    ),
    "lasso-search": Suite("lasso_search", LASSO_DATA, lasso_search, tuned=False),
    "group": Suite("group", GROUP_DATA, group_cases),
    "multi-task": Suite("multi_task", MULTI_TASK_DATA, multi_task_cases),
    "sqrt-lasso": Suite("sqrt_lasso", SQRT_DATA, sqrt_cases),
    "basis-pursuit": Suite("basis_pursuit", PURSUIT_DATA, pursuit_cases),
    "lad-lasso": Suite("lad_lasso", LAD_DATA, lad_cases),
    "multi-task-sqrt": Suite("multi_task_sqrt", NUCLEAR_DATA, nuclear_cases),
    "logistic": Suite("logistic", LOGISTIC_DATA, logistic_fits),
    "logistic-path": Suite("logistic", LOGISTIC_DATA, logistic_paths),
    "trace-norm": Suite("trace_norm", TRACE_DATA, trace_cases),
    "trace-norm-irls": Suite("trace_norm_irls", TRACE_DATA[:5], trace_cases),
    "trace-norm-cvxpy": Suite("trace_norm_cvxpy", TRACE_DATA[:4], trace_cases),
}
