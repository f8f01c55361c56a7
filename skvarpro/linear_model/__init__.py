"""Regression estimators, paths and cross-validation."""

from skvarpro.linear_model.bilevel import BilevelObjective
from skvarpro.linear_model.elastic_net import VarProElasticNet, VarProLasso

__all__ = ["BilevelObjective", "VarProElasticNet", "VarProLasso"]
