"""
Regression with outliers
========================

A tenth of the targets are wildly wrong. They pull a squared loss away, and not an absolute one.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV

from skvarpro import LADLasso, VarProLassoCV

rng = np.random.default_rng(0)
X, truth = rng.standard_normal((150, 60)), np.zeros(60)
truth[[5, 17, 30, 44, 52]] = 3, -2, 2.5, -3, 1.5
y = X @ truth + 0.3 * rng.standard_normal(150) + 40 * (rng.random(150) < 0.1)

grid = {"alpha": np.geomspace(0.01, 0.3, 10)}
search = GridSearchCV(LADLasso(), grid, scoring="neg_median_absolute_error").fit(X, y)
models = {"VarProLassoCV": VarProLassoCV().fit(X, y), "LADLasso": search.best_estimator_}

panels = plt.subplots(1, 2, figsize=(10, 3.3), layout="constrained", sharey=True)[1]
for panel, (name, model) in zip(panels, models.items(), strict=True):
    panel.plot(truth.nonzero()[0], truth[truth != 0], "ko", fillstyle="none", ms=10, label="Truth")
    panel.stem(model.coef_, markerfmt=".", basefmt=" ", label="Fit")
    panel.set(title=f"{name}: error {np.linalg.norm(model.coef_ - truth):.2f}", xlabel="Feature")
panels[0].legend()
plt.show()
