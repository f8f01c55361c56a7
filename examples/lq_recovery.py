"""
Fewer measurements with ℓq
==========================

How many noiseless Gaussian measurements recover 15 coefficients of 200, with ℓ1 and with ℓq.
"""

import matplotlib.pyplot as plt
import numpy as np

from skvarpro import BasisPursuit, LqRegression

N_FEATURES, N_ACTIVE, N_TRIALS = 200, 15, 30
MODELS = {
    "Basis pursuit": BasisPursuit(),
    "q=0.8": LqRegression(1e-7, q=0.8, fit_intercept=False),
    "q=0.5": LqRegression(1e-7, q=0.5, fit_intercept=False),
}

rng, sizes = np.random.default_rng(0), np.arange(35, 75, 5)
counts = np.zeros((sizes.size, len(MODELS)), dtype=int)
for size, count in zip(sizes, counts, strict=True):
    for _ in range(N_TRIALS):
        A, signal = rng.standard_normal((size, N_FEATURES)), np.zeros(N_FEATURES)
        signal[rng.choice(N_FEATURES, N_ACTIVE, replace=False)] = rng.standard_normal(N_ACTIVE)
        errors = [model.fit(A, A @ signal).coef_ - signal for model in MODELS.values()]
        count += np.linalg.norm(errors, axis=1) < 1e-3 * np.linalg.norm(signal)

axes = plt.subplots(figsize=(6, 3.5), layout="constrained")[1]
axes.plot(sizes, counts, "o-", label=list(MODELS))
axes.set(xlabel="Measurements", ylabel=f"Signals recovered, of {N_TRIALS}")
axes.legend()
plt.show()
