"""
Many small tasks that share a few features
==========================================

Each of 80 tasks has 15 rows and 30 features, too few to be fitted alone. Their coefficients lie
in a space of three dimensions, which the trace norm finds.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import RidgeCV

from skvarpro import TraceNormMultiTaskCV

rng = np.random.default_rng(0)
truth = rng.standard_normal((80, 3)) @ rng.standard_normal((3, 30))
truth = truth[truth[:, 0].argsort()]
X, task = rng.standard_normal((80 * 15, 30)), np.arange(80).repeat(15)
y = (X * truth[task]).sum(axis=1) + rng.standard_normal(task.size)

model = TraceNormMultiTaskCV(task_column=-1, alphas=20).fit(np.column_stack([X, task]), y)
estimates = {
    "Truth": truth,
    "A ridge for each task": [RidgeCV().fit(X[task == t], y[task == t]).coef_ for t in range(80)],
    "Trace norm": model.coef_,
}
panels = plt.subplots(1, 3, figsize=(10, 3.6), layout="constrained", sharey=True)[1]
for panel, (name, coef) in zip(panels, estimates.items(), strict=True):
    error = np.linalg.norm(coef - truth) / np.linalg.norm(truth)
    panel.imshow(coef, cmap="RdBu_r", vmin=-5, vmax=5, aspect="auto")
    panel.set(title=f"{name}: {error:.0%} off" if error else name, xlabel="Feature")
panels[0].set_ylabel("Task")
plt.show()
