"""Algorithms yield certified points; the loop in `driver` decides when to stop."""

from skvarpro.solvers.driver import SOLVERS, Settings, Solution, lam_max, solve_path

__all__ = ["SOLVERS", "Settings", "Solution", "lam_max", "solve_path"]
