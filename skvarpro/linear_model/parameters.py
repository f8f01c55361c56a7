"""Checks of scalar parameters. Each error names the argument, the rule and the value."""

from collections.abc import Collection
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from skvarpro.core.systems import LINEAR_SOLVERS
from skvarpro.solvers import SOLVERS, Settings


def check_number(value: Any, name: str, upper: float = inf) -> float:
    """Return `value` if it is a finite number from 0 to `upper`."""
    is_number = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    if not (is_number and 0 <= value <= upper and value < inf):
        rule = "a finite number >= 0" if upper == inf else f"a number from 0 to {upper:g}"
        raise ValueError(f"{name} must be {rule}, got {value!r}.")
    return float(value)


def check_count(value: Any, name: str) -> int:
    """Return `value` if it is an integer of at least 1."""
    is_int = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not (is_int and value >= 1):
        raise ValueError(f"{name} must be an integer >= 1, got {value!r}.")
    return int(value)


def check_flag(value: Any, name: str) -> bool:
    """Return `value` if it is a boolean."""
    if not isinstance(value, (bool, np.bool_)):
        raise ValueError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def check_option(value: Any, name: str, options: Collection[str]) -> str:
    """Return `value` if it is one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, got {value!r}.")
    return value


def check_settings(estimator: Any) -> Settings:
    """Return the solver settings of an estimator."""
    return Settings(
        check_number(estimator.tol, "tol"),
        check_count(estimator.max_iter, "max_iter"),
        check_option(estimator.solver, "solver", SOLVERS),
        check_option(estimator.linear_solver, "linear_solver", LINEAR_SOLVERS),
    )


def check_inert(estimator: Any) -> None:
    """Check the parameters that scikit-learn's classes have and that change nothing here."""
    parameters = vars(estimator)
    check_flag(parameters.get("copy_X", True), "copy_X")
    check_option(parameters.get("selection", "cyclic"), "selection", ("cyclic", "random"))
    precompute = parameters.get("precompute", False)
    if isinstance(precompute, str):
        check_option(precompute, "precompute", ("auto",))
    elif precompute is not False and np.ndim(precompute) != 2:
        check_flag(precompute, "precompute")
    seed = parameters.get("random_state")
    if not (seed is None or isinstance(seed, (Integral, np.random.RandomState))):
        raise ValueError(f"random_state must be None, an integer or a RandomState, got {seed!r}.")
