"""Checks of the parameters that all linear models have."""

from numbers import Integral
from typing import Any

import numpy as np

from skvarpro._checks import check_flag, check_option
from skvarpro.solvers import Settings


def check_settings(estimator: Any) -> Settings:
    """Return the solver settings of an estimator."""
    return Settings.checked(
        estimator.tol, estimator.max_iter, estimator.solver, estimator.linear_solver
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
