"""
Compressed sensing
==================

A chord is recovered from 5% of its samples, since it has few frequencies. The design is part of
a cosine transform, and is never formed.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.fft import dct, idct
from scipy.sparse.linalg import LinearOperator

from skvarpro import BasisPursuit

rng, size = np.random.default_rng(0), 2**13
spectrum = np.zeros(size)
spectrum[rng.choice(np.arange(100, 1200), 40, replace=False)] = rng.standard_normal(40)
sound, times = idct(spectrum, norm="ortho"), np.sort(rng.choice(size, size // 20, replace=False))

sampling = LinearOperator(
    (times.size, size),
    matvec=lambda x: idct(x, norm="ortho")[times],
    rmatvec=lambda samples: dct(np.bincount(times, samples, size), norm="ortho"),
)
recovered = idct(BasisPursuit().fit(sampling, sound[times]).coef_, norm="ortho")
print(f"Largest error: {np.abs(recovered - sound).max():.0e}")

axes = plt.subplots(figsize=(9, 3), layout="constrained")[1]
axes.plot(sound, color="0.8", linewidth=5, label="Truth")
axes.plot(recovered, linewidth=1, label="Recovered")
axes.plot(times, sound[times], "ko", label="Samples")
axes.set(xlim=(0, 300), xlabel="Time")
axes.legend(ncols=3, loc="upper right")
plt.show()
