"""Regression estimators, paths and cross-validation."""

from skvarpro.linear_model.basis_pursuit import BasisPursuit
from skvarpro.linear_model.bilevel import BilevelObjective
from skvarpro.linear_model.complex_problems import real_embedding
from skvarpro.linear_model.elastic_net import VarProElasticNet, VarProLasso
from skvarpro.linear_model.elastic_net_cv import VarProElasticNetCV, VarProLassoCV
from skvarpro.linear_model.generalized_lasso import GeneralizedLasso
from skvarpro.linear_model.group_lasso import VarProGroupLasso, VarProGroupLassoCV
from skvarpro.linear_model.lad_lasso import LADLasso
from skvarpro.linear_model.logistic import SparseLogisticRegression, SparseLogisticRegressionCV
from skvarpro.linear_model.lq import LqRegression
from skvarpro.linear_model.multi_task import VarProMultiTaskLasso, VarProMultiTaskLassoCV
from skvarpro.linear_model.path import RegularizationPath, alpha_max, regularization_path
from skvarpro.linear_model.path_functions import enet_path, lasso_path
from skvarpro.linear_model.sqrt_lasso import MultiTaskSqrtLasso, SqrtLasso, SqrtLassoCV
from skvarpro.linear_model.trace_norm import TraceNormMultiTask, TraceNormMultiTaskCV

__all__ = [
    "BasisPursuit",
    "BilevelObjective",
    "GeneralizedLasso",
    "LADLasso",
    "LqRegression",
    "MultiTaskSqrtLasso",
    "RegularizationPath",
    "SparseLogisticRegression",
    "SparseLogisticRegressionCV",
    "SqrtLasso",
    "SqrtLassoCV",
    "TraceNormMultiTask",
    "TraceNormMultiTaskCV",
    "VarProElasticNet",
    "VarProElasticNetCV",
    "VarProGroupLasso",
    "VarProGroupLassoCV",
    "VarProLasso",
    "VarProLassoCV",
    "VarProMultiTaskLasso",
    "VarProMultiTaskLassoCV",
    "alpha_max",
    "enet_path",
    "lasso_path",
    "real_embedding",
    "regularization_path",
]
