"""Textbook methods, to read and to compare with. The estimators use none of them.

Each method is an endless iterator over a problem, and `solve` stops it on the duality gap.
"""

from skvarpro.reference.overparameterized import alternating_minimization, hadamard_descent, irls
from skvarpro.reference.problems import Iterate, LassoProblem, TransportProblem, TVProblem, solve
from skvarpro.reference.proximal_gradient import fista, ista, mirror_descent
from skvarpro.reference.splitting import admm, primal_dual

__all__ = [
    "Iterate",
    "LassoProblem",
    "TVProblem",
    "TransportProblem",
    "admm",
    "alternating_minimization",
    "fista",
    "hadamard_descent",
    "irls",
    "ista",
    "mirror_descent",
    "primal_dual",
    "solve",
]
