"""Barrier proximity operators, the interior-point method built on them, and its stability.

Nothing here needs torch.
"""

from skvarpro.proximal import activations
from skvarpro.proximal.barriers import Ball, Box, Constraint, HalfSpace, Hyperslab, Prox
from skvarpro.proximal.descent import Minimum, interior_point, projected_gradient
from skvarpro.proximal.smoothed_tv import SmoothedTV
from skvarpro.proximal.stability import QuadraticNetwork, Stability, network_stability
from skvarpro.proximal.var import var_deblur

__all__ = [
    "Ball",
    "Box",
    "Constraint",
    "HalfSpace",
    "Hyperslab",
    "Minimum",
    "Prox",
    "QuadraticNetwork",
    "SmoothedTV",
    "Stability",
    "activations",
    "interior_point",
    "network_stability",
    "projected_gradient",
    "var_deblur",
]
