"""Algorithms yield certified points; the loop in `driver` decides when to stop."""

from skvarpro.solvers.driver import SOLVERS, Outcome, Settings, converge
from skvarpro.solvers.regression import DesignRegression, Regression, Solutions

__all__ = [
    "SOLVERS",
    "DesignRegression",
    "Outcome",
    "Regression",
    "Settings",
    "Solutions",
    "converge",
]
