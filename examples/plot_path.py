"""
A path and its cross-validation curve
=====================================

The Lasso on the diabetes data: which measurements enter as ``alpha`` falls, and where to stop.
"""

from matplotlib import pyplot as plt
from sklearn.datasets import load_diabetes

from skvarpro import CoefficientPathDisplay, CVCurveDisplay, VarProLasso, VarProLassoCV

data = load_diabetes()
X, y = data.data, data.target
_, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
CoefficientPathDisplay.from_estimator(
    VarProLasso(), X, y, feature_names=data.feature_names, ax=left
)
CVCurveDisplay.from_estimator(VarProLassoCV().fit(X, y), ax=right)
plt.show()
