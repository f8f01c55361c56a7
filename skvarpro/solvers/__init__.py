"""Algorithms yield certified points; the loop in `driver` decides when to stop."""

from skvarpro.solvers.driver import Outcome, Settings, converge
from skvarpro.solvers.regression import DesignRegression, Regression, Solutions

__all__ = [
    "DesignRegression",
    "Outcome",
    "Regression",
    "Settings",
    "Solutions",
    "converge",
]
