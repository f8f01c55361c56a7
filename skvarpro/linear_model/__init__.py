"""Regression estimators, paths and cross-validation."""

from skvarpro.linear_model.bilevel import BilevelObjective
from skvarpro.linear_model.elastic_net import VarProElasticNet, VarProLasso
from skvarpro.linear_model.elastic_net_cv import VarProElasticNetCV, VarProLassoCV
from skvarpro.linear_model.path import RegularizationPath, alpha_max, regularization_path
from skvarpro.linear_model.path_functions import enet_path, lasso_path

__all__ = [
    "BilevelObjective",
    "RegularizationPath",
    "VarProElasticNet",
    "VarProElasticNetCV",
    "VarProLasso",
    "VarProLassoCV",
    "alpha_max",
    "enet_path",
    "lasso_path",
    "regularization_path",
]
