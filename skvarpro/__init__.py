"""Fast, certified sparse regression for scikit-learn, by variable projection."""

from skvarpro.linear_model import BilevelObjective, VarProElasticNet, VarProLasso

__all__ = ["BilevelObjective", "VarProElasticNet", "VarProLasso"]
__version__ = "0.1.0"
