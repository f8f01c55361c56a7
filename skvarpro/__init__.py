"""Fast, certified sparse regression for scikit-learn, by variable projection."""

from skvarpro import imaging, linear_model, proximal, reference, transport
from skvarpro.core.operators.differences import difference_operator, graph_operator
from skvarpro.imaging import IRestNetDeblur, TVRestoration
from skvarpro.linear_model import *  # noqa: F403
from skvarpro.plotting import CoefficientPathDisplay, CVCurveDisplay

__all__ = [
    "CVCurveDisplay",
    "CoefficientPathDisplay",
    "IRestNetDeblur",
    "TVRestoration",
    "difference_operator",
    "graph_operator",
    "imaging",
    "proximal",
    "reference",
    "transport",
]
__all__ += linear_model.__all__
__version__ = "0.2.0"
