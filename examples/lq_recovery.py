"""How many measurements recover a sparse signal, with the ℓ1 norm and with ℓq."""

import numpy as np

from skvarpro import BasisPursuit, LqRegression

N_FEATURES, N_ACTIVE, N_TRIALS = 200, 15, 30
MODELS = {
    "l1": BasisPursuit(),
    "q=0.8": LqRegression(1e-7, q=0.8, fit_intercept=False),
    "q=0.5": LqRegression(1e-7, q=0.5, fit_intercept=False),
}

rng = np.random.default_rng(0)
print(f"Signals recovered, of {N_TRIALS}\nmeasurements", *(f"{name:>6}" for name in MODELS))
for n_measurements in range(35, 75, 5):
    counts = np.zeros(len(MODELS), dtype=int)
    for _ in range(N_TRIALS):
        A, signal = rng.standard_normal((n_measurements, N_FEATURES)), np.zeros(N_FEATURES)
        signal[rng.choice(N_FEATURES, N_ACTIVE, replace=False)] = rng.standard_normal(N_ACTIVE)
        errors = [model.fit(A, A @ signal).coef_ - signal for model in MODELS.values()]
        counts += np.linalg.norm(errors, axis=1) < 1e-3 * np.linalg.norm(signal)
    print(f"{n_measurements:12}", *(f"{count:6}" for count in counts))
