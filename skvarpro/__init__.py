"""Fast, certified sparse regression for scikit-learn, by variable projection."""

from skvarpro import linear_model
from skvarpro.linear_model import *  # noqa: F403
from skvarpro.plotting import CoefficientPathDisplay, CVCurveDisplay

__all__ = ["CVCurveDisplay", "CoefficientPathDisplay"]
__all__ += linear_model.__all__
__version__ = "0.1.0"
