"""
Steps and trends in a signal
============================

The generalised Lasso on first differences fits steps, and on second differences straight pieces.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import sparse

from skvarpro import GeneralizedLasso, difference_operator

rng, time = np.random.default_rng(0), np.arange(1000)
steps = np.array([0, 2, -1, 1.0])[np.searchsorted([200, 450, 800], time)]
trend = np.interp(time, [0, 300, 550, 1000], [0, 3, -1, 1])

panels = plt.subplots(1, 2, figsize=(10, 3.3), layout="constrained", sharey=True)[1]
for panel, truth, order, alpha in zip(panels, (steps, trend), (1, 2), (0.02, 1), strict=True):
    y = truth + 0.7 * rng.standard_normal(time.size)
    model = GeneralizedLasso(
        alpha, operator=difference_operator(y.size, order), fit_intercept=False
    )
    panel.plot(y, ".", color="0.75", markersize=3)
    panel.plot(model.fit(sparse.eye_array(y.size), y).coef_, linewidth=2)
    panel.set(title=f"Differences of order {order}", xlabel="Time")
plt.show()
