"""Algorithms yield certified points; the loop in `driver` decides when to stop."""

from skvarpro.solvers.driver import SOLVERS, Outcome, Settings, Solutions, lam_max, solve_path

__all__ = ["SOLVERS", "Outcome", "Settings", "Solutions", "lam_max", "solve_path"]
